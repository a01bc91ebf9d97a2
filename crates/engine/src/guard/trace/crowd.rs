//! The leads behind many reads or instances at once.
//!
//! N readers that each take one of M changing objects would have N times M causes. So the leads are
//! found once, and each reader gets the few that bear on it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use firma_model::{CauseKind, ConsentKind, InstanceAddr, InstanceKey};

use super::lead::{End, Lead, Weight};
use super::{MOST_WEIGHED, SHORTEST_PART};
use crate::walk::Answers;

/// So many leads of one sort stand for all the others.
const SAMPLE_SIZE: usize = 3;
/// The lengths of the texts that are also looked for inside a reader's strings.
const PART_LENGTHS: RangeInclusive<usize> = SHORTEST_PART..=256;

/// Those of one walk. The earlier sources decide what counts as edited, so each has its own crowds,
/// under its place in memory.
pub(crate) type Crowds = Answers<Option<usize>, Arc<Crowd>>;

#[derive(Default)]
pub(crate) struct Crowd {
    leads: Vec<Lead>,
    any: Sample,
    by_key: HashMap<InstanceKey, Sample>,
    by_lost_text: HashMap<Vec<u8>, Sample>,
    lengths: BTreeSet<usize>,
}

/// The first few leads of each sort, by their positions.
#[derive(Default)]
struct Sample {
    kept: Vec<usize>,
    counts: Vec<(Sort, usize)>,
    /// The undecided objects behind the others.
    undecided: BTreeSet<InstanceAddr>,
}

/// What a crowd has for one reader.
pub(super) struct Choice<'c> {
    /// Each with whether the reader had text that it loses.
    pub leads: Vec<(&'c Lead, bool)>,
    /// Further undecided objects whose values may flow to the reader.
    pub undecided: BTreeSet<InstanceAddr>,
}

impl Sample {
    /// `name` gives the address under which an undecided object is remembered, if there is no room.
    fn offer(
        &mut self,
        (position, lead): (usize, &Lead),
        room: usize,
        name: fn(&InstanceAddr) -> InstanceAddr,
    ) {
        if self.kept.last() == Some(&position) {
            return;
        }
        if sort(lead).is_none_or(|sort| self.count(sort) <= room) {
            self.kept.push(position);
        } else if let End::Object(object) = &lead.end {
            self.undecided.extend(object.flow.undecided.iter().map(name));
        }
    }

    /// Counts one more of a sort.
    fn count(&mut self, sort: Sort) -> usize {
        let Some((_, count)) = self.counts.iter_mut().find(|(known, _)| *known == sort) else {
            self.counts.push((sort, 1));
            return 1;
        };
        *count += 1;
        *count
    }
}

impl Crowd {
    pub(super) fn new(leads: Vec<Lead>) -> Self {
        let mut crowd = Self::default();
        let is_large = leads.len() > MOST_WEIGHED;
        let room = if is_large { SAMPLE_SIZE } else { MOST_WEIGHED };
        for (position, lead) in leads.iter().enumerate() {
            // Many readers may get one sample, so it names the blocks of those that it leaves out.
            let offer =
                |it: &mut Sample| it.offer((position, lead), room, InstanceAddr::without_keys);
            offer(&mut crowd.any);
            lead.keys.iter().for_each(|key| offer(crowd.by_key.entry(key.clone()).or_default()));
            if is_large && let End::Object(object) = &lead.end {
                for text in object.lost().into_iter().chain(object.unmatched()) {
                    crowd.lengths.extend(Some(text.len()).filter(|it| PART_LENGTHS.contains(it)));
                    offer(crowd.by_lost_text.entry(text.into_bytes()).or_default());
                }
            }
        }
        Self { leads, ..crowd }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.leads.is_empty()
    }

    /// For the reader with this key and this old text. The leads with its key come first, since
    /// instances that read many mostly use that one.
    pub(super) fn choose(&self, key: &InstanceKey, old: &[String]) -> Choice<'_> {
        let texts = old.iter().map(String::as_bytes).flat_map(|text| {
            self.lengths.iter().flat_map(|&length| text.windows(length)).chain([text])
        });
        let matches: Vec<_> = texts.filter_map(|text| self.by_lost_text.get(text)).collect();
        let givers: BTreeSet<_> = matches.iter().flat_map(|it| &it.kept).copied().collect();
        let mut weighed = Sample::default();
        for &position in &givers {
            weighed.offer((position, &self.leads[position]), MOST_WEIGHED, InstanceAddr::clone);
        }
        let own = self.by_key.get(key);
        let mut seen = HashSet::new();
        let positions = own
            .into_iter()
            .chain([&weighed, &self.any])
            .flat_map(|it| &it.kept)
            .filter(|it| seen.insert(**it));
        let leads = positions.map(|it| (&self.leads[*it], givers.contains(it))).collect();
        // Where the text singles out none, the key does. To follow all would replace each with any one.
        let unseen = match own.filter(|_| !key.is_none()) {
            Some(own) if matches.iter().all(|it| !it.undecided.is_empty()) => vec![own],
            _ if matches.is_empty() => vec![&self.any],
            _ => matches,
        };
        let undecided = unseen.into_iter().chain([&weighed]).flat_map(|it| &it.undecided);
        Choice { leads, undecided: undecided.cloned().collect() }
    }
}

/// All in which leads can differ for consent and for the order of a replacement.
type Sort = (Weight, Option<(CauseKind, Option<ConsentKind>)>, [bool; 3]);

/// `None` for another crowd, which may hold any sort, and so is never left out.
fn sort(lead: &Lead) -> Option<Sort> {
    let (weight, cause, flow) = match &lead.end {
        End::Source(weight, cause) => (*weight, Some(&**cause), [false; 3]),
        End::Object(it) => (
            it.weight,
            it.cause.as_ref(),
            [it.flow.replaced, it.flow.replaced_exempt, !it.flow.undecided.is_empty()],
        ),
        End::Crowd(_) => return None,
    };
    Some((weight, cause.map(|it| (it.kind, it.unrequested_root.as_ref().map(|it| it.kind))), flow))
}
