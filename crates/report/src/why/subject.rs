//! What the address that `firma why` is given names in a plan.

use std::collections::{BTreeSet, HashSet};

use firma_model::{Action, Change, InstanceAddr, Mode, Target};
use firma_planfile::{Plan, PlanMode};
use firma_syntax::{Diagnostic, find_closest_match};

use crate::text::change::fate;

/// One object or output, and what becomes of it.
pub(super) struct Subject<'a> {
    pub(super) address: String,
    pub(super) fate: String,
    pub(super) action: Action,
    pub(super) change: Option<&'a Change>,
}

/// There is at least one subject. With them comes the attribute that the address ends in, if any.
pub(super) fn find<'a, 't>(
    plan: &'a Plan,
    address: &'t str,
) -> Result<(Vec<Subject<'a>>, Option<&'t str>), Diagnostic> {
    if let Some(output) = address.strip_prefix("output.").and_then(|name| plan.outputs.get(name)) {
        let fate = match output.action {
            Action::NoOp => "is not changing",
            Action::Create => "will be added",
            Action::Delete => "will be removed",
            _ => "will change",
        };
        let (address, fate, action) = (address.into(), fate.into(), output.action);
        return Ok((vec![Subject { address, fate, action, change: None }], None));
    }
    let with_attribute = || {
        let (object, name) =
            address.rsplit_once('.').filter(|it| firma_syntax::is_identifier(it.1))?;
        Some((object, object.parse::<Target>().ok()?, Some(name)))
    };
    let (object, target, attribute) = match address.parse::<Target>() {
        Ok(target) => (address, target, None),
        Err(error) => with_attribute().ok_or_else(|| {
            let detail = format!("{error}\n\nName a module, a resource, an instance, an attribute of one, or output.NAME.");
            Diagnostic::error("Invalid address", detail)
        })?,
    };
    let subjects = subjects(plan, &target);
    if subjects.is_empty() {
        let detail =
            format!("Neither the plan nor the state has {object}.{}", hint(object, &names(plan)));
        return Err(Diagnostic::error("Nothing has this address", detail));
    }
    let objects = subjects.iter().filter_map(|it| it.change).flat_map(|it| [&it.before, &it.after]);
    let known: BTreeSet<_> = objects
        .filter(|_| attribute.is_some())
        .flat_map(|object| object.value.entries().unwrap_or_default())
        .map(|(name, _)| name.to_string())
        .collect();
    match attribute.filter(|name| !known.is_empty() && !known.contains(*name)) {
        Some(name) => {
            let detail = format!("{object} has no attribute {name}.{}", hint(name, &known));
            Err(Diagnostic::error("No such attribute", detail))
        }
        None => Ok((subjects, attribute)),
    }
}

fn subjects<'a>(plan: &'a Plan, target: &Target) -> Vec<Subject<'a>> {
    let is_named = |change: &&Change| {
        target.contains(&change.addr)
            || change.previous_addr.as_ref().is_some_and(|it| target.contains(it))
    };
    let changes: Vec<_> = plan.changes.iter().filter(is_named).collect();
    let planned: HashSet<_> = changes.iter().map(|change| &change.addr).collect();
    let idle = |address: String, why: &str| Subject {
        address,
        fate: format!("is not changing: {why}"),
        action: Action::NoOp,
        change: None,
    };
    let stored = plan.prior_state.instances().map(|(addr, ..)| addr);
    let stored = stored.filter(|addr| target.contains(addr) && !planned.contains(addr));
    let unplanned = |addr: InstanceAddr| {
        let why = match addr.mode() {
            Mode::Data if !plan.options.is_partial() => "it was read while planning",
            _ => left_out(plan).unwrap_or("the plan has nothing to do for it"),
        };
        idle(addr.to_string(), why)
    };
    let mut subjects: Vec<_> =
        changes.iter().map(|it| of_change(it)).chain(stored.map(unplanned)).collect();

    let is_declared = match target {
        Target::Resource(resource) => plan.config.resource(&resource.config()).is_some(),
        Target::Module(module) => plan.config.descendant(&module.path()).is_some(),
        Target::Instance(addr) => {
            left_out(plan).is_some() && plan.config.resource(&addr.resource.config()).is_some()
        }
    };
    if subjects.is_empty() && is_declared {
        let why = left_out(plan).unwrap_or(match target {
            Target::Resource(it) if it.name.mode == Mode::Ephemeral => "it is ephemeral",
            _ => "it is declared, and has no instances; see the count, for_each or enabled of its block or module",
        });
        subjects.push(idle(target.to_string(), why));
    }
    subjects
}

fn of_change(change: &Change) -> Subject<'_> {
    let mut fate = match &change.previous_addr {
        Some(previous) if change.action == Action::NoOp => {
            format!("has moved here from {previous}")
        }
        _ if change.requires_apply() => fate(change),
        _ => "is not changing".into(),
    };
    if let Some(key) = &change.deposed {
        fate = format!("{} {fate}", key.label());
    }
    Subject { address: change.addr.to_string(), fate, action: change.action, change: Some(change) }
}

/// Why a plan may have passed an object by.
fn left_out(plan: &Plan) -> Option<&'static str> {
    match plan.options.mode {
        _ if plan.errored => Some("planning failed before it came this far"),
        PlanMode::RefreshOnly => Some("the plan only refreshes"),
        _ if !plan.options.targets.is_empty() => Some("-target leaves it out of the plan"),
        _ if !plan.options.excludes.is_empty() => Some("-exclude leaves it out of the plan"),
        PlanMode::Destroy => Some("the plan only destroys what exists"),
        PlanMode::Normal => None,
    }
}

/// Every address that could be asked about.
fn names(plan: &Plan) -> BTreeSet<String> {
    let stored = plan.prior_state.instances().map(|(addr, ..)| addr);
    let all = plan.changes.iter().map(|change| change.addr.clone()).chain(stored);
    let objects =
        all.flat_map(|it| [it.to_string(), it.resource.to_string(), it.module().to_string()]);
    objects.chain(plan.outputs.keys().map(|name| format!("output.{name}"))).collect()
}

fn hint(name: &str, known: &BTreeSet<String>) -> String {
    let near = find_closest_match(name, known.iter().map(String::as_str));
    // People often leave out the modules above an object.
    let inside = || known.iter().find(|it| it.ends_with(&format!(".{name}"))).map(String::as_str);
    near.or_else(inside).map_or_default(|near| format!(" Did you mean {near}?"))
}
