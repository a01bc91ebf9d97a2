//! Puts the findings together as a plan, and checks what can be checked only of the whole.

use std::sync::Arc;

use firma_config::Config;
use firma_model::{Action, Change, CheckStatus, Mode};
use firma_planfile::{GuardReport, Plan, PlanMode, PlanOptions};
use firma_state::State;
use firma_syntax::Diagnostic;
use firma_value::Str;

use super::ordering::settle_directions;
use super::{Finding, Planner};
use crate::graph::ROOT;
use crate::guard::consent::{self, Advice};
use crate::walk::Variables;

impl Planner<'_> {
    /// `is_whole` says that every node was planned.
    pub(super) fn assemble(
        self,
        config: Arc<Config>,
        variables: Variables,
        timestamp: String,
        is_whole: bool,
    ) -> Option<Plan> {
        let (walk, options) = (self.walk, self.options);
        let mut findings = std::mem::take(&mut *self.findings.lock());
        let mut dropped_entries =
            if is_whole { self.decide_dropped_entries(&mut findings) } else { Default::default() };
        let regenerated_values = self.refuse_regenerated_values(&findings);
        let additional_refusals = findings
            .iter_mut()
            .filter(|_| !options.keep_only_refresh)
            .flat_map(|finding| std::mem::take(&mut finding.refusals))
            .chain(dropped_entries.take_refusals())
            .chain(regenerated_values.into_iter().filter(|_| !options.keep_only_refresh))
            .collect();
        let no_advice = Advice::default();
        let advised = findings.iter().filter(|_| !options.keep_only_refresh).filter_map(|it| {
            Some((it.change.as_ref()?, it.advice.as_deref().unwrap_or(&no_advice)))
        });
        let refusals =
            consent::refusals(&advised.collect::<Vec<_>>(), additional_refusals, options);
        findings.sort_unstable_by(|left, right| {
            (&left.addr, &left.deposed).cmp(&(&right.addr, &right.deposed))
        });

        let mut prior_state = self.state.clone();
        let close_ledger = || self.ledger.close(walk, self.context_guard.build_sources());
        let (sources, prints) = self.is_in_earnest().then(close_ledger).unzip();
        let superseded_commit = sources
            .as_ref()
            .and_then(|_| self.context_guard.record_commit(&mut prior_state.record));
        prior_state.record.sources.extend(sources.clone().zip(prints.clone()));
        let (mut changes, mut drift) = (Vec::with_capacity(findings.len()), Vec::new());
        for mut finding in findings {
            changes.extend(finding.change.take());
            drift.extend(finding.drift.take().map(|change| *change));
            enter(&mut prior_state, finding, sources.as_ref());
        }
        self.ledger.upgrade_sources(walk, &mut prior_state, prints.as_deref());
        if options.keep_only_refresh {
            changes.clear();
        } else if is_whole {
            dropped_entries.remove_from(&mut prior_state.record);
            self.check_moves();
            self.check_flags(&changes);
            walk.report(warn_of_forgetting(&changes));
            walk.report(settle_directions(walk.graph, &prior_state, &mut changes, &options.policy));
        }

        let objects = self.state.instances().filter(|(addr, ..)| addr.mode() == Mode::Managed);
        let unrecorded = objects
            .filter(|(.., it)| it.current.as_ref().is_some_and(|object| object.record.is_none()));
        let unrecorded = if self.is_in_earnest() { unrecorded.count() } else { 0 };
        let schemas = crate::schemas(&config, &prior_state, walk.runtime.providers)
            .map_err(|errors| walk.report(errors))
            .ok()?;
        let mut checks = walk.check_results();
        for check in checks.iter_mut().filter(|_| options.mode == PlanMode::Destroy) {
            (check.status, check.instances) = (CheckStatus::Unknown, Vec::new());
        }
        let (outputs, mut relevant) = (self.output_changes(), self.relevant.lock());
        let mut file_readers = self.file_readers.lock();
        for (name, &node) in &walk.graph.modules[ROOT].outputs {
            if outputs.get(name).is_some_and(|change| change.action != Action::NoOp) {
                relevant.output(walk, node);
                if walk.host.files.has_planned_calls() {
                    file_readers.output(walk, node);
                }
            }
        }
        let mode = if options.keep_only_refresh { PlanMode::RefreshOnly } else { options.mode };
        Some(Plan {
            config,
            options: PlanOptions { mode, ..options.clone() },
            given_variables: Variables::new(),
            variables,
            prior_state,
            changes,
            drift,
            outputs,
            checks,
            known_values: walk.take_known_values(),
            file_reads: crate::file_reads::collect(
                walk,
                &file_readers.call_spans,
                &self.unknown_file_readers.lock().call_spans,
            ),
            relevant: std::mem::take(&mut *relevant).into_attributes(),
            schemas,
            timestamp,
            errored: false,
            traces: self.all_traces(),
            guard: GuardReport {
                refusals,
                forgotten: dropped_entries.into_addrs(),
                superseded_commit,
                unrecorded,
                sources,
                ..GuardReport::default()
            },
        })
    }
}

fn warn_of_forgetting(changes: &[Change]) -> Option<Diagnostic> {
    let forgets = |it: &&Change| matches!(it.action, Action::Forget | Action::ForgetThenCreate);
    let list: String =
        changes.iter().filter(forgets).map(|it| format!("\n  {}", it.addr)).collect();
    let detail = format!("These go on existing, and only an import tracks them again:{list}");
    (!list.is_empty()).then(|| Diagnostic::warning("Some objects will leave the state", detail))
}

/// Writes what was found of one object into the prior state.
fn enter(state: &mut State, finding: Finding, sources: Option<&Str>) {
    let Finding {
        addr,
        deposed,
        provider,
        provider_key,
        mut object,
        advance,
        vanished,
        is_found,
        ..
    } = finding;
    if let (Some(object), Some(mut record)) = (&mut object, advance) {
        if record.sources.as_ref() != sources {
            Arc::make_mut(&mut record).sources = sources.cloned();
        }
        object.record = Some(record);
    }
    let mut instance = state.instance(&addr).cloned().unwrap_or_default();
    // An object that is as it was stays shared, which saves memory and makes comparing quick.
    let shared = |old: Option<Arc<_>>| {
        object.map(|new| old.filter(|old| **old == new).unwrap_or_else(|| Arc::new(new)))
    };
    match deposed {
        Some(key) => {
            let object = shared(instance.deposed.remove(&key));
            instance.deposed.extend(object.map(|object| (key, object)));
        }
        None => {
            let was_empty = instance.current.is_none();
            instance.current = shared(instance.current.take());
            if instance.current.is_none() {
                state.record.vanished.extend(vanished.map(|vanished| (addr.clone(), *vanished)));
            } else if was_empty || vanished.is_some() {
                state.record.vanished.remove(&addr);
                // An import settles an interrupted create. The return of an older object does not.
                if !is_found {
                    state.record.unfinished_creates.remove(&addr);
                }
            }
        }
    }
    instance.provider_key = provider_key;
    state.set_instance(addr, provider, instance);
}
