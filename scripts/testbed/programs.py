"""Installs the tests' programs and providers into the directory in argv[1].

All come from conda-forge, except PgBouncer, which it lacks. The directory then has
`bin/`, a provider mirror in `mirror/`, and `cli.tfrc`, which points at it.
"""

import asyncio
import fcntl
import json
import os
import platform
import re
import shlex
import shutil
import sys
from pathlib import Path

from rattler import Gateway, RepoDataRecord, Subdir, VirtualPackage, install, solve

from .process import read_stdout

CHANNELS = ["conda-forge"]
PROGRAMS = {
    "fish=4": ["fish"],
    "nodejs=26": ["node", "npm"],
    "opentofu=1.11.5": ["tofu"],
    # Firefox's package does not name the libraries that it loads, even when it is headless.
    "firefox=157 geckodriver gtk3 alsa-lib dbus xorg-libxtst": ["firefox", "geckodriver"],
    "shellcheck=0.11.0": ["shellcheck"],
    "tmux=3": ["tmux"],
    "openssh=10": ["sshd", "ssh-add", "ssh-agent", "ssh-keygen", "scp"],
    "postgresql=17": ["initdb", "postgres", "psql"],
    "zsh=5": ["zsh"],
}
# Go programs, which need none of their packages' dependencies.
STATIC_PROGRAMS = {"terraform=1.15.5": ["terraform"], "terragrunt=1.0.6": ["terragrunt"]}
PROVIDERS = [
    ("archive", "2.8.0"),
    ("aws", "2.70.0"),
    ("aws", "3.35.0"),
    ("aws", "6.46.0"),
    ("cloudinit", "2.4.0"),
    ("external", "2.4.0"),
    ("helm", "3.1.2"),
    ("http", "3.6.0"),
    ("keycloak", "5.7.0"),
    ("kubernetes", "3.1.0"),
    ("local", "2.9.0"),
    ("null", "3.3.0"),
    ("random", "3.9.0"),
    ("restapi", "3.0.0"),
    ("time", "0.14.0"),
    ("tls", "4.3.0"),
]
REGISTRY_HOSTS = ["registry.opentofu.org", "registry.terraform.io"]


class Installer:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.gateway = Gateway(cache_dir=root / "downloads" / "index")

    async def resolve_records(self, spec: str, with_dependencies: bool) -> list[RepoDataRecord]:
        if with_dependencies:
            return await solve(CHANNELS, spec.split(), self.gateway, virtual_packages=VirtualPackage.detect())
        query_results = await self.gateway.query(CHANNELS, [Subdir.current()], [spec], recursive=False)
        builds = [record for records in query_results for record in records]
        if not builds:
            sys.exit(f"conda-forge has no {spec} for {Subdir.current()}")
        return [max(builds, key=lambda record: record.build_number)]

    async def install_package(self, spec: str, with_dependencies: bool) -> Path:
        """Installs `spec` if it is missing, and returns its prefix."""
        prefix = self.root / "packages" / spec.split()[0].replace("=", "-")
        if not (prefix / ".done").exists():
            print(f"Installing {spec}", flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            records = await self.resolve_records(spec, with_dependencies)
            await install(records, prefix, cache_dir=self.root / "downloads" / "packages", show_progress=False)
            (prefix / ".done").touch()
        return prefix

    async def install_programs(self, spec: str, names: list[str], with_dependencies: bool) -> None:
        prefix = await self.install_package(spec, with_dependencies)
        (self.root / "bin").mkdir(exist_ok=True)
        for name in names:
            link = self.root / "bin" / name
            if not link.is_symlink() or not link.resolve().is_relative_to(prefix):
                link.unlink(missing_ok=True)
                link.symlink_to(next(prefix.glob(f"*bin/{name}")))

    async def install_provider(self, name: str, version: str) -> None:
        # Providers are static binaries, and their packages depend on a Terraform that is not needed.
        prefix = await self.install_package(f"terraform-provider-{name}={version}", with_dependencies=False)
        candidates = (path for path in prefix.rglob(f"terraform-provider-{name}*") if path.is_file())
        binary = max(candidates, key=lambda path: path.stat().st_size).resolve()
        for host in REGISTRY_HOSTS:
            directory = self.root / "mirror" / host / "hashicorp" / name / version / get_provider_platform()
            directory.mkdir(parents=True, exist_ok=True)
            target = directory / f"terraform-provider-{name}_v{version}"
            if not target.exists():
                os.link(binary, target)

    def install_pgbouncer(self) -> None:
        """Unpacks the system's Debian package, with private package lists so that no root is needed."""
        launcher, prefix = self.root / "bin" / "pgbouncer", self.root / "packages" / "pgbouncer"
        if launcher.exists():
            return
        if shutil.which("apt-get") is None:
            print("This system has no apt-get, so the tests of pg poolers need pgbouncer on PATH.", flush=True)
            return
        print("Installing pgbouncer", flush=True)
        downloads = self.root / "downloads" / "apt"
        shutil.rmtree(downloads, ignore_errors=True)
        for directory in (downloads / "lists" / "partial", prefix, launcher.parent):
            directory.mkdir(parents=True, exist_ok=True)

        def run_apt(program: str, *arguments: str) -> str:
            settings = [f"Dir::State::Lists={downloads / 'lists'}", f"Dir::Cache={downloads}"]
            command = [program, "--quiet", *(f"--option={setting}" for setting in settings), *arguments]
            return read_stdout(command, cwd=downloads).decode()

        run_apt("apt-get", "update")
        # Its other libraries are part of a base system. The names of these two depend on the release.
        libraries = re.findall(r"Depends: (lib(?:event|c-?ares)\S*)", run_apt("apt-cache", "depends", "pgbouncer"))
        run_apt("apt-get", "download", "pgbouncer", *libraries)
        for package in downloads.glob("*.deb"):
            read_stdout(["dpkg-deb", "--extract", package, prefix])
        library_path = ":".join({str(library.parent) for library in prefix.rglob("lib*.so.*")})
        command = ["env", f"LD_LIBRARY_PATH={library_path}", str(prefix / "usr" / "sbin" / "pgbouncer")]
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
        launcher.chmod(0o755)
        shutil.rmtree(downloads)

    async def install_all(self) -> None:
        await asyncio.gather(
            asyncio.to_thread(self.install_pgbouncer),
            *(self.install_programs(spec, names, with_dependencies=True) for spec, names in PROGRAMS.items()),
            *(self.install_programs(spec, names, with_dependencies=False) for spec, names in STATIC_PROGRAMS.items()),
            *(self.install_provider(name, version) for name, version in PROVIDERS),
        )
        mirror = json.dumps(str(self.root / "mirror"), ensure_ascii=False)
        settings = f"provider_installation {{\n  filesystem_mirror {{ path = {mirror} }}\n}}\n"
        (self.root / "cli.tfrc").write_text(settings, encoding="utf-8")


def get_provider_platform() -> str:
    machine = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    return f"{platform.system().lower()}_{machine}"


def main() -> None:
    root = Path(sys.argv[1]).resolve()
    with (root / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        asyncio.run(Installer(root).install_all())


if __name__ == "__main__":
    main()
