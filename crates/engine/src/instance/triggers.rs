//! `replace_triggered_by`.

use firma_model::{
    Action, Cause, CauseKind, CauseOrigin, CauseStep, ConsentKind, InstanceAddr, InstanceKey,
    ResourceAddr, ResourceName,
};
use firma_state::{PendingChanges, State};
use firma_syntax::Diagnostic;
use firma_value::{Marks, Step, Value};

use super::{Instance, Seat, Site};
use crate::compare::{self, reach};
use crate::walk::{Attempt, Shape};

/// Whether an update or a replacement from `before` to `after` fires a trigger on `path`.
pub(crate) fn is_fired_by_change(before: &Value, after: &Value, path: &[Step]) -> bool {
    let [before, after] = [before, after].map(|value| reach(value, path).unmarked_deep());
    path.is_empty() || !compare::same(&before, &after)
}

/// The same for an object that vanished and is created again. It fires only for another value.
pub(crate) fn is_fired_by_recreation(before: &Value, after: &Value, path: &[Step]) -> bool {
    let path = find_comparable_path(before, after, path);
    let [before, after] = [before, after].map(|value| reach(value, path));
    !compare::differences(&before, &after).iter().all(|path| is_unrecorded(&before, &after, path))
}

/// The record keeps no sensitive value of a vanished object.
fn is_unrecorded(before: &Value, after: &Value, path: &[Step]) -> bool {
    reach(before, path).is_null() && reach(after, path).marks().contains(Marks::SENSITIVE)
}

/// The rest of an object, such as a hash of its content, stands for a value that is unrecorded.
fn find_comparable_path<'p>(before: &Value, after: &Value, path: &'p [Step]) -> &'p [Step] {
    if is_unrecorded(before, after, path) && !reach(after, path).is_null() { &[] } else { path }
}

impl Site<'_> {
    /// Whether a `replace_triggered_by` names this resource.
    pub fn is_trigger(&self) -> bool {
        let graph = self.walk.graph;
        let node = graph.resources.get(&self.addr.resource.config());
        node.is_some_and(|node| graph.triggers().contains(node))
    }
}

#[derive(Default)]
pub(crate) struct Triggered {
    /// Why the instance is replaced, or may be.
    pub causes: Vec<Cause>,
    /// Whether one trigger fires for sure.
    pub certain: bool,
    /// The undecided objects whose replacement would fire one.
    pub follows: Vec<InstanceAddr>,
}

impl Instance<'_> {
    /// The cause of a replacement that an earlier apply left pending, unless its rule was removed.
    pub fn find_pending_cause(&self, pending: &PendingChanges) -> Option<Cause> {
        let trigger = pending.replace_triggered_by.as_ref()?;
        let resources = &self.site.walk.graph.modules[self.seat.at.module].resources;
        let is_renamed = !resources.contains_key(&trigger.resource.name);
        let rules = &self.declared.block.lifecycle.replace_triggered_by;
        let rule =
            rules.iter().find(|rule| is_renamed || rule.resource == trigger.resource.name)?;
        let summary = format!(
            "replace_triggered_by names {trigger}, which an earlier apply changed (-keep cancels this)"
        );
        let chain = [CauseStep::new("replace_triggered_by", Some(rule.expr.span()))].into();
        Some(Cause {
            chain,
            origin: CauseOrigin::EarlierApply,
            ..Cause::new(CauseKind::Requested, summary)
        })
    }

    pub fn triggered(&self, state: &State) -> Attempt<Triggered> {
        let (walk, at) = (self.site.walk, self.seat.at);
        let mut triggered = Triggered::default();
        for trigger in &self.declared.block.lifecycle.replace_triggered_by {
            let steps = trigger.steps(&self.context)?;
            let node = walk.graph.modules[at.module].resources.get(&trigger.resource).copied();
            let Some((node, expansion)) =
                node.and_then(|node| Some((node, walk.expansion(node, at)?)))
            else {
                continue;
            };
            let selected = expansion.select(&steps);
            let (indices, path) = match &selected {
                Some((index, used)) => (std::slice::from_ref(index), &steps[*used..]),
                None if steps.is_empty() || expansion.shape == Shape::Enabled => {
                    (walk.eventful(node, at), &[][..])
                }
                None if self.is_stored(state, &trigger.resource, &steps) => continue,
                None => {
                    let detail = format!("{} has no such instance.", trigger.resource);
                    return Err(Diagnostic::error("Invalid replace_triggered_by", detail)
                        .at(trigger.expr.span())
                        .into());
                }
            };
            let outcomes =
                indices.iter().filter_map(|&index| Seat { node, at, index }.outcome(walk));
            for (value, story) in outcomes.filter_map(|it| Some((&it.value, it.story.as_ref()?))) {
                let is_known = reach(value, path).is_wholly_known();
                let is_certain = match story.action {
                    Action::Create if story.before.is_null() => continue,
                    Action::Create if is_fired_by_recreation(&story.before, value, path) => true,
                    // The apply decides, once the new object is known.
                    Action::Create
                        if !reach(value, find_comparable_path(&story.before, value, path))
                            .is_wholly_known() =>
                    {
                        false
                    }
                    action if action != Action::Update && !action.is_replace() => continue,
                    _ if !is_fired_by_change(&story.before, value, path) => continue,
                    _ if (story.undecided || story.may_be_no_op)
                        && (path.is_empty() || !is_known) =>
                    {
                        triggered.follows.push(story.addr.clone());
                        false
                    }
                    _ => true,
                };
                if is_certain && std::mem::replace(&mut triggered.certain, true) {
                    break;
                }
                triggered.causes.push(Cause {
                    chain: [CauseStep::new("replace_triggered_by", Some(trigger.expr.span()))]
                        .into(),
                    upstream: Some(story.addr.clone()),
                    unrequested_root: story
                        .unasked(path)
                        .filter(|need| need.kind == ConsentKind::Context),
                    ..Cause::new(
                        CauseKind::Requested,
                        format!("replace_triggered_by names {}", story.addr),
                    )
                });
            }
        }
        Ok(triggered)
    }

    /// Whether the state has the instance that `steps` start with. To lose one triggers nothing.
    fn is_stored(&self, state: &State, name: &ResourceName, steps: &[Step]) -> bool {
        let key = match steps.first() {
            Some(Step::Index(index)) => InstanceKey::Index(*index),
            Some(Step::Key(key)) => InstanceKey::Name(key.clone()),
            _ => return false,
        };
        let resource = ResourceAddr { module: self.site.addr.module().clone(), name: name.clone() };
        state.instance(&resource.instance(key)).is_some()
    }
}
