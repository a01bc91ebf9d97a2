//! What the `source` of a module call means.

use std::fmt;
use std::path::{Path, PathBuf};

use firma_http::Url;
use firma_model::{OPENTOFU_HOST, TERRAFORM_HOST};

use crate::files::within;

/// A source that is not a relative path: a package, and the module's folder within it.
/// It displays as OpenTofu records it.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub package: Package,
    /// Relative, and without `..`.
    pub subdir: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Package {
    /// The URL as git takes it, and the query that holds `ref` and `depth`.
    Git {
        url: String,
        query: String,
    },
    /// A folder or an archive, by its absolute path, and the query that holds `archive` and `checksum`.
    Folder {
        path: PathBuf,
        query: String,
    },
    Registry {
        host: String,
        name: String,
    },
    /// Any other, with the name of its kind, such as `https` or `s3`.
    Other {
        kind: String,
        url: String,
        query: String,
    },
}

impl Source {
    /// An error is a sentence about the source.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let forced = address
            .split_once("::")
            .filter(|(kind, _)| kind.chars().all(|c| c.is_ascii_alphanumeric()));
        let (forced, address) = forced.map_or((None, address), |(kind, rest)| (Some(kind), rest));
        let after_scheme = address.find("://").map_or(0, |at| at + 3);
        let (url, subdir) = match address[after_scheme..].find("//") {
            Some(at) => address.split_at(after_scheme + at),
            None => (address, ""),
        };
        let git = |url: &str| Package::Git { url: url.into(), query: query.into() };
        let other =
            |kind: &str| Package::Other { kind: kind.into(), url: url.into(), query: query.into() };
        let mut inside: Vec<&str> = Vec::new();
        let package = match (forced, &*url.split('/').collect::<Vec<_>>()) {
            (
                None | Some("git"),
                [host @ ("github.com" | "bitbucket.org"), owner, repository, rest @ ..],
            ) => {
                inside.extend(rest.iter().filter(|part| !part.is_empty()));
                git(&format!("https://{host}/{owner}/{}.git", repository.trim_end_matches(".git")))
            }
            (Some("git"), _) => git(url),
            (None, _) if url.starts_with("git@") || url.starts_with("git://") => git(url),
            (None | Some("file"), _) if url.starts_with('/') || url.starts_with("file:///") => {
                Package::Folder {
                    path: url.trim_start_matches("file://").into(),
                    query: query.into(),
                }
            }
            (None, [scheme, "", ..]) if scheme.ends_with(':') => {
                other(scheme.trim_end_matches(':'))
            }
            (None | Some("s3"), [host, key @ ..]) if host.ends_with(".amazonaws.com") => {
                let url = match host.rsplit_once(".s3") {
                    Some((bucket, endpoint)) => {
                        format!("https://s3{endpoint}/{bucket}/{}", key.join("/"))
                    }
                    None => format!("https://{url}"),
                };
                Package::Other { kind: "s3".into(), url, query: query.into() }
            }
            (Some(kind), _) => other(kind),
            (None, ["www.googleapis.com", ..]) => other("gcs"),
            (None, name @ [_, _, _]) if is_registry_name(name) => {
                Package::Registry { host: OPENTOFU_HOST.into(), name: url.into() }
            }
            (None, [host, name @ ..]) if is_registry_name(name) && host.contains(['.', ':']) => {
                Package::Registry { host: host.to_lowercase(), name: name.join("/") }
            }
            _ => {
                return Err(
                    "It is no known kind of address. A relative path starts with ./ or ../.".into(),
                );
            }
        };
        inside.push(subdir.trim_start_matches('/'));
        let subdir = within(Path::new(&inside.join("/")))
            .ok_or("The folder after its // lies outside the package.")?;
        Ok(Self { package, subdir })
    }

    /// The source that a server at `base` names. It may be relative to that address.
    pub(super) fn referred(base: &Url, text: &str) -> Result<Self, String> {
        let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
        let absolute = base.join(text).ok().filter(|_| is_relative);
        Self::parse(absolute.as_ref().map_or(text, Url::as_str))
            .map_err(|cause| format!("It leads to an address that cannot be used. {cause}"))
    }

    /// Whether both name one module, be it under either default registry.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let plain = |source: &Self| match &source.package {
            Package::Registry { host, .. } if host == TERRAFORM_HOST => {
                source.to_string().replacen(host, OPENTOFU_HOST, 1)
            }
            _ => source.to_string(),
        };
        plain(self) == plain(other)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, query) = match &self.package {
            Package::Git { url, query } => {
                match url.split_once(':').filter(|_| url.starts_with("git@")) {
                    Some((host, path)) => {
                        (format!("git::ssh://{host}/{}", path.trim_start_matches('/')), &**query)
                    }
                    None => (format!("git::{url}"), &**query),
                }
            }
            Package::Folder { path, query } => (format!("file://{}", path.display()), &**query),
            Package::Registry { host, name } => (format!("{host}/{name}"), ""),
            Package::Other { kind, url, query } if url.starts_with(&format!("{kind}:")) => {
                (url.clone(), &**query)
            }
            Package::Other { kind, url, query } => (format!("{kind}::{url}"), &**query),
        };
        let before_subdir = if self.subdir.as_os_str().is_empty() { "" } else { "//" };
        let before_query = if query.is_empty() { "" } else { "?" };
        write!(f, "{address}{before_subdir}{}{before_query}{query}", self.subdir.display())
    }
}

/// `NAMESPACE/NAME/SYSTEM`
fn is_registry_name(parts: &[&str]) -> bool {
    let is_word = |part: &&str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    parts.len() == 3 && parts.iter().all(is_word)
}

/// Hides the user and password of each URL in a text.
pub(super) fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let authority = piece.split(['/', ' ', '\n']).next().unwrap_or_default();
        let at = authority.rfind('@').filter(|_| !authority.starts_with("git@"));
        safe +=
            &at.map_or_else(|| format!("://{piece}"), |at| format!("://redacted{}", &piece[at..]));
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shorthands_are_recorded_in_full() {
        for (written, recorded) in [
            ("github.com/o/r", "git::https://github.com/o/r.git"),
            ("github.com/o/r.git//a/b/?ref=v1", "git::https://github.com/o/r.git//a/b?ref=v1"),
            ("github.com/o/r/", "git::https://github.com/o/r.git"),
            ("bitbucket.org/o/r.git/?ref=v1", "git::https://bitbucket.org/o/r.git?ref=v1"),
            ("github.com/o/r/a/", "git::https://github.com/o/r.git//a"),
            ("github.com/o/r/a", "git::https://github.com/o/r.git//a"),
            ("git@github.com:o/r.git//a?ref=v1", "git::ssh://git@github.com/o/r.git//a?ref=v1"),
            ("git::file:///r//a?ref=v1&depth=1", "git::file:///r//a?ref=v1&depth=1"),
            ("/srv/modules//a", "file:///srv/modules//a"),
            ("o/vpc/aws//a", "registry.opentofu.org/o/vpc/aws//a"),
            (
                "b.s3-eu-west-1.amazonaws.com/m.zip",
                "s3::https://s3-eu-west-1.amazonaws.com/b/m.zip",
            ),
            ("https://example.com/m.zip", "https://example.com/m.zip"),
        ] {
            let source = Source::parse(written).unwrap();
            assert_eq!(source.to_string(), recorded);
            assert!(source.is_same_as(&Source::parse(recorded).unwrap()), "{recorded}");
        }
    }

    #[test]
    fn a_subfolder_stays_inside_its_package() {
        assert!(Source::parse("github.com/o/r//a/../../x").unwrap_err().contains("outside"));
    }

    #[test]
    fn credentials_are_hidden() {
        let text = "git::https://me:p@ss@example.com/r?ref=a@b and ssh://git@example.com/r";
        assert_eq!(
            without_credentials(text),
            "git::https://redacted@example.com/r?ref=a@b and ssh://git@example.com/r"
        );
    }
}
