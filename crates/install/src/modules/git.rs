//! Fetches a package with the user's own `git`, and so with their credentials.

use std::path::Path;
use std::process::Command;

use percent_encoding::percent_decode_str;

/// Set inside a git hook, these would turn the commands below on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// Clones into `destination`, an absolute path that does not exist yet. An error is a sentence
/// about the source.
pub(super) fn fetch(url: &str, query: &str, root: &Path, destination: &Path) -> Result<(), String> {
    let (mut reference, mut depth) = (None, None);
    for (name, value) in query
        .split('&')
        .filter(|it| !it.is_empty())
        .map(|it| it.split_once('=').unwrap_or((it, "")))
    {
        match name {
            "ref" => {
                reference =
                    Some(percent_decode_str(value).decode_utf8_lossy()).filter(|it| !it.is_empty())
            }
            "depth" => {
                depth = Some(value.parse::<u32>().map_err(|_| "Its depth must be a whole number.")?)
            }
            "sshkey" => {
                return Err(
                    "Its argument sshkey is not supported. Use ssh-agent or GIT_SSH_COMMAND."
                        .into(),
                );
            }
            _ => {
                return Err(format!(
                    "It has the argument {name:?}, but a git source takes only ref and depth."
                ));
            }
        }
    }
    refuse_options(url, reference.as_deref())?;

    let depth = depth.filter(|depth| *depth > 0).map(|depth| format!("--depth={depth}"));
    let mut clone = build_git_command(root, &["clone", "--quiet"]);
    if let Some(depth) = &depth {
        clone.arg(depth).args(reference.take().map(|branch| format!("--branch={branch}")));
    }
    run(clone.args(["--", url]).arg(destination))?;
    if let Some(reference) = reference {
        let checkout = |revision| {
            run(&mut build_git_command(destination, &["checkout", "--quiet", revision, "--"]))
        };
        // A clone lacks what no branch or tag reaches, such as a pull request's head.
        checkout(&reference).or_else(|unknown| {
            let fetched = run(&mut build_git_command(
                destination,
                &["fetch", "--quiet", "--", "origin", &reference],
            ));
            fetched
                .map_err(|_| format!("It has no branch, tag or commit {reference:?}. {unknown}"))?;
            checkout("FETCH_HEAD")
        })?;
    }
    if destination.join(".gitmodules").exists() {
        run(build_git_command(
            destination,
            &["submodule", "--quiet", "update", "--init", "--recursive"],
        )
        .args(depth))?;
    }
    Ok(())
}

/// No part of a source may act as an option of git or ssh, or name a program for git to run.
fn refuse_options(url: &str, reference: Option<&str>) -> Result<(), String> {
    let decoded = percent_decode_str(url).decode_utf8_lossy();
    let authority = decoded
        .split_once("://")
        .map_or(&*decoded, |(_, rest)| rest)
        .split('/')
        .next()
        .unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    if [url, authority, host, reference.unwrap_or_default()]
        .iter()
        .any(|part| part.starts_with('-'))
    {
        return Err(
            "Its address or its ref starts with a dash, which git would take for an option.".into(),
        );
    }
    let scheme = url.split_once("://").map(|(scheme, _)| scheme);
    let names_helper = url.split_once("::").is_some_and(|(before, _)| !before.contains(['/', '[']));
    if names_helper
        || scheme
            .is_some_and(|it| !["https", "http", "ssh", "git", "file", "git+ssh"].contains(&it))
    {
        return Err("It names a git remote helper. Use https, http, ssh, git or file.".into());
    }
    Ok(())
}

/// Runs on the repository around `dir`, also from inside a git hook.
pub fn build_git_command(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.current_dir(dir).args(arguments);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

fn run(command: &mut Command) -> Result<(), String> {
    let output =
        command.output().map_err(|error| format!("It needs git, which cannot be run: {error}."))?;
    let said: String =
        String::from_utf8_lossy(&output.stderr).lines().map(|line| format!("\n  {line}")).collect();
    output.status.success().then_some(()).ok_or(format!("git reports:\n{said}"))
}
