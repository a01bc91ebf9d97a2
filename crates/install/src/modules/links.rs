//! Follows the symbolic links in the path of a module.

use std::path::{Component, Path, PathBuf};

/// `path`, from `root`, with no link left in it. Unlike a canonical path it stays relative, unless
/// a link is absolute. It becomes `path.module`, which may reach a resource, so it has to be spelt
/// as in OpenTofu.
pub(super) fn resolved(root: &Path, path: &Path) -> PathBuf {
    // Links that go round in a circle lead to nothing, so this also bounds the recursion.
    if !root.join(path).exists() {
        return path.to_owned();
    }
    let found = follow(root, PathBuf::new(), path);
    if found.as_os_str().is_empty() { ".".into() } else { found }
}

fn follow(root: &Path, start: PathBuf, rest: &Path) -> PathBuf {
    rest.components().fold(start, |mut base, part| match part {
        Component::CurDir => base,
        Component::ParentDir if base.file_name().is_some() => {
            base.pop();
            base
        }
        _ => match root.join(&base).join(part).read_link() {
            Ok(target) => follow(root, base, &target),
            Err(_) => base.join(part),
        },
    })
}
