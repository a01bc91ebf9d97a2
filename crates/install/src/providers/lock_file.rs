//! `.terraform.lock.hcl`, read and written as OpenTofu does.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use firma_model::{Constraints, ProviderSource, Version};
use firma_syntax::{
    Attribute, Block, BodySchema, Diagnostic, Diagnostics, SourceFile, Span, parse_file, quote,
};

use super::hashes::has_known_scheme;
use super::package::Checksums;
use crate::Progress;
use crate::files::write_whole;

pub(super) const NAME: &str = ".terraform.lock.hcl";
/// OpenTofu's own, so that the file does not change as it passes from one tool to the other.
const HEADER: &str = "# This file is maintained automatically by \"tofu init\".\n\
                      # Manual edits may be lost in future updates.\n";

/// The version that was selected for one provider.
#[derive(Clone, Debug)]
pub struct LockedProvider {
    /// With the host as the file spells it.
    pub source: ProviderSource,
    pub version: Version,
    /// Only a note for people.
    pub constraints: Constraints,
    /// Such as `h1:...` and `zh:...`, for all platforms.
    pub hashes: BTreeSet<String>,
}

impl LockedProvider {
    /// An entry that keeps the checksums of `earlier`, if that is for the same version.
    pub(super) fn new(
        source: &ProviderSource,
        version: &Version,
        constraints: &Constraints,
        earlier: Option<&Self>,
    ) -> Self {
        let hashes =
            earlier.filter(|it| it.version == *version).map_or_default(|it| it.hashes.clone());
        Self {
            source: source.clone(),
            version: version.clone(),
            constraints: constraints.clone(),
            hashes,
        }
    }

    /// Whether a package may be installed under this entry. An error is a sentence about it.
    pub(super) fn check(&self, sums: &Checksums) -> Result<(), String> {
        (sums.is_listed_in(&self.hashes) || !self.has_checksums()).then_some(()).ok_or_else(|| {
            format!(
                "It matches none of the checksums in {NAME}. If they are only for other platforms \
                 and you trust this package, run \"firma providers lock\"."
            )
        })
    }

    /// Only the schemes that firma knows count.
    pub(super) fn has_checksums(&self) -> bool {
        self.hashes.iter().any(|hash| has_known_scheme(hash))
    }

    /// Whether the entry lists this checksum, or none at all.
    pub(super) fn accepts(&self, hash: &str) -> bool {
        self.hashes.contains(hash) || !self.has_checksums()
    }
}

/// The lock file of a root module.
#[derive(Clone, Debug, Default)]
pub struct LockFile {
    /// A file that both tools use may hold one provider under both default hosts.
    pub providers: Vec<LockedProvider>,
    /// The comment at the top. `None` where there is no file.
    header: Option<String>,
}

impl LockFile {
    /// A file that does not exist is empty.
    pub fn read(root: &Path) -> Result<Self, Diagnostics> {
        let file = match std::fs::read(root.join(NAME)) {
            Ok(bytes) => SourceFile::from_bytes(NAME, bytes)?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => {
                return Err(
                    Diagnostic::error("Unreadable lock file", format!("{NAME}: {error}.")).into()
                );
            }
        };
        let (body, mut problems) = parse_file(&file);
        let (content, misplaced) = body
            .content(&BodySchema::new().block("provider", &["source"]).block("module", &["path"]));
        problems.extend(misplaced);
        let mut providers: Vec<LockedProvider> = Vec::new();
        for block in content.blocks.iter().filter(|block| &*block.kind == "provider") {
            let Some(entry) = problems.collect_result(entry(block)) else { continue };
            if providers
                .iter()
                .any(|it| it.source == entry.source && it.source.host == entry.source.host)
            {
                problems.push(invalid(&block.span, "This provider has an entry already."));
            }
            providers.push(entry);
        }
        let comment = file
            .text()
            .trim_start_matches('\u{feff}')
            .lines()
            .take_while(|line| line.starts_with('#'));
        problems.into_result(Self {
            providers,
            header: Some(comment.flat_map(|line| [line, "\n"]).collect()),
        })
    }

    /// The entry for a provider: the one with the same host, or else one under the other default
    /// host.
    pub fn get(&self, source: &ProviderSource) -> Option<&LockedProvider> {
        self.providers
            .iter()
            .filter(|entry| entry.source == *source)
            .min_by_key(|entry| entry.source.host != source.host)
    }

    /// The default host that this file gives a short source: that of its entry, or else that of the
    /// other entries.
    pub fn host_for(&self, source: &ProviderSource) -> Option<&str> {
        let own = self.get(source).map(|entry| &*entry.source.host);
        own.or_else(|| self.default_host()).filter(|_| source.has_default_host())
    }

    /// The default host that this file's providers are from, if any are from one.
    pub(crate) fn default_host(&self) -> Option<&str> {
        let entry = self.providers.iter().find(|entry| entry.source.has_default_host())?;
        Some(&entry.source.host)
    }

    /// Adds an entry, in the place of one that is spelled the same.
    pub(super) fn set(&mut self, entry: LockedProvider) {
        self.providers
            .retain(|it| it.source != entry.source || it.source.host != entry.source.host);
        self.providers.push(entry);
        self.providers.sort_by_key(|it| (it.source.host.clone(), it.source.clone()));
    }

    /// Constraints do not count, so editing one leaves the file alone for as long as the version
    /// stays.
    pub(super) fn selects_the_same_as(&self, other: &Self) -> bool {
        let selections = |file: &Self| -> BTreeSet<_> {
            file.providers
                .iter()
                .map(|it| (it.source.to_string(), it.version.clone(), it.hashes.clone()))
                .collect()
        };
        selections(self) == selections(other)
    }

    pub(super) fn write(&self, root: &Path, progress: &dyn Fn(Progress)) -> Result<(), Diagnostic> {
        let mut text =
            self.header.as_deref().filter(|header| !header.is_empty()).unwrap_or(HEADER).to_owned();
        for LockedProvider { source, version, constraints, hashes } in &self.providers {
            text += &format!("\nprovider \"{source}\" {{\n");
            text += &match constraints.is_empty() {
                true => format!("  version = \"{version}\"\n"),
                false => {
                    format!("  version     = \"{version}\"\n  constraints = \"{constraints}\"\n")
                }
            };
            if !hashes.is_empty() {
                let lines: String =
                    hashes.iter().map(|hash| format!("    {},\n", quote(hash))).collect();
                text += &format!("  hashes = [\n{lines}  ]\n");
            }
            text += "}\n";
        }
        write_whole(&root.join(NAME), text.as_bytes()).map_err(|error| {
            Diagnostic::error("The lock file cannot be written", format!("{NAME}: {error}."))
        })?;
        progress(if self.header.is_some() {
            Progress::LockFileUpdated
        } else {
            Progress::LockFileCreated
        });
        Ok(())
    }
}

fn entry(block: &Block) -> Result<LockedProvider, Diagnostics> {
    let schema = BodySchema::new().required("version").optional("constraints").optional("hashes");
    let (content, problems) = block.body.content(&schema);
    problems.into_result(())?;
    let label = block.labels.first().map_or("", |label| &label.text);
    let source =
        label.parse().map_err(|_| invalid(&block.span, "The label is not a provider's source."))?;
    let hashes = content.attribute("hashes").map_or(Ok(BTreeSet::new()), |attribute| {
        let strings = attribute
            .expr
            .as_list()
            .and_then(|list| list.iter().map(|it| it.as_str().map(String::from)).collect());
        strings.ok_or_else(|| invalid(&attribute.span, "hashes must be a list of strings."))
    })?;
    let (version, constraints) =
        (parsed(content.attribute("version"))?, parsed(content.attribute("constraints"))?);
    Ok(LockedProvider { source, version, constraints, hashes })
}

fn parsed<T: std::str::FromStr + Default>(attribute: Option<&Attribute>) -> Result<T, Diagnostic> {
    attribute.map_or(Ok(T::default()), |attribute| {
        let value = attribute.expr.as_str().and_then(|text| text.parse().ok());
        value.ok_or_else(|| {
            invalid(&attribute.span, &format!("This is not a valid value for {}.", attribute.name))
        })
    })
}

fn invalid(span: &Span, what: &str) -> Diagnostic {
    let detail = format!("{what} Restore the file, or remove this entry and run \"firma init\".");
    Diagnostic::error("Invalid lock file", detail).at(span)
}
