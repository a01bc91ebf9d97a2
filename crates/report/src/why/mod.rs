//! All that a plan knows of why something changes, or does not.

mod subject;

use std::collections::{HashSet, VecDeque};

use firma_config::CreateFirst;
use firma_model::{Action, CauseStep, Change};
use firma_planfile::{Plan, Quality, Trace};
use firma_syntax::Diagnostic;
use firma_value::{Marks, Str, Value};

use crate::story::{Lineage, Root};
use subject::Subject;

/// What `firma why` has to say of an address.
pub struct Answer<'a> {
    /// What the address names.
    pub(crate) accounts: Vec<Account>,
    pub(crate) lineage: Lineage<'a>,
}

/// The answer for one object or output.
pub(crate) struct Account {
    pub(crate) address: String,
    /// What follows the address in a sentence, such as "must be replaced".
    pub(crate) fate: String,
    pub(crate) action: Action,
    /// Without the causes that act through other arguments than the one that was asked about.
    pub(crate) change: Option<Change>,
    /// From the setting that has the new object come first, to this object.
    pub(crate) create_first: Vec<CauseStep>,
    pub(crate) values: Vec<Remark>,
}

/// Why some attributes are as they are.
pub(crate) struct Remark {
    /// `unknown`, `sensitive`, `ignored` or `held`.
    pub(crate) quality: &'static str,
    /// None for an output.
    pub(crate) attributes: Vec<String>,
    pub(crate) summary: Str,
    pub(crate) chain: Vec<CauseStep>,
}

impl<'a> Answer<'a> {
    /// `address` names a module, a resource, an instance, an attribute of one, or `output.NAME`.
    pub fn new(plan: &'a Plan, address: &str) -> Result<Self, Diagnostic> {
        let (subjects, attribute) = subject::find(plan, address)?;
        let accounts = subjects.into_iter().map(|it| Account::new(plan, it, attribute)).collect();
        Ok(Self { accounts, lineage: Lineage::of(plan) })
    }

    /// The changes that these follow from, nearest first. `is_wanted` may cut a branch off.
    pub(crate) fn upstream<'c>(
        &'c self,
        changes: impl Iterator<Item = &'c Change>,
        mut is_wanted: impl FnMut(&Change) -> bool,
    ) -> Vec<&'a Change> {
        let (mut pending, mut seen): (VecDeque<_>, _) = (changes.collect(), HashSet::new());
        let mut found = Vec::new();
        while let Some(change) = pending.pop_front() {
            for next in change.metadata.causes.iter().filter_map(|it| self.lineage.upstream(it)) {
                if seen.insert(&next.addr) && is_wanted(next) {
                    found.push(next);
                    pending.push_back(next);
                }
            }
        }
        found
    }

    /// The roots of some changes, each once.
    pub(crate) fn roots<'c>(&self, changes: impl Iterator<Item = &'c Change>) -> Vec<Root> {
        let mut seen = HashSet::new();
        let all = changes.flat_map(|change| self.lineage.roots(change));
        all.filter(|root| seen.insert(root.title.clone())).collect()
    }
}

impl Account {
    fn new(plan: &Plan, subject: Subject, attribute: Option<&str>) -> Self {
        let Subject { address, fate, action, change } = subject;
        let is_asked =
            |name: &str| attribute.is_none_or(|it| name.split(['.', '[']).next() == Some(it));
        let traces =
            plan.traces.get(&address).filter(|_| change.is_none_or(|it| it.deposed.is_none()));
        let mut values: Vec<_> =
            traces.into_iter().flatten().map(|it| followed(plan, it)).collect();
        if let Some(change) = change {
            values.extend(from_the_provider(plan, change, traces.map_or(&[], Vec::as_slice)));
            values.push(Remark {
                quality: "held",
                attributes: change.describe_held_paths(),
                summary:
                    "a replacement would not settle the difference, or -keep has said to leave \
                          it; an edit to it, or -replace, replaces the object"
                        .into(),
                chain: Vec::new(),
            });
            values.iter_mut().for_each(|remark| remark.attributes.retain(|name| is_asked(name)));
            values.retain(|remark| !remark.attributes.is_empty());
        }
        let create_first = change.map_or_default(|it| create_first(plan, it));
        let change = change.cloned().map(|mut change| {
            let causes = &mut change.metadata.causes;
            let is_there = |it: &firma_model::Cause| {
                it.path.as_ref().is_some_and(|path| is_asked(&path.to_string()))
            };
            if attribute.is_some() && causes.iter().any(is_there) {
                causes.retain(is_there);
            }
            change
        });
        Self { address, fate, action, change, create_first, values }
    }
}

/// A trace, continued through the arguments of the objects at which it ends.
fn followed(plan: &Plan, trace: &Trace) -> Remark {
    let (mut chain, mut last, mut seen) = (trace.chain.clone(), trace, HashSet::new());
    while let Some(upstream @ (addr, attribute)) = &last.upstream
        && seen.insert(upstream)
        && let Some(next) = (plan.traces.get(&addr.to_string()).into_iter().flatten())
            .find(|it| it.quality == trace.quality && it.argument == *attribute)
    {
        // Both name the attribute, and the second has the line of the argument.
        chain.pop();
        chain.extend(next.chain.iter().cloned());
        last = next;
    }
    let quality = match trace.quality {
        Quality::Unknown => "unknown",
        Quality::Sensitive => "sensitive",
        Quality::Ignored => "ignored",
    };
    let attributes = [trace.argument.to_string()].into_iter().filter(|it| !it.is_empty()).collect();
    Remark { quality, attributes, summary: last.summary.clone(), chain }
}

/// What is unknown or sensitive through no argument.
fn from_the_provider(plan: &Plan, change: &Change, traces: &[Trace]) -> [Remark; 3] {
    let Change { addr, provider, before, after, .. } = change;
    let object = if after.value.is_null() { &before.value } else { &after.value };
    let schema = plan.schemas.resource(&provider.source, addr.mode(), addr.type_name());
    let remark = |quality: Quality, word, summary: &str, holds: &dyn Fn(&str, &Value) -> bool| {
        let is_traced =
            |name: &Str| traces.iter().any(|it| it.quality == quality && it.argument == *name);
        let attributes = object.entries().unwrap_or_default().iter();
        let attributes = attributes.filter(|(name, value)| holds(name, value) && !is_traced(name));
        let attributes = attributes.map(|(name, _)| name.to_string()).collect();
        Remark { quality: word, attributes, summary: summary.into(), chain: Vec::new() }
    };
    let is_secret =
        |value: &Value| !value.is_null() && value.deep_marks().contains(Marks::SENSITIVE);
    let by_schema = |name: &str| schema.is_some_and(|it| it.block.contains_sensitive(name));
    [
        remark(
            Quality::Unknown,
            "unknown",
            "the provider gives the value during the apply",
            &|_, it| !it.is_wholly_known(),
        ),
        remark(Quality::Sensitive, "sensitive", "the provider's schema says so", &|name, it| {
            is_secret(it) && by_schema(name)
        }),
        remark(Quality::Sensitive, "sensitive", "the state marks it so", &|name, it| {
            is_secret(it) && !by_schema(name)
        }),
    ]
}

fn create_first(plan: &Plan, change: &Change) -> Vec<CauseStep> {
    if change.action != Action::CreateThenDelete
        || !change.metadata.create_before_destroy_chain.is_empty()
    {
        return change.metadata.create_before_destroy_chain.clone();
    }
    let block = plan.config.resource(&change.addr.resource.config());
    vec![match block.map(|block| &block.lifecycle.create_first) {
        Some(CreateFirst::Always(span)) => {
            CauseStep::new(change.addr.resource.to_string(), Some(span))
        }
        _ => CauseStep::new("an object that still rests on the old one", None),
    }]
}
