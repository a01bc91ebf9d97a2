//! The explanation and the safe remediation of each mistake.

use firma_model::{ContextMistake, ModulePath, ModuleRelease, Remediation};
use firma_state::ModuleRecord;
use firma_value::Str;

use crate::guard::wording::flag;

/// `earlier_paths` are the variable files of the last apply, in order.
pub(super) fn describe_omitted_file(path: &str, earlier_paths: &[&Str]) -> ContextMistake {
    let flags: Vec<_> = earlier_paths.iter().map(|path| flag("var-file", path)).collect();
    ContextMistake {
        explanation: format!(
            "The last apply had {}. This run omits that file, although it still exists.",
            flag("var-file", path)
        ),
        remediation: Remediation::new("To use the variable files of that apply", flags.join(" ")),
    }
}

pub(super) fn describe_stale_checkout(commit: &str, newest_commit: &str) -> ContextMistake {
    ContextMistake {
        explanation: format!(
            "This checkout is at commit {commit}, which was applied earlier. Commit \
             {newest_commit} has been applied since."
        ),
        remediation: Remediation::new(
            "To use the commit that superseded it (fetch it first, if necessary)",
            format!("git checkout {newest_commit}"),
        ),
    }
}

pub(super) fn describe_other_release(
    path: &ModulePath,
    old: &ModuleRecord,
    new: &ModuleRecord,
) -> ContextMistake {
    let describe_release = |module: &ModuleRecord| match &module.release {
        Some(ModuleRelease::Version(version)) => format!("version {version}"),
        Some(ModuleRelease::Commit(commit)) => format!("commit {commit}"),
        None => format!("files with the digest {}", module.text),
    };
    let (argument, edit) = match &old.release {
        Some(ModuleRelease::Version(version)) => {
            ("the version", format!("version = \"{version}\""))
        }
        Some(ModuleRelease::Commit(commit)) => {
            ("the query in the source", format!("?ref={commit}"))
        }
        None => ("the source", "the address of the earlier release".into()),
    };
    ContextMistake {
        explanation: format!(
            "{path} resolved to {} at the last apply, and to {} now, although its source and \
             version are unedited.",
            describe_release(old),
            describe_release(new)
        ),
        remediation: Remediation::new(
            format!("To pin the earlier release, set {argument} of {path} and run \"firma init\""),
            edit,
        ),
    }
}
