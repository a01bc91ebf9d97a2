//! Saves a plan, and takes it up again.

use std::num::NonZeroUsize;
use std::path::Path;

use firma_backend::Settings;
use firma_config::Variable;
use firma_planfile::{Origin, Plan};
use firma_state::State;
use firma_syntax::{Diagnostic, Diagnostics};

use crate::project::collect_inputs;
use crate::{GuardFlags, Planned, Project, StateAccess, read_bytes};

/// What a file that is given to `show` may hold.
pub enum Stored {
    Plan(Box<Plan>),
    State(Box<State>),
}

impl Planned<'_> {
    /// Writes the plan to a file that only its user can read.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostics> {
        let bytes = firma_planfile::encode(&self.plan, &self.origin)?;
        Ok(firma_backend::write_private(path, &self.project.encryption()?.plan().seal(bytes)?)?)
    }
}

impl<'a> Project<'a> {
    /// What a plan that is made now rests on.
    pub(crate) fn origin(
        &self,
        settings: &Settings,
        state_fingerprint: String,
    ) -> Result<Origin, Diagnostic> {
        let backend = serde_json::to_value(settings).map_err(unusable_backend)?;
        let (workspace, providers) = (self.workspace.clone(), self.providers.versions());
        let given = self.inputs.values(&self.root).0;
        let ephemeral =
            self.root.variables.values().filter(|it| it.ephemeral && given.contains_key(&it.name));
        let ephemeral = ephemeral.map(|variable| variable.name.to_string()).collect();
        Ok(Origin { workspace, state_fingerprint, backend, providers, ephemeral })
    }

    /// Reads a saved plan.
    pub fn read_plan(&self, path: &Path) -> Result<(Plan, Origin), Diagnostics> {
        let name = path.to_string_lossy();
        firma_planfile::decode(&name, &self.encryption()?.plan().open(&name, read_bytes(path)?)?)
    }

    /// Reads a file that is a saved plan or a state.
    pub fn read_file(&self, path: &Path) -> Result<Stored, Diagnostics> {
        let (name, bytes) = (path.to_string_lossy(), read_bytes(path)?);
        match self.encryption()?.plan().open(&name, bytes.clone()) {
            Ok(clear) if firma_planfile::is_plan(&clear) => {
                Ok(Stored::Plan(Box::new(firma_planfile::decode(&name, &clear)?.0)))
            }
            _ => Ok(Stored::State(Box::new(self.decode_state(path, bytes)?))),
        }
    }

    /// Takes up a saved plan to apply it, if nothing that it rests on has changed.
    pub fn resume(
        mut self,
        path: &Path,
        guard: GuardFlags,
        access: &StateAccess,
        parallelism: NonZeroUsize,
    ) -> Result<Planned<'a>, Diagnostics> {
        let (mut plan, origin) = self.read_plan(path)?;
        if plan.errored {
            let detail =
                "Planning failed, so this plan is incomplete. Mend the errors, and plan again.";
            return Err(
                Diagnostic::error(format!("Cannot apply {}", path.display()), detail).into()
            );
        }
        let mut diagnostics = firma_engine::check_allow_flags(&plan, &guard.allow);
        guard.amend(&mut plan.options.policy)?;
        diagnostics.extend(self.complete_variables(&mut plan, &origin)?);
        self.start_providers(&plan.config)?;

        let settings: Settings =
            serde_json::from_value(origin.backend.clone()).map_err(unusable_backend)?;
        let mut store = self.store(&settings, "OperationTypeApply", access)?;
        let loaded = self.load(&mut *store)?;
        self.start_providers_of(&loaded.state)?;
        let unpushed_creates = self.find_unpushed_creates(&loaded);
        origin.check(&self.origin(&settings, loaded.fingerprint)?)?;
        Ok(self.planned(plan, diagnostics, origin, parallelism, store, unpushed_creates))
    }

    /// Adds the ephemeral variables, which are never saved, and refuses a flag that contradicts the others.
    fn complete_variables(
        &mut self,
        plan: &mut Plan,
        origin: &Origin,
    ) -> Result<Diagnostics, Diagnostics> {
        let module = &plan.config.module;
        // One that was set for the plan has to be set again, and never falls back to its default.
        let is_owed = |variable: &Variable| origin.ephemeral.contains(&*variable.name);
        let given = self.inputs.values(module).0;
        self.ask_for(
            module
                .variables
                .values()
                .filter(|it| is_owed(it) && !given.contains_key(&it.name))
                .cloned(),
        )?;
        let (mut given, mut found) = self.inputs.values(module);
        // A flag at planning may well have overridden these, so they contradict nothing.
        let standing = collect_inputs(&[])?.values(module).0;
        for (name, variable) in &module.variables {
            let (value, span) = given.remove(name).map(|it| (it.value, it.span)).unzip();
            let by_flag = value.as_ref() != standing.get(name).map(|it| &it.value);
            if !variable.ephemeral && !by_flag {
                continue;
            }
            if value.is_none() && is_owed(variable) {
                let detail = "It was set for the plan, and is ephemeral, so the plan does not hold it. Set it again.";
                found.push(
                    Diagnostic::error(format!("No value for var.{name}"), detail)
                        .at(&variable.span),
                );
                continue;
            }
            match found.collect_result(variable.prepare(value, span.flatten().as_ref())) {
                Some(value) if variable.ephemeral => {
                    drop(plan.variables.insert(name.clone(), value))
                }
                Some(value) if plan.variables.get(name) != Some(&value) => {
                    found.push(mismatch(variable))
                }
                _ => {}
            }
        }
        if found.has_errors() { Err(found) } else { Ok(found) }
    }
}

fn mismatch(variable: &Variable) -> Diagnostic {
    let summary = format!("The saved plan has another value for var.{}", variable.name);
    Diagnostic::error(
        summary,
        "A plan is applied as it was made. Leave the value out, or plan again with it.",
    )
}

fn unusable_backend(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error("Invalid backend settings in a plan", format!("{error}. Plan again."))
}
