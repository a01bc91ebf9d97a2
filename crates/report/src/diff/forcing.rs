//! The paths that force a replacement, followed down a value step by step.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use firma_value::{Path, Step};

/// What remains of each forcing path that leads to or through the present value.
#[derive(Clone, Default)]
pub(super) struct Forcing<'a> {
    ends: bool,
    onward: Option<Rc<Onward<'a>>>,
}

/// The paths that go on. They are sorted by their next step once, however many parts ask.
#[derive(Default)]
struct Onward<'a> {
    paths: Vec<&'a [Step]>,
    keys: OnceCell<HashMap<&'a str, Forcing<'a>>>,
    indexes: OnceCell<HashMap<usize, Forcing<'a>>>,
    any: OnceCell<Forcing<'a>>,
}

impl<'a> Forcing<'a> {
    pub(super) fn new(paths: &'a [Path]) -> Self {
        Self::of(paths.iter().map(Path::steps))
    }

    fn of(paths: impl IntoIterator<Item = &'a [Step]>) -> Self {
        let (ended, paths): (Vec<_>, Vec<_>) = paths.into_iter().partition(|it| it.is_empty());
        let onward = (!paths.is_empty()).then(|| Rc::new(Onward { paths, ..Onward::default() }));
        Self { ends: !ended.is_empty(), onward }
    }

    pub(super) fn ends_here(&self) -> bool {
        self.ends
    }

    pub(super) fn reaches_here(&self) -> bool {
        self.ends || self.onward.is_some()
    }

    pub(super) fn key(&self, name: &str) -> Self {
        let Some(onward) = &self.onward else { return Self::default() };
        let keys = onward.keys.get_or_init(|| onward.by(|step| step.name().map(|it| &**it)));
        keys.get(name).cloned().unwrap_or_default()
    }

    /// An element of a list may stand at two places, one on each side.
    pub(super) fn index(&self, places: [Option<usize>; 2]) -> Self {
        let Some(onward) = &self.onward else { return Self::default() };
        let indexes = onward.indexes.get_or_init(|| {
            onward.by(|step| if let Step::Index(index) = step { Some(*index) } else { None })
        });
        match places.map(|place| indexes.get(&place?)) {
            [Some(old), Some(new)] if places[0] != places[1] => {
                let paths = old.onward.iter().chain(&new.onward).flat_map(|it| &it.paths);
                Self::of(paths.copied()).or_ending(old.ends || new.ends)
            }
            [old, new] => old.or(new).cloned().unwrap_or_default(),
        }
    }

    /// Providers cannot name an element of a set reliably, so a path into one counts for all.
    pub(super) fn any_element(&self) -> Self {
        let Some(onward) = &self.onward else { return Self::default() };
        onward.any.get_or_init(|| Self::of(onward.split().map(|(_, rest)| rest))).clone()
    }

    /// Blocks have no line for their collection, so a path that ends there marks each of them.
    pub(super) fn or_ending(self, ends: bool) -> Self {
        Self { ends: self.ends || ends, ..self }
    }
}

impl<'a> Onward<'a> {
    fn split(&self) -> impl Iterator<Item = (&'a Step, &'a [Step])> {
        self.paths.iter().filter_map(|steps| steps.split_first())
    }

    fn by<K: Eq + Hash>(&self, key: impl Fn(&'a Step) -> Option<K>) -> HashMap<K, Forcing<'a>> {
        let mut groups: HashMap<K, Vec<_>> = HashMap::new();
        for (key, rest) in self.split().filter_map(|(first, rest)| Some((key(first)?, rest))) {
            groups.entry(key).or_default().push(rest);
        }
        groups.into_iter().map(|(key, paths)| (key, Forcing::of(paths))).collect()
    }
}
