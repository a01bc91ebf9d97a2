//! Tells objects with equal arguments apart by their addresses.

use std::collections::BTreeMap;

use firma_model::{InstanceAddr, InstanceKey};

use super::digest::compute_hash;

/// An index, and the address of the object that has it.
pub(super) type Member<'a> = (usize, &'a InstanceAddr);

pub(super) struct Pair {
    pub old: usize,
    pub new: usize,
    /// Other objects would do as well, so the two are paired only by their order.
    pub is_ambiguous: bool,
}

/// What has to be equal in two addresses, in the order in which it is tried.
#[derive(Clone, Copy)]
enum TieBreak {
    Address,
    NameAndKeys,
    Keys,
    Name,
    Nothing,
}

impl TieBreak {
    fn compute_key(self, addr: &InstanceAddr) -> u64 {
        let (name, keys) = (&addr.resource.name.name, list_keys(addr).collect::<Vec<_>>());
        match self {
            Self::Address => compute_hash(addr),
            Self::NameAndKeys => compute_hash((name, keys)),
            Self::Keys => compute_hash(keys),
            Self::Name => compute_hash(name),
            Self::Nothing => 0,
        }
    }
}

/// Pairs objects that are all alike. Under `needs_equal_keys`, other keys mean another object.
pub(super) fn pair_by_address(
    mut olds: Vec<Member>,
    mut news: Vec<Member>,
    needs_equal_keys: bool,
) -> Vec<Pair> {
    let with_keys = [TieBreak::Address, TieBreak::NameAndKeys, TieBreak::Keys];
    let without_keys =
        [TieBreak::Name, TieBreak::Nothing].into_iter().filter(|_| !needs_equal_keys);
    let mut pairs = Vec::new();
    for tie_break in with_keys.into_iter().chain(without_keys) {
        if olds.is_empty() || news.is_empty() {
            return pairs;
        }
        let mut buckets: BTreeMap<u64, (Vec<Member>, Vec<Member>)> = BTreeMap::new();
        for member @ (_, addr) in olds.drain(..) {
            buckets.entry(tie_break.compute_key(addr)).or_default().0.push(member);
        }
        for member @ (_, addr) in news.drain(..) {
            buckets.entry(tie_break.compute_key(addr)).or_default().1.push(member);
        }
        for (bucket_olds, bucket_news) in buckets.into_values() {
            if let (&[(old, _)], &[(new, _)]) = (&bucket_olds[..], &bucket_news[..]) {
                pairs.push(Pair { old, new, is_ambiguous: false });
            } else {
                olds.extend(bucket_olds);
                news.extend(bucket_news);
            }
        }
    }
    olds.sort_unstable();
    news.sort_unstable();
    let is_balanced = olds.len() == news.len();
    let remaining = olds.into_iter().zip(news).filter(|((_, from), (_, to))| {
        !needs_equal_keys && (is_balanced || from.resource == to.resource)
    });
    pairs.extend(remaining.map(|((old, _), (new, _))| Pair { old, new, is_ambiguous: true }));
    pairs
}

pub(super) fn list_keys(addr: &InstanceAddr) -> impl Iterator<Item = &InstanceKey> {
    let module_keys = addr.module().steps().iter().map(|step| &step.key);
    module_keys.chain([&addr.key]).filter(|key| !key.is_none())
}

/// The `for_each` keys that only `from` has, and those that only `to` has, if each has some.
pub(super) fn find_key_change<'a>(
    from: &'a InstanceAddr,
    to: &'a InstanceAddr,
) -> Option<[Vec<&'a InstanceKey>; 2]> {
    let list_own_keys = |[own, other]: [&'a InstanceAddr; 2]| {
        let keys = list_keys(own).filter(|key| matches!(key, InstanceKey::Name(_)));
        keys.filter(|key| list_keys(other).all(|other| other != *key)).collect::<Vec<_>>()
    };
    let keys = [[from, to], [to, from]].map(list_own_keys);
    keys.iter().all(|keys| !keys.is_empty()).then_some(keys)
}
