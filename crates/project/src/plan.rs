//! Makes a plan.

use std::collections::BTreeSet;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use firma_model::InstanceAddr;
use firma_planfile::{Origin, Plan, PlanMode, PlanOptions};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::Marks;

use crate::files::cannot;
use crate::open_store::OpenStore;
use crate::session::Session;
use crate::{GuardFlags, Project, StateAccess};

/// What to plan, and how.
pub struct PlanRequest {
    /// Its policy comes from `guard`.
    pub options: PlanOptions,
    pub guard: GuardFlags,
    /// A new file for the resource blocks that imports lack.
    pub generate_config_out: Option<PathBuf>,
    pub access: StateAccess,
    pub parallelism: NonZeroUsize,
}

/// A plan whose state is still locked, and whose providers are still up.
pub struct Planned<'a> {
    /// Never freed: the process ends soon after, and freeing a large plan takes time.
    pub plan: ManuallyDrop<Plan>,
    /// Warnings, and errors if the plan is only as far as planning came.
    pub diagnostics: Diagnostics,
    pub(crate) origin: Origin,
    pub(crate) parallelism: NonZeroUsize,
    pub(crate) store: OpenStore<'a>,
    /// The instances that only an `errored.tfstate` has.
    pub(crate) unpushed_creates: BTreeSet<InstanceAddr>,
    pub(crate) project: Project<'a>,
}

impl<'a> Project<'a> {
    /// Locks the state and plans. Others who want the lock are told `operation`.
    pub fn plan(
        mut self,
        operation: &str,
        request: PlanRequest,
    ) -> Result<Planned<'a>, Diagnostics> {
        let PlanRequest { mut options, guard, generate_config_out, access, parallelism } = request;
        if self.is_empty() && options.mode != PlanMode::Destroy && !options.keep_only_refresh {
            let detail = "With no .tf file here, a plan would destroy everything. If that is meant, use -destroy.";
            return Err(Diagnostic::error("No configuration files", detail).into());
        }
        if generate_config_out.is_some() && options.mode != PlanMode::Normal {
            let detail = "-generate-config-out works only in a normal plan.";
            return Err(Diagnostic::error("Invalid planning options", detail).into());
        }
        if let Some(path) = generate_config_out.as_ref().filter(|path| path.exists()) {
            let detail =
                "-generate-config-out only writes a new file. Name another, or remove this one.";
            return Err(
                Diagnostic::error(format!("{} exists already", path.display()), detail).into()
            );
        }
        let allow_flags = guard.allow.clone();
        options.policy = guard.policy()?;
        options.generate_config = generate_config_out.is_some();
        self.ask_for_missing()?;
        let Session { settings, store, loaded, config, variables, warnings: mut diagnostics } =
            self.session(operation, &access, false)?;
        let unpushed_creates = self.find_unpushed_creates(&loaded);
        let origin = self.origin(&settings, loaded.fingerprint.clone())?;
        let state = self.resolve_missing_state(&*store, loaded)?;
        options.state_path = access.files.state.map(|path| path.to_string_lossy().into_owned());
        if options.mode == PlanMode::Normal && !options.keep_only_refresh {
            options.context = self.collect_run_context(&config, &state.record);
        }

        let (plan, found) = self.with_runtime(parallelism, |runtime| {
            firma_engine::plan(config, state, variables, options, runtime)
        });
        self.launch.end_phase("plan");
        diagnostics.extend(found);
        let Some(mut plan) = plan else { return Err(diagnostics) };
        if let Some(path) = generate_config_out {
            diagnostics.collect_result(write_generated(&plan, &path));
        }
        plan.errored |= diagnostics.has_errors();
        diagnostics.extend(firma_engine::check_allow_flags(&plan, &allow_flags));
        for (name, given) in self.inputs.values(&plan.config.module).0 {
            let lasting =
                plan.variables.get(&name).filter(|it| !it.marks().contains(Marks::EPHEMERAL));
            if let Some(prepared) = lasting.filter(|it| it.unmarked_deep() != given.value) {
                plan.given_variables.insert(name, given.value.marked(prepared.marks()));
            }
        }
        Ok(self.planned(plan, diagnostics, origin, parallelism, store, unpushed_creates))
    }

    pub(crate) fn planned(
        self,
        plan: Plan,
        diagnostics: Diagnostics,
        origin: Origin,
        parallelism: NonZeroUsize,
        store: OpenStore<'a>,
        unpushed_creates: BTreeSet<InstanceAddr>,
    ) -> Planned<'a> {
        let plan = ManuallyDrop::new(plan);
        Planned { plan, diagnostics, origin, parallelism, store, unpushed_creates, project: self }
    }
}

fn write_generated(plan: &Plan, path: &Path) -> Result<(), Diagnostic> {
    let imports = plan.changes.iter().filter_map(|change| change.importing.as_ref());
    let blocks: Vec<_> = imports
        .filter_map(|import| import.generated_config.as_deref())
        .map(str::trim_end)
        .collect();
    if blocks.is_empty() {
        return Ok(());
    }
    let text = format!(
        "# Written by firma from the imported objects. Review it before you apply.\n\n{}\n",
        blocks.join("\n\n")
    );
    let written =
        std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| cannot("write", path, &error))
}

impl Planned<'_> {
    /// The workspace whose state it changes.
    pub fn workspace(&self) -> &str {
        &self.origin.workspace
    }
}
