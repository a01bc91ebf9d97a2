//! The flags of commands that plan.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firma_model::{AddressPattern, Adoption, AllowRule, Converge, GuardMode, InstanceAddr, Target};
use firma_planfile::{PlanMode, PlanOptions};
use firma_project::{Backup, GuardFlags, PARALLELISM, PlanRequest, read_excludes, read_targets};
use firma_syntax::{Diagnostic, Diagnostics};

use super::StateFiles;

/// What to plan. A saved plan has all of this settled.
#[derive(Args)]
pub struct Planning {
    /// Plan to destroy every object
    #[arg(long)]
    pub destroy: bool,
    /// Plan only to bring the state up to date with the real objects
    #[arg(long)]
    refresh_only: bool,
    /// Trust the state, and do not read the real objects first
    #[arg(long, default_value_t = true)]
    refresh: bool,
    /// Replace this instance, though nothing requires it
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<InstanceAddr>,
    /// Plan only this module, resource or instance, and what it depends on
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Target>,
    /// As -target, with one address on each line of a file
    #[arg(long, value_name = "FILE")]
    target_file: Vec<PathBuf>,
    /// Leave out this module, resource or instance, and what depends on it
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Target>,
    /// As -exclude, with one address on each line of a file
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
}

impl Planning {
    /// Whether each flag that was given only repeats how a saved plan was made, as pipelines do.
    /// `-refresh=false` agrees with any plan: as in OpenTofu, its apply has no refresh to leave out.
    pub fn agrees_with(self, saved: &PlanOptions) -> Result<bool, Diagnostics> {
        let given = self.options(PlanMode::Normal)?;
        Ok((given.mode == PlanMode::Normal || given.mode == saved.mode)
            && (given.targets.is_empty() || given.targets == saved.targets)
            && (given.excludes.is_empty() || given.excludes == saved.excludes)
            && (given.replace.is_empty() || given.replace == saved.replace))
    }

    /// `mode` is the command's own.
    fn options(self, mode: PlanMode) -> Result<PlanOptions, Diagnostics> {
        let destroy = self.destroy || mode == PlanMode::Destroy;
        let refresh_only = self.refresh_only;
        let gives_targets = !self.target.is_empty() || !self.target_file.is_empty();
        let gives_excludes = !self.exclude.is_empty() || !self.exclude_file.is_empty();
        let targets = [self.target, read_targets(&self.target_file)?].concat();
        let excludes = [self.exclude, read_excludes(&self.exclude_file)?].concat();
        let conflicts = [
            (destroy && refresh_only, "A plan cannot both destroy and only refresh."),
            (
                refresh_only && !self.refresh,
                "With -refresh=false, a plan that only refreshes has nothing to do.",
            ),
            (
                (destroy || refresh_only) && !self.replace.is_empty(),
                "-replace works only in a normal plan.",
            ),
            (
                self.replace.iter().any(|addr| addr.mode() != firma_model::Mode::Managed),
                "-replace takes managed resources only. Nothing else has an object to replace.",
            ),
            (gives_targets && gives_excludes, "Give either targets or excludes, not both."),
        ];
        if let Some((_, detail)) = conflicts.into_iter().find(|(holds, _)| *holds) {
            return Err(Diagnostic::error("Invalid planning options", detail).into());
        }
        let mode = match (destroy, refresh_only) {
            (true, _) => PlanMode::Destroy,
            (_, true) => PlanMode::RefreshOnly,
            _ => PlanMode::Normal,
        };
        let (skip_refresh, replace) = (!self.refresh, self.replace);
        Ok(PlanOptions { mode, skip_refresh, targets, excludes, replace, ..PlanOptions::default() })
    }
}

#[derive(Args)]
pub struct Guard {
    /// Consent of one kind: recreate, drift, provider, unproven, protected, renamed, forget, context or all
    #[arg(long, value_name = "KIND[:ADDRESS]")]
    allow: Vec<AllowRule>,
    /// Keep this object, or stop before the first change
    #[arg(long, value_name = "ADDRESS")]
    keep: Vec<AddressPattern>,
    /// Track the object with this id in the place of one that vanished
    #[arg(long, value_name = "ADDRESS=ID")]
    adopt: Vec<Adoption>,
    /// Move the objects that would be destroyed only to be created at another address
    #[arg(long)]
    auto_move: bool,
    /// "enforce", or "warn" to turn each refusal into a warning
    #[arg(long = "guard", value_name = "MODE")]
    mode: Option<GuardMode>,
    /// What a difference that is left after an apply gives: "warn", "error" or "off"
    #[arg(long, value_name = "MODE")]
    converge: Option<Converge>,
}

impl From<Guard> for GuardFlags {
    fn from(Guard { allow, keep, adopt, auto_move, mode, converge }: Guard) -> Self {
        Self { guard: mode, converge, allow, keep, adopt, auto_move }
    }
}

/// All that the commands that plan share.
#[derive(Args)]
pub struct Operation {
    #[command(flatten)]
    pub planning: Planning,
    #[command(flatten)]
    pub guard: Guard,
    #[command(flatten)]
    pub state: StateFiles,
    /// How many objects are worked on at once
    #[arg(long, value_name = "N", default_value_t = PARALLELISM, value_parser = parse_parallelism)]
    pub parallelism: NonZeroUsize,
}

impl Operation {
    /// Whether no flag was given that changes what is planned.
    pub fn is_plain(&self) -> bool {
        let Self { planning: it, guard, .. } = self;
        let parts =
            [it.target.len(), it.target_file.len(), it.exclude.len(), it.exclude_file.len()];
        let objects =
            [it.replace.len(), guard.keep.len(), guard.adopt.len(), guard.auto_move.into()];
        !it.destroy && !it.refresh_only && it.refresh && parts == [0; 4] && objects == [0; 4]
    }

    /// `mode` is the command's own.
    pub fn request(self, mode: PlanMode) -> Result<PlanRequest, Diagnostics> {
        let options = self.planning.options(mode)?;
        Ok(PlanRequest {
            options,
            guard: self.guard.into(),
            generate_config_out: None,
            access: self.state.access(Backup::Beside),
            parallelism: self.parallelism,
        })
    }
}

/// As in OpenTofu, 0 stands for the default.
pub fn parse_parallelism(text: &str) -> Result<NonZeroUsize, std::num::ParseIntError> {
    Ok(NonZeroUsize::new(text.parse()?).unwrap_or(PARALLELISM))
}
