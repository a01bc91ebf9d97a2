//! Writes an object's entry in the record.

use std::sync::Arc;

use firma_model::Target;
use firma_state::{Difference, Digest, Fingerprint, FingerprintPath, ObjectRecord};
use firma_value::{Marks, Path, Str, Value};

use super::print::{self, Printer};
use super::{AliasSearch, Hold, overlaps, print_path};
use crate::compare;
use crate::graph::Ignored;
use crate::instance::Site;

/// An object keeps its salt for life, so that its entries can be compared.
fn salt_of(record: Option<&ObjectRecord>) -> Digest {
    record.map_or_else(print::new_salt, |record| record.salt)
}

/// The entry of an object that was imported, and has not been applied since.
pub(crate) fn imported() -> ObjectRecord {
    ObjectRecord { salt: print::new_salt(), ..ObjectRecord::default() }
}

/// What an entry is made from, once an object is known to match its configuration.
pub(crate) struct Entry<'a> {
    pub site: &'a Site<'a>,
    pub previous: Option<&'a ObjectRecord>,
    /// With its marks, and before any path was held.
    pub config: &'a Value,
    /// The object as the state will hold it.
    pub stored: &'a Value,
    pub holds: &'a [Hold],
    pub reads: Vec<Target>,
}

impl Entry<'_> {
    /// Its baseline and its sources are left for the caller to fill in.
    pub fn record(self) -> ObjectRecord {
        let salt = salt_of(self.previous);
        let printer = Printer { salt, blanks_count: true };
        let config = printer.discreet(&self.site.with_secrets_marked(self.config), self.stored);

        // What differed before is remembered for its history, and proves nothing unless it is held.
        let mut differences = self.previous.map_or_default(|it| it.differences.clone());
        // A key that is no longer configured or stored may have been a secret.
        let old_config = self.previous.and_then(|previous| previous.config.as_ref());
        differences.retain(|Difference { path, .. }| {
            path.len() == 1
                || print::at(old_config, path).is_none()
                || [self.config, self.stored].iter().any(|value| find_part(value, path).is_some())
        });
        for difference in &mut differences {
            let [old, new] =
                [old_config, config.as_ref()].map(|it| print::at(it, &difference.path));
            difference.forces_replacement = false;
            difference.kept &= old == new;
        }
        for hold in self.holds {
            let path = get_recorded_path(&hold.forcing, self.config, self.stored);
            let known =
                differences.iter().position(|it| it.path == path).map(|it| differences.remove(it));
            let held = Some(held_digest(salt, &hold.found, &hold.found));
            let kept = hold.is_permanent || known.as_ref().is_some_and(|it| it.kept);
            let planned_digest = wanted_digest(salt, config.as_ref(), &hold.forcing, &hold.wanted);
            let search = AliasSearch {
                salt,
                path: &hold.forcing,
                planned: &hold.wanted,
                planned_digest,
                config: self.config,
                object: self.stored,
            };
            let (alias, alias_digest) = search.resolve_alias(known.as_ref());
            let mut history = known.map_or_default(|it| it.history);
            if history.last() != Some(&held) {
                history.push(held);
            }
            differences.push(Difference {
                path,
                forces_replacement: true,
                kept,
                planned: planned_digest,
                history,
                alias,
                alias_digest,
            });
        }
        differences.sort_by(|left, right| left.path.cmp(&right.path));
        let config = Some(with_ignored(self.site, config));
        ObjectRecord { salt, config, differences, reads: self.reads, ..ObjectRecord::default() }
    }
}

/// `path` as the record stores it: without a key within a secret, unless `stored` has that key.
pub(crate) fn get_recorded_path(path: &Path, config: &Value, stored: &Value) -> FingerprintPath {
    match stored.at(path) {
        Some(_) => print_path(path),
        None => print_path(&path.truncate_at_marks(&[config, stored])),
    }
}

pub(super) fn find_part<'v>(value: &'v Value, path: &[Str]) -> Option<&'v Value> {
    path.iter().try_fold(value, |part, name| {
        part.get(name).or_else(|| part.elements()?.get(name.parse::<usize>().ok()?))
    })
}

pub(super) fn with_ignored(site: &Site, print: Option<Fingerprint>) -> Fingerprint {
    let print = print.unwrap_or(Fingerprint::Branch(Arc::default()));
    match site.declared.map(|declared| &declared.ignored) {
        Some(Ignored::All) => Fingerprint::Ignored,
        Some(Ignored::Paths(paths)) => paths.iter().fold(print, |print, path| {
            print::covering(Some(print), &print_path(path), Fingerprint::Ignored)
        }),
        None => print,
    }
}

/// The print at `path` of the configuration that was last applied. `None` if that path was unset.
pub(crate) fn find_config_print<'r>(
    record: Option<&'r ObjectRecord>,
    path: &Path,
) -> Option<&'r Fingerprint> {
    print::at(record?.config.as_ref(), &print_path(path))
}

/// The print of an object as it was read, with its marks.
pub(crate) fn baseline(salt: Digest, read: &Value, stored: &Value) -> Option<Fingerprint> {
    Printer { salt, blanks_count: false }.discreet(read, stored)
}

/// Stands for what an object holds at one path.
pub(crate) fn held_digest(salt: Digest, held: &Value, stored: &Value) -> Digest {
    print::summary(salt, baseline(salt, held, stored).as_ref())
}

/// Stands for what a provider plans at one path, unless the configuration has a secret there.
pub(crate) fn wanted_digest(
    salt: Digest,
    config: Option<&Fingerprint>,
    path: &Path,
    wanted: &Value,
) -> Option<Digest> {
    let print = Printer { salt, blanks_count: false }.clear(wanted);
    (!print::contains(print::at(config, &print_path(path)), &Fingerprint::Sensitive))
        .then(|| print::summary(salt, print.as_ref()))
}

/// Where two values differ, as the record writes it.
pub(crate) fn differing_paths(before: &Value, after: &Value) -> Vec<FingerprintPath> {
    compare::differences(before, after).iter().map(|path| print_path(path)).collect()
}

/// Where an object was changed outside firma: since its baseline, or else since the state was written.
pub(crate) fn drifted_paths(
    record: Option<&ObjectRecord>,
    stored: &Value,
    now: &Value,
) -> Vec<FingerprintPath> {
    let Some((record, baseline)) = record.and_then(|it| Some((it, it.baseline.as_ref()?))) else {
        let earlier = record.map_or_default(|it| it.drifted_paths.clone());
        return [differing_paths(stored, now), earlier].concat();
    };
    let print = Printer { salt: record.salt, blanks_count: false }.clear(now);
    let mut paths = print::changed_paths(Some(baseline), print.as_ref());
    for path in &mut paths {
        // The keys within a secret are secret too, and the state may lose them.
        let is_secret = |&length: &usize| {
            find_part(now, &path[..length])
                .is_some_and(|part| part.marks().is_sensitive_or_ephemeral())
        };
        let length = (1..path.len()).find(is_secret).unwrap_or(path.len());
        path.truncate(length);
    }
    paths.extend(record.drifted_paths.iter().cloned());
    paths.sort();
    paths.dedup();
    paths
}

/// The entry without its prints of the secrets that `stored` shows, and `now` no longer does.
pub(crate) fn without_lost_secrets(
    mut record: Arc<ObjectRecord>,
    stored: &Value,
    now: &Value,
) -> Arc<ObjectRecord> {
    for path in stored.marked_paths(Marks::SENSITIVE) {
        if print::shows(&compare::reach(now, &path), &compare::reach(stored, &path)) {
            continue;
        }
        let (record, path) = (Arc::make_mut(&mut record), print_path(&path));
        for print in [&mut record.config, &mut record.baseline] {
            if print::at(print.as_ref(), &path).is_some_and(|it| *it != Fingerprint::Ignored) {
                *print = Some(print::covering(print.take(), &path, Fingerprint::Sensitive));
            }
        }
        record.differences.retain(|it| !overlaps(&it.path, &path));
        // An edit can no longer be told from this change, so a replacement has to ask.
        if !record.side_effect_paths.contains(&path) {
            record.side_effect_paths.push(path);
        }
    }
    record
}
