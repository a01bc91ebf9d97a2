//! Takes one existing object into the state, without a plan.

use std::sync::Arc;

use firma_config::Config;
use firma_model::{ImportKey, InstanceAddr, Mode, OperationKind};
use firma_state::{JournalEntry, Object, State};
use firma_syntax::{Diagnostic, Diagnostics};

use crate::graph::{Graph, ROOT};
use crate::guard::wrong_location::has_location_changed;
use crate::instance::{Instance, Seat, Site};
use crate::walk::{Attempt, Phase, Variables, Walk, tidy};
use crate::{Runtime, outputs};

pub fn import(
    config: &Config,
    mut state: State,
    variables: Variables,
    addr: &InstanceAddr,
    id: &str,
    runtime: &Runtime,
) -> (Option<State>, Diagnostics) {
    let mut diagnostics = Diagnostics::default();
    let Some(graph) = Graph::build(config, &state, runtime, &mut diagnostics) else {
        return (None, tidy(diagnostics));
    };
    let walk = Walk::new(&graph, runtime, Phase::Survey, &variables, None);
    let entry = import_one(&walk, &state, addr, id).map_err(|errors| walk.report(errors));
    diagnostics.extend(walk.finish());
    let entry = entry.ok().filter(|_| !diagnostics.has_errors());
    let state = entry.map(|entry| {
        state.apply_entry(entry);
        let reading = graph.modules[ROOT].outputs.values().copied();
        outputs::restate(&mut state, &graph, &reading.collect::<Vec<_>>(), &variables, runtime);
        state
    });
    (state, tidy(diagnostics))
}

fn import_one(walk: &Walk, state: &State, addr: &InstanceAddr, id: &str) -> Attempt<JournalEntry> {
    let refuse =
        |summary: &str, detail: String| Diagnostics::from(Diagnostic::error(summary, detail));
    let undeclared = || {
        refuse(
            "Import target is not declared",
            format!("The configuration has no {addr}. Write its resource block first."),
        )
    };
    let node = walk.graph.resources.get(&addr.resource.config()).copied();
    let node = node.filter(|_| addr.mode() == Mode::Managed).ok_or_else(undeclared)?;
    let declared = walk.graph.declared(node).ok_or_else(undeclared)?;
    let mut instance = state.instance(addr).cloned().unwrap_or_default();
    if !walk.observe(node, state) {
        return Err(Diagnostics::default());
    }

    let (at, _) = walk.deepest_frame(addr.module());
    let repeater = walk.repeater(node, addr.module());
    let is_countable = repeater.and_then(|repeater| walk.expansion(repeater, at));
    let site = match Seat::of(walk, node, addr) {
        Some(seat) => Instance::at(walk, seat)?.site,
        None if is_countable.is_some_and(|it| it.shape != crate::walk::Shape::Unknown) => {
            return Err(undeclared());
        }
        None => Site::of(
            walk,
            node,
            addr.clone(),
            (&declared.block.provider.config, &Default::default()),
        )?,
    };
    if !site.provider.config.is_wholly_known() {
        let detail = format!(
            "The configuration of {} depends on values that are known only after apply.",
            site.provider.addr
        );
        return Err(refuse("Invalid provider configuration", detail));
    }
    if let Some(object) = &instance.current {
        if !has_vanished(&site, state, object) {
            let detail = format!(
                "The state has an object at {addr}. To import another there, remove that one with \"state rm\" first."
            );
            return Err(refuse("Resource already managed", detail));
        }
        let detail = "The provider no longer finds the object that the state had there, so the \
                      imported one is adopted as its successor.";
        walk.report([Diagnostic::warning(format!("{addr} had vanished"), detail)]);
    }
    let remote = site
        .reporting(OperationKind::Import, None, None, || site.import(&ImportKey::Id(id.into())))?;
    let (_, object) = site.store_imported(remote)?;
    instance.current = Some(Arc::new(object));
    instance.provider_key = site.provider.key.clone();
    Ok(JournalEntry::Instance {
        addr: addr.clone(),
        provider: site.provider.addr.clone(),
        instance,
    })
}

/// Whether the provider, at the location of the last apply, does not find `object`.
fn has_vanished(site: &Site, state: &State, object: &Object) -> bool {
    !has_location_changed(&state.record, object.record.as_deref(), site)
        && site.load(object).and_then(|last| site.read(&last)).is_ok_and(|now| now.value.is_null())
}
