//! Chooses a provider's version, and the package that has it.

use std::collections::BTreeMap;
use std::path::Path;

use firma_model::{Constraints, ProviderSource, Version};
use firma_syntax::{Diagnostic, Diagnostics};

use super::lock_file::{self, LockedProvider};
use super::origin::{Origin, Query};
use super::package::{Package, failure};
use crate::cli_config::Method;
use crate::registry::Registries;
use crate::{CliConfig, Folder};

/// The version in the lock file, which the configuration must still allow.
pub(super) fn pinned_version<'a>(
    locked: Option<&'a LockedProvider>,
    constraints: &Constraints,
) -> Result<Option<&'a Version>, Diagnostic> {
    match locked {
        Some(LockedProvider { source, version, .. })
            if !constraints.is_empty() && !constraints.allows(version) =>
        {
            let detail = format!(
                "{} selects {} {version}, but the configuration asks for \"{constraints}\". \
                 Run \"firma init -upgrade\" to select again.",
                lock_file::NAME,
                source.to_short_string()
            );
            Err(Diagnostic::error("Inconsistent dependency lock file", detail))
        }
        _ => Ok(locked.map(|entry| &entry.version)),
    }
}

pub(super) struct Selector<'a> {
    root: &'a Path,
    registries: Registries<'a>,
    methods: Vec<Method>,
    implied: bool,
}

/// A version, and the origins that list it, in the order of the configuration.
pub(super) struct Selection<'a> {
    pub version: Version,
    query: Query<'a>,
    origins: Vec<&'a Origin>,
}

impl<'a> Selector<'a> {
    /// Any `origins` take the place of all the configured methods.
    pub(super) fn new(folder: &'a Folder, config: &'a CliConfig, origins: Vec<Origin>) -> Self {
        let (methods, implied) = match origins.is_empty() {
            true => (config.methods.clone(), config.implied),
            false => (origins.into_iter().map(Method::for_all).collect(), false),
        };
        Self { root: &folder.root, registries: Registries::new(&config.access), methods, implied }
    }

    /// The newest allowed version on offer, or else exactly the pinned one.
    pub(super) fn select<'b>(
        &'b self,
        source: &'b ProviderSource,
        constraints: &Constraints,
        pinned: Option<&Version>,
        platform: &'b str,
        warnings: &mut Diagnostics,
    ) -> Result<Selection<'b>, Diagnostic> {
        let query = Query { root: self.root, registries: &self.registries, source, platform };
        let unavailable =
            |detail| Diagnostic::error("Failed to query available provider packages", detail);
        let (mut offers, mut searched) = (BTreeMap::<Version, Vec<&Origin>>::new(), String::new());
        for Method { origin, .. } in self.methods.iter().filter(|method| method.applies_to(source))
        {
            let is_excluded = self.implied && matches!(origin, Origin::Registry { .. });
            if is_excluded && !offers.is_empty() {
                continue;
            }
            let place = origin.describe(&query);
            let versions = origin.versions(&query, warnings).map_err(|cause| {
                unavailable(format!(
                    "The versions of {} cannot be had from {place}. {cause}",
                    source.to_short_string()
                ))
            })?;
            searched += &format!("\n  {place}");
            versions
                .into_iter()
                .for_each(|version| offers.entry(version).or_default().push(origin));
            // A folder lists only what it has for this platform, so no other origin is needed.
            if matches!(origin, Origin::Filesystem(_))
                && pinned.is_some_and(|it| offers.contains_key(it))
            {
                break;
            }
        }
        let is_wanted = |version: &Version| {
            pinned.map_or_else(|| constraints.allows(version), |it| version == it)
        };
        if let Some((version, origins)) = offers.iter().rfind(|(version, _)| is_wanted(version)) {
            return Ok(Selection { version: version.clone(), query, origins: origins.clone() });
        }

        let name = source.to_short_string();
        let wanted = match pinned {
            Some(version) => format!("{name} {version}, which the lock file selects,"),
            None if constraints.is_empty() => name,
            None => format!("A version of {name} that matches \"{constraints}\""),
        };
        if searched.is_empty() {
            return Err(unavailable(format!(
                "{wanted} is needed, but no method in the CLI configuration's provider_installation \
                 block includes it."
            )));
        }
        Err(unavailable(format!(
            "{wanted} is not to be had for {platform} from:{searched}\n\n{}Check the provider's source and version.",
            on_offer(offers.keys())
        )))
    }
}

impl Selection<'_> {
    /// The package of the first origin that has one for the platform.
    pub(super) fn package(&self) -> Result<Package, Diagnostic> {
        let mut packages =
            self.origins.iter().map(|origin| origin.package(&self.query, &self.version));
        let absent = || {
            Err(format!(
                "It has no package for {}. Another version may have one.",
                self.query.platform
            ))
        };
        let package = packages.find_map(Result::transpose).unwrap_or_else(absent);
        package.map_err(|cause| failure(self.query.source, &self.version, &cause))
    }
}

/// A sentence and a space about the newest of these versions, if there are any.
pub(crate) fn on_offer<'a>(ascending: impl ExactSizeIterator<Item = &'a Version>) -> String {
    const SHOWN: usize = 10;
    let older = ascending.len().saturating_sub(SHOWN);
    let newest: Vec<_> = ascending.skip(older).map(Version::to_string).collect();
    match (newest.join(", "), older) {
        (list, _) if list.is_empty() => list,
        (list, 0) => format!("On offer: {list}. "),
        (list, _) => format!("On offer: {list}, and {older} older. "),
    }
}
