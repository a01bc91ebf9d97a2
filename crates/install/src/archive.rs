//! Unpacks archives, so that nothing lands outside its folder and no link leads out of it.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use crate::files::within;

/// Several times the largest provider. They stop an archive that unpacks without end.
const MOST_BYTES: u64 = 8 << 30;
const MOST_ENTRIES: usize = 1 << 20;
const LONGEST_LINK: u64 = 4096;
const XZ_MEMORY_KB: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGzip),
    ("tgz", Format::TarGzip),
    ("tar.bz2", Format::TarBzip2),
    ("tar.tbz2", Format::TarBzip2),
    ("tbz2", Format::TarBzip2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

impl Format {
    /// By the end of a file's name.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let ends_in = |end| name.strip_suffix(end).is_some_and(|stem| stem.ends_with('.'));
        EXTENSIONS.iter().find(|(end, _)| ends_in(*end)).map(|(_, format)| *format)
    }

    /// Makes the folder `into`, and fills it. An error is a sentence about the archive.
    pub(crate) fn unpack(self, archive: &Path, into: &Path) -> Result<(), String> {
        let unpack = || {
            let file = BufReader::new(File::open(archive)?);
            fs::create_dir(into)?;
            let mut tree = Tree { root: into, bytes: 0, entries: 0, links: Vec::new() };
            match self {
                Self::Zip => tree.add_zip(file),
                Self::Tar => tree.add_tar(file),
                Self::TarGzip => tree.add_tar(flate2::bufread::MultiGzDecoder::new(file)),
                Self::TarBzip2 => tree.add_tar(bzip2::bufread::MultiBzDecoder::new(file)),
                Self::TarXz => {
                    tree.add_tar(lzma_rust2::XzReader::new_mem_limit(file, true, XZ_MEMORY_KB))
                }
            }?;
            tree.links
                .iter()
                .try_for_each(|(path, target)| std::os::unix::fs::symlink(target, path))
        };
        unpack().map_err(|error| format!("It cannot be unpacked: {error}."))
    }
}

struct Tree<'a> {
    root: &'a Path,
    bytes: u64,
    entries: usize,
    /// They are made last, so that nothing is ever written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Tree<'_> {
    fn add_zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut zip = zip::ZipArchive::new(file)?;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let name = PathBuf::from(String::from_utf8_lossy(entry.name_raw()).replace('\\', "/"));
            if entry.is_dir() {
                fs::create_dir_all(self.place(&name)?)?;
            } else if entry.is_symlink() {
                self.link(&name, io::read_to_string(entry.take(LONGEST_LINK))?.into())?;
            } else {
                self.file(&name, entry.unix_mode().unwrap_or(0), &mut entry)?;
            }
        }
        Ok(())
    }

    fn add_tar(&mut self, stream: impl Read) -> io::Result<()> {
        let mut tar = tar::Archive::new(stream.take(MOST_BYTES));
        for entry in tar.entries()? {
            let mut entry = entry?;
            let (name, mode) = (entry.path()?.into_owned(), entry.header().mode()?);
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            match entry.header().entry_type() {
                tar::EntryType::XGlobalHeader => {}
                tar::EntryType::Directory => fs::create_dir_all(self.place(&name)?)?,
                tar::EntryType::Symlink => self.link(&name, target)?,
                tar::EntryType::Link if target == name => {}
                tar::EntryType::Link => {
                    let original = within(&target).ok_or_else(|| escaping(&name))?;
                    self.file(&name, mode, &mut File::open(self.root.join(original))?)?;
                }
                tar::EntryType::Regular | tar::EntryType::GNUSparse => {
                    self.file(&name, mode, &mut entry)?
                }
                _ => {
                    return Err(io::Error::other(format!(
                        "the entry {name:?} is no file, folder or link"
                    )));
                }
            }
        }
        // A compressed stream's own checksum is at its very end.
        let mut rest = tar.into_inner();
        io::copy(&mut rest, &mut io::sink())?;
        if rest.limit() == 0 { Err(too_large()) } else { Ok(()) }
    }

    /// Where an entry goes. The folders above it are made.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        self.entries += 1;
        if self.entries > MOST_ENTRIES {
            return Err(io::Error::other(format!("it has over {MOST_ENTRIES} entries")));
        }
        let inside = within(name).ok_or_else(|| escaping(name))?;
        fs::create_dir_all(self.root.join(inside.parent().unwrap_or(&inside)))?;
        Ok(self.root.join(inside))
    }

    fn file(&mut self, name: &Path, mode: u32, content: &mut dyn Read) -> io::Result<()> {
        let mode = if mode & 0o111 == 0 { 0o666 } else { 0o777 };
        let path = self.place(name)?;
        let file = File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
        let mut file = io::BufWriter::with_capacity(1 << 18, file);
        self.bytes += io::copy(&mut content.take(MOST_BYTES - self.bytes), &mut file)?;
        file.into_inner()?;
        if self.bytes == MOST_BYTES { Err(too_large()) } else { Ok(()) }
    }

    /// A target may go up first and then down. Going up later could start from another link.
    fn link(&mut self, name: &Path, target: PathBuf) -> io::Result<()> {
        let path = self.place(name)?;
        let mut descent = target.components().skip_while(|it| !matches!(it, Component::Normal(_)));
        let reached = within(name).and_then(|name| within(&name.parent()?.join(&target)));
        if reached.is_none() || descent.any(|it| it == Component::ParentDir) {
            return Err(escaping(name));
        }
        self.links.push((path, target));
        Ok(())
    }
}

fn escaping(name: &Path) -> io::Error {
    io::Error::other(format!("the entry {name:?} leads outside the archive's folder"))
}

fn too_large() -> io::Error {
    io::Error::other(format!("it holds over {} GiB", MOST_BYTES >> 30))
}

#[cfg(test)]
mod tests {
    use tar::EntryType::{Link, Regular, Symlink};

    use super::*;

    /// Unpacks empty entries with these names and link targets into `package`.
    fn unpack(entries: &[(tar::EntryType, &str, &str)]) -> (tempfile::TempDir, Result<(), String>) {
        let dir = tempfile::tempdir().unwrap();
        let mut tar = tar::Builder::new(File::create(dir.path().join("tar")).unwrap());
        for (kind, name, target) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            header.set_size(0);
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        tar.finish().unwrap();
        let outcome = Format::Tar.unpack(&dir.path().join("tar"), &dir.path().join("package"));
        (dir, outcome)
    }

    #[test]
    fn links_within_the_archive_are_kept() {
        let (dir, outcome) = unpack(&[
            (Symlink, "a/soft", "../b/file"),
            (Regular, "./b/file", ""),
            (Link, "hard", "b/file"),
        ]);
        outcome.unwrap();
        assert!(
            dir.path().join("package/a/soft").is_file()
                && dir.path().join("package/hard").is_file()
        );
    }

    #[test]
    fn no_entry_or_link_leads_outside() {
        for entries in [
            &[(Regular, "../outside", "")][..],
            &[(Symlink, "up", ".."), (Regular, "up/outside", "")],
            &[(Symlink, "root", "/")],
            &[(Symlink, "here", "."), (Symlink, "up", "here/..")],
            &[(Symlink, "here", "."), (Symlink, "here/up", "..")],
            &[(Link, "copy", "../tar")],
        ] {
            let (dir, outcome) = unpack(entries);
            assert!(outcome.is_err() && !dir.path().join("outside").exists(), "{entries:?}");
        }
    }
}
