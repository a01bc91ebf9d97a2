//! Identifies the release that a module call resolved to.

use std::fs::read_to_string;
use std::path::Path;

use firma_config::ModuleCall;
use firma_model::{ModulePath, ModuleRelease, ResolvedModule};

use super::key;
use super::source::without_credentials;
use crate::Folder;

/// A query parameter whose name contains one of these authenticates, and selects no release.
const CREDENTIAL_WORDS: [&str; 8] =
    ["auth", "credential", "key", "pass", "secret", "sig", "token", "x-amz-"];

/// `None` if the `call` at `path` names a directory that the user edits in place.
pub fn resolve_release(
    folder: &Folder,
    path: &ModulePath,
    call: &ModuleCall,
) -> Option<ResolvedModule> {
    let package_directory = folder.root.join(folder.in_data_dir("modules")).join(key(path));
    let is_local = call.source.starts_with('.')
        || (call.source.trim_prefix("file://").starts_with('/') && package_directory.is_symlink());
    if is_local {
        return None;
    }
    let release = match &call.installed {
        Some(version) => Some(ModuleRelease::Version(version.to_string().into())),
        None => read_cloned_commit(&package_directory.join(".git")),
    };
    let version = call.version.as_deref().unwrap_or_default();
    Some(ResolvedModule { pin: format!("{} {version}", strip_credentials(&call.source)), release })
}

/// A clone has a detached `HEAD` or a loose branch, so this needs no git process for each call.
fn read_cloned_commit(git_directory: &Path) -> Option<ModuleRelease> {
    let mut commit = read_to_string(git_directory.join("HEAD")).ok()?;
    if let Some(branch) = commit.trim_end().strip_prefix("ref: ") {
        commit = read_to_string(git_directory.join(branch)).ok()?;
    }
    let commit = commit.trim_end();
    let is_hash = commit.len() <= 64 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| ModuleRelease::Commit(commit.into()))
}

fn strip_credentials(source: &str) -> String {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let parameters = query.split('&').filter(|parameter| {
        let name = parameter.split('=').next().unwrap_or_default().to_ascii_lowercase();
        !CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
    });
    format!("{}?{}", without_credentials(address), parameters.collect::<Vec<_>>().join("&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_has_the_ref_and_no_credential() {
        assert_eq!(
            strip_credentials("git::https://ci:hunter2@example.test/m?sshkey=abc&ref=rotate-key"),
            "git::https://redacted@example.test/m?ref=rotate-key"
        );
        assert_eq!(
            strip_credentials("https://example.test/m.zip?v=2&X-Amz-Date=1&private_token=abc"),
            "https://example.test/m.zip?v=2"
        );
    }
}
