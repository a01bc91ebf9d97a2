//! The changes of a plan, grouped by their root causes, for every format to tell.

mod moves;
mod root;

use std::collections::HashMap;

use firma_model::{Action, Cause, Change, ConfigResource, InstanceAddr};
use firma_planfile::Plan;

use crate::summary::is_listed;
pub(crate) use moves::{Suggestions, suggestions};
use root::starred;
pub(crate) use root::{Root, last_place};

/// What happens to an object, the most harmful first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Verb {
    Destroy,
    Replace,
    MayReplace,
    Forget,
    Update,
    Create,
    Import,
    Move,
    Read,
}

impl Verb {
    pub(crate) fn of(change: &Change) -> Self {
        match change.action {
            Action::Delete => Self::Destroy,
            Action::Forget => Self::Forget,
            Action::Update => Self::Update,
            Action::Create => Self::Create,
            Action::Read => Self::Read,
            Action::NoOp if change.importing.is_some() => Self::Import,
            Action::NoOp => Self::Move,
            _ if change.metadata.undecided => Self::MayReplace,
            _ => Self::Replace,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Destroy => "destroy",
            Self::Replace => "replace",
            Self::MayReplace => "may replace",
            Self::Forget => "forget",
            Self::Update => "update",
            Self::Create => "create",
            Self::Import => "import",
            Self::Move => "move",
            Self::Read => "read",
        }
    }

    pub(crate) fn is_destructive(self) -> bool {
        self <= Self::MayReplace
    }
}

/// The destructive chapters come first, and among those the largest.
pub(crate) struct Story<'a> {
    pub(crate) chapters: Vec<Chapter<'a>>,
}

/// All that follows from one root cause. A change with several stands under one of them.
pub(crate) struct Chapter<'a> {
    pub(crate) root: Root,
    /// The destructive ones first, and each after the one that it follows from.
    pub(crate) rows: Vec<Row<'a>>,
}

/// The instances of one block to which the same happens.
pub(crate) struct Row<'a> {
    pub(crate) verb: Verb,
    pub(crate) first: &'a Change,
    pub(crate) members: Vec<&'a Change>,
    /// How many objects lie between the root and the first member.
    pub(crate) depth: usize,
    /// The object that the first member follows from.
    pub(crate) parent: Option<&'a Change>,
    /// Other roots that lead here too.
    pub(crate) also: Vec<Root>,
}

/// How many other roots a row keeps.
const MOST_OTHERS: usize = 3;

impl Row<'_> {
    /// The address, or the pattern of all members.
    pub(crate) fn name(&self) -> String {
        let name = self.first.addr.to_string();
        if self.members.len() == 1 { name } else { starred(&name) }
    }

    /// The arguments through which the causes act, such as "cidr_block, vpc_id".
    pub(crate) fn arguments(&self) -> String {
        const MOST: usize = 3;
        let paths = self.first.metadata.causes.iter().filter_map(|cause| cause.path.as_ref());
        let mut names: Vec<&str> =
            paths.filter_map(|path| Some(&**path.first()?.name()?)).collect();
        names.sort_unstable();
        names.dedup();
        if names.len() > MOST {
            names.truncate(MOST);
            names.push("…");
        }
        names.join(", ")
    }
}

/// Such as "18 to replace, 2 to update".
pub(crate) fn tally<'r, 'a: 'r>(rows: impl IntoIterator<Item = &'r Row<'a>>) -> String {
    let mut counts = std::collections::BTreeMap::<Verb, usize>::new();
    rows.into_iter().for_each(|row| *counts.entry(row.verb).or_default() += row.members.len());
    let part = |(verb, count): (Verb, usize)| match verb {
        Verb::MayReplace => format!("{count} that may be replaced"),
        verb => format!("{count} to {}", verb.word()),
    };
    counts.into_iter().map(part).collect::<Vec<_>>().join(", ")
}

impl<'a> Story<'a> {
    pub(crate) fn of(plan: &'a Plan) -> Self {
        let lineage = Lineage::of(plan);
        let mut chapters: Vec<Chapter> = Vec::new();
        let mut numbers: HashMap<_, usize> = HashMap::new();
        let mut chapter_of: Vec<Option<usize>> = vec![None; lineage.changes.len()];
        let mut rows: HashMap<(usize, ConfigResource, Verb), usize> = HashMap::new();
        for (at, &change) in lineage.changes.iter().enumerate() {
            let (origin, depth) = lineage.origins[at];
            let number = *chapter_of[origin].get_or_insert_with(|| {
                let root = lineage.root_of(origin);
                let number = *numbers.entry(root.likeness()).or_insert(chapters.len());
                match chapters.get_mut(number) {
                    Some(chapter) => chapter.root.widen(&root),
                    None => chapters.push(Chapter { root, rows: Vec::new() }),
                }
                number
            });
            let (chapter, verb) = (&mut chapters[number], Verb::of(change));
            let key = (number, change.addr.resource.config(), verb);
            let row = *rows.entry(key).or_insert(chapter.rows.len());
            if row == chapter.rows.len() {
                let parent = lineage.parents[at].map(|parent| lineage.changes[parent]);
                let (members, also) = Default::default();
                chapter.rows.push(Row { verb, first: change, members, depth, parent, also });
            }
            let row = &mut chapter.rows[row];
            row.members.push(change);
            if change.metadata.causes.len() > 1 {
                for other in lineage.roots(change) {
                    let is_known = |it: &Root| it.is_like(&other);
                    let is_new = !is_known(&chapter.root) && !row.also.iter().any(is_known);
                    if is_new && row.also.len() < MOST_OTHERS {
                        row.also.push(other);
                    }
                }
            }
        }
        for chapter in &mut chapters {
            chapter.rows.sort_by_key(|row| (!row.verb.is_destructive(), row.depth, row.verb));
        }
        chapters.sort_by_cached_key(|Chapter { rows, .. }| {
            let harmed = rows.iter().filter(|row| row.verb.is_destructive());
            let harmed: usize = harmed.map(|row| row.members.len()).sum();
            let all: usize = rows.iter().map(|row| row.members.len()).sum();
            let worst = rows.iter().map(|row| row.verb).min();
            (std::cmp::Reverse(harmed), worst, std::cmp::Reverse(all))
        });
        Self { chapters }
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.chapters.iter().flat_map(|chapter| &chapter.rows)
    }

    /// How many changes there are.
    pub(crate) fn size(&self) -> usize {
        self.rows().map(|row| row.members.len()).sum()
    }
}

/// Which change follows from which.
pub(crate) struct Lineage<'a> {
    changes: Vec<&'a Change>,
    /// The places of the changes to current objects.
    places: HashMap<&'a InstanceAddr, usize>,
    parents: Vec<Option<usize>>,
    /// For each change, the one at the head of its line, and how far away that is.
    origins: Vec<(usize, usize)>,
}

impl<'a> Lineage<'a> {
    pub(crate) fn of(plan: &'a Plan) -> Self {
        let changes: Vec<_> = plan.changes.iter().filter(|change| is_listed(change)).collect();
        let acting = changes.iter().zip(0..).filter(|(it, _)| it.action != Action::NoOp);
        let places = acting.filter(|(it, _)| it.deposed.is_none()).map(|(it, at)| (&it.addr, at));
        let places = places.collect();
        let mut lineage = Self { changes, places, parents: Vec::new(), origins: Vec::new() };
        let parent = |change: &&'a Change| lineage.place_of(lineage.leading(change)?);
        lineage.parents = lineage.changes.iter().map(parent).collect();
        lineage.origins = origins(&lineage.parents);
        lineage
    }

    fn place_of(&self, cause: &Cause) -> Option<usize> {
        self.places.get(cause.upstream.as_ref()?).copied()
    }

    /// The change whose own causes continue this one.
    pub(crate) fn upstream(&self, cause: &Cause) -> Option<&'a Change> {
        self.place_of(cause).map(|at| self.changes[at])
    }

    /// The cause that a change is filed under. A replaced parent would take it along in any case.
    fn leading(&self, change: &'a Change) -> Option<&'a Cause> {
        let mut causes = change.metadata.causes.iter();
        let follows_harm = |it: &&Cause| self.upstream(it).is_some_and(|it| it.action.is_replace());
        causes.clone().find(follows_harm).or_else(|| causes.next())
    }

    fn root_of(&self, origin: usize) -> Root {
        let change = self.changes[origin];
        Root::of(change, self.leading(change))
    }

    /// The root of each cause of a change. One may come more than once.
    pub(crate) fn roots(&self, change: &Change) -> impl Iterator<Item = Root> {
        change.metadata.causes.iter().map(move |cause| match self.place_of(cause) {
            Some(at) => self.root_of(self.origins[at].0),
            None => Root::of(change, Some(cause)),
        })
    }
}

/// The head of each line of parents. A chain may be as long as the plan, so this does not recurse.
fn origins(parents: &[Option<usize>]) -> Vec<(usize, usize)> {
    let mut origins: Vec<_> = (0..parents.len()).map(|at| (at, 0)).collect();
    let mut seen = vec![false; parents.len()];
    for start in 0..parents.len() {
        let line = std::iter::successors(Some(start), |&at| parents[at]);
        let line: Vec<_> = line.take_while(|&at| !std::mem::replace(&mut seen[at], true)).collect();
        for at in line.into_iter().rev() {
            if let Some((origin, depth)) = parents[at].map(|parent| origins[parent]) {
                origins[at] = (origin, depth + 1);
            }
        }
    }
    origins
}
