//! Modules from a registry, from HTTP addresses and from S3.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::harness::{Registry, Run, Server, Stack};

const MANIFEST: &str = ".terraform/modules/modules.json";

/// A registry that serves the folder `top`, which has a module in `sub`, in each kind of archive.
fn with_archives() -> Registry {
    let registry = Registry::start();
    registry.folder.write("files/top/main.tf", "output \"name\" { value = \"top\" }");
    registry.folder.write("files/top/sub/main.tf", "module \"up\" { source = \"../\" }");
    registry.shell("python3 -m zipfile -c m.zip top; for it in gz bz2 xz; do python3 -m tarfile -c m.tar.$it top; done");
    registry
}

fn call(stack: &Stack, registry: &Registry, source: &str) {
    let source = source.replace("HOST", &registry.host());
    stack.write("main.tf", format!("module \"m\" {{ source = \"{source}\" }}"));
}

#[test]
fn a_registry_module_stays_at_its_version_until_an_upgrade() {
    let registry = with_archives();
    let publish = |version: &str| {
        registry.folder.write(&format!("files/modules/acme/net/aws/{version}"), "/m.zip//top")
    };
    ["1.2.0", "1.10.0", "1.11.0-rc1", "2.0.0"].into_iter().for_each(publish);
    let calls = ["a", "b"].map(|it| {
        format!("module \"{it}\" {{\nsource = \"acme/net/aws//sub\"\nversion = \"~> 1.0\"\n}}\n")
    });
    let stack = registry.stack(&calls.concat());
    stack.tofu("init").succeeds();
    let manifest = || {
        let mut all: serde_json::Value = serde_json::from_str(&stack.read(MANIFEST)).unwrap();
        all["Modules"].as_array_mut().unwrap().sort_by_key(|it| it["Key"].to_string());
        all
    };
    let theirs = manifest();
    std::fs::remove_dir_all(stack.path(".terraform")).unwrap();
    registry.requests();
    stack.firma("init").succeeds().says("1.10.0 for a");
    assert_eq!((manifest(), registry.downloads()), (theirs, 1));

    publish("1.12.0");
    registry.folder.write("faults", "header-only");
    stack.firma("get").succeeds();
    assert!(registry.requests().is_empty());
    stack.firma("get -update").succeeds().says("1.12.0");
    stack.edit("main.tf", "~> 1.0", "> 5");
    stack.firma("init").fails().says("No version of it matches").says("1.12.0, 2.0.0");
    assert!(stack.read(MANIFEST).contains("1.12.0"));
}

#[test]
fn a_short_source_follows_the_registry_in_the_lock_file() {
    let registry = with_archives();
    registry.folder.write("files/modules/acme/net/aws/1.0.0", "/m.zip//top");
    registry.configure(r#"host "registry.terraform.io" { services = { "modules.v1" = "https://HOST/v1/modules/" } }"#);
    let stack = registry.stack(r#"module "m" { source = "acme/net/aws" }"#);
    stack.write(super::LOCK, r#"provider "registry.terraform.io/acme/a" { version = "1.0.0" }"#);
    stack.firma("get").succeeds();
    assert!(stack.read(MANIFEST).contains("registry.terraform.io/acme/net/aws"));
}

#[test]
fn archives_and_referrals_are_followed() {
    let registry = with_archives();
    registry.folder.write("files/vanity.source", "./m.zip//top");
    registry
        .folder
        .write("files/page", "<html><meta name=\"terraform-get\" content=\"/vanity\"></html>");
    registry.shell("cp m.tar.gz blob; python3 -c 'import hashlib; print(hashlib.sha256(open(\"blob\", \"rb\").read()).hexdigest())' > sum");
    let sum = registry.folder.read("files/sum");
    let stack = registry.stack("");
    for source in [
        "https://HOST/m.zip//top/sub",
        "https://HOST/m.tar.gz//*/sub",
        "https://HOST/m.tar.bz2//top/sub",
        "https://HOST/m.tar.xz//top/sub",
        &format!("https://HOST/blob//top/sub?archive=tgz&checksum=sha256:{}", sum.trim()),
        &format!("{}//top/sub", registry.folder.path("files/m.zip").display()),
        "https://HOST/page//sub",
    ] {
        call(&stack, &registry, source);
        stack.firma("init").succeeds().says("- m in .terraform/modules/m/top/sub");
        stack.firma("validate").succeeds();
    }

    let copy = registry.stack("");
    std::fs::remove_file(copy.path("main.tf")).unwrap();
    copy.firma(&format!("init -from-module=https://{}/vanity", registry.host())).succeeds();
    copy.apply();
    assert_eq!(copy.output("name"), "top");
}

#[test]
fn a_bad_archive_leaves_the_installed_module_as_it_was() {
    let registry = with_archives();
    registry.folder.write("files/circle.source", "/circle");
    registry
        .shell("head -c 100 m.tar.gz > short.tgz; cd top/sub; tar czPf ../../leaky.tgz ../main.tf");
    let stack = registry.stack("");
    call(&stack, &registry, "https://HOST/m.zip//top");
    stack.firma("init").succeeds();
    let manifest = stack.read(MANIFEST);
    for (source, words) in [
        ("https://HOST/m.zip?checksum=md5:00", "but the source asks for 00"),
        ("https://HOST/short.tgz", "cannot be unpacked"),
        ("https://HOST/leaky.tgz", "leads outside"),
        ("https://HOST/absent.zip?signature=hunter2", "404 Not Found"),
        ("https://HOST/circle", "more than 10 times"),
        ("https://HOST/top/main.tf", "names no source"),
        ("HOST/acme/absent/aws", "has no such module"),
    ] {
        call(&stack, &registry, source);
        stack.firma("init").fails().says(words);
        assert_eq!(stack.read(MANIFEST), manifest);
        assert!(stack.path(".terraform/modules/m/top/main.tf").exists());
    }
}

#[test]
fn a_password_is_not_sent_on_by_a_redirect() {
    let registry = with_archives();
    registry.folder.write("home/.netrc", "machine 127.0.0.1 login me password pw");
    let stack = registry.stack("module \"m\" { source = \"https://HOST/m.zip//top?key=a%2Fb\" }");
    stack.firma("init").succeeds();
    assert_eq!(
        registry.requests(),
        ["registry GET /m.zip?key=a%2Fb Basic bWU6cHc=", "storage GET /m.zip?key=a%2Fb -"]
    );
}

#[test]
fn an_archive_comes_from_s3() {
    let (registry, moto) = (with_archives(), Server::moto());
    let upload = "import boto3, sys; s3 = boto3.client(\"s3\", endpoint_url=sys.argv[1]); \
                  s3.create_bucket(Bucket=\"modules\"); s3.upload_file(\"m.zip\", \"modules\", \"net/m.zip\")";
    registry.shell(&format!("python3 -c '{upload}' {}", moto.url()));
    let mut stack = registry.stack("");
    stack.set_env("AWS_ENDPOINT_URL", &moto.url());
    for start in
        [format!("s3::{}/modules", moto.url()), "modules.s3-eu-west-1.amazonaws.com".into()]
    {
        call(&stack, &registry, &format!("{start}/net/m.zip//top"));
        stack.firma("init").succeeds().says("- m in .terraform/modules/m/top");
    }
    call(&stack, &registry, &format!("s3::{}/modules/absent.zip", moto.url()));
    stack.firma("init").fails().says("has no object \"absent.zip\"");
}

#[test]
fn an_archive_on_this_machine_is_held_to_its_checksum() {
    let registry = with_archives();
    let (stack, archive) = (Stack::new(""), registry.folder.path("files/m.zip"));
    call(&stack, &registry, &format!("{}//top?checksum=md5:00", archive.display()));
    stack.firma("init").fails().says("Its md5 checksum is");
    std::fs::copy(archive, stack.path("blob")).unwrap();
    call(&stack, &registry, &format!("{}//top?archive=zip", stack.path("blob").display()));
    stack.firma("init").succeeds();
}

#[test]
fn an_error_quotes_no_source_that_holds_a_password() {
    let stack =
        Stack::new(r#"module "m" { source = "https://me:hunter2@127.0.0.1/m?archive=rar" }"#);
    for command in ["init", "init -json", "validate"] {
        stack.firma(command).fails().says("main.tf").never_says("hunter2");
    }
}

#[test]
fn the_user_agent_can_be_added_to() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let mut stack = Stack::new(&format!(r#"module "m" {{ source = "http://{address}/m.zip" }}"#));
    stack.set_env("TF_APPEND_USER_AGENT", " pipeline/7 ");
    let get = stack.start("get");
    let (mut stream, _) = listener.accept().unwrap();
    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n").unwrap();
    Run::of(get).fails();
    let agent = concat!("user-agent: firma/", env!("CARGO_PKG_VERSION"), " pipeline/7");
    assert!(head.iter().any(|line| line.eq_ignore_ascii_case(agent)), "{head:?}");
}
