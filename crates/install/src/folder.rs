//! Where things are installed.

use std::path::PathBuf;

/// The places that belong to one root module.
#[derive(Clone, Debug)]
pub struct Folder {
    /// It holds the lock file.
    pub root: PathBuf,
    /// `.terraform`, or what `TF_DATA_DIR` names. A relative one starts from the root.
    pub data_dir: PathBuf,
    /// See [`cache_dir`]. Without one, every run hashes its providers.
    pub cache_dir: Option<PathBuf>,
}

impl Folder {
    /// A place in the data folder, relative to the root wherever it lies inside it.
    pub(crate) fn in_data_dir(&self, name: &str) -> PathBuf {
        self.data_dir.strip_prefix(&self.root).unwrap_or(&self.data_dir).join(name)
    }
}

/// This user's cache folder for firma: `$XDG_CACHE_HOME/firma`, or else `~/.cache/firma`.
pub fn cache_dir() -> Option<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(
        absolute("XDG_CACHE_HOME")
            .or_else(|| Some(absolute("HOME")?.join(".cache")))?
            .join("firma"),
    )
}
