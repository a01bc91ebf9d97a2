//! One step in the work on an object, and the line that tells of it.

use std::fmt;
use std::time::Duration;

use anstyle::Style;
use firma_model::{Action, DeposedKey, DisplayId, InstanceAddr, OperationKind};

use crate::look::RED;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Started,
    Running,
    Finished,
    Failed,
}

#[derive(Clone, Copy)]
pub(crate) enum Happening<'a> {
    Work {
        work: OperationKind,
        phase: Phase,
        handle: Option<&'a DisplayId>,
        elapsed: Duration,
    },
    /// The provisioner of this name starts.
    Provisioning(&'a str),
    /// It prints a line.
    Output(&'a str, &'a str),
    /// It ends, and whether it failed.
    Provisioned(&'a str, bool),
    Decided(Action),
}

/// It displays as a line of Terraform's log.
pub(crate) struct Moment<'a> {
    pub(crate) addr: &'a InstanceAddr,
    pub(crate) deposed: Option<&'a DeposedKey>,
    pub(crate) happening: Happening<'a>,
}

impl Moment<'_> {
    pub(crate) fn style(&self) -> Style {
        match self.happening {
            Happening::Work { phase: Phase::Failed, .. } => RED,
            _ => Style::new(),
        }
    }

    /// Whether a log for people has a line for it. A live view shows the rest while it lasts.
    pub(crate) fn is_logged(&self, live: bool) -> bool {
        match self.happening {
            Happening::Work { phase: Phase::Failed, .. } => true,
            Happening::Work { phase: Phase::Started | Phase::Running, .. } => !live,
            Happening::Work { work, .. } => work != OperationKind::Refresh,
            Happening::Provisioned(..) => false,
            Happening::Provisioning(_) | Happening::Output(..) | Happening::Decided(_) => true,
        }
    }
}

/// The verb for work that goes on, and the noun for work that has ended.
pub(crate) fn words(work: OperationKind) -> (&'static str, &'static str) {
    match work {
        OperationKind::Refresh => ("Refreshing state", "Refresh"),
        OperationKind::Import => ("Importing", "Import"),
        OperationKind::Read => ("Reading", "Read"),
        OperationKind::Create => ("Creating", "Creation"),
        OperationKind::Update => ("Modifying", "Modifications"),
        OperationKind::Delete => ("Destroying", "Destruction"),
        OperationKind::Forget => ("Forgetting", "Removal from the state"),
        OperationKind::Open => ("Opening", "Open"),
        OperationKind::Renew => ("Renewing", "Renew"),
        OperationKind::Close => ("Closing", "Close"),
    }
}

/// Whole seconds, such as `2m5s`.
pub(super) struct Elapsed(pub(super) Duration);

impl fmt::Display for Elapsed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (0, 0, seconds) => write!(f, "{seconds}s"),
            (0, minutes, seconds) => write!(f, "{minutes}m{seconds}s"),
            (hours, minutes, seconds) => write!(f, "{hours}h{minutes}m{seconds}s"),
        }
    }
}

impl fmt::Display for Moment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.addr.fmt(f)?;
        if let Some(key) = self.deposed {
            write!(f, " {}", key.label())?;
        }
        let (work, phase, handle, elapsed) = match self.happening {
            Happening::Work { work, phase, handle, elapsed } => {
                (work, phase, handle, Elapsed(elapsed))
            }
            Happening::Provisioning(name) => return write!(f, ": Provisioning with '{name}'..."),
            Happening::Output(name, line) => return write!(f, " ({name}): {}", line.trim_end()),
            Happening::Provisioned(name, false) => {
                return write!(f, ": ({name}) Provisioning complete");
            }
            Happening::Provisioned(name, true) => {
                return write!(f, ": ({name}) Provisioning errored");
            }
            Happening::Decided(Action::NoOp) => {
                return f.write_str(": Kept as it is, with no replacement");
            }
            Happening::Decided(Action::Update) => {
                return f.write_str(": An update will do, with no replacement");
            }
            Happening::Decided(_) => return f.write_str(": The replacement is needed"),
        };
        // An id of several lines could pass for lines of the log.
        let id = handle.map(|it| format!("{}={}", it.name, it.value.replace('\n', "\\n")));
        let (verb, noun) = words(work);
        match phase {
            Phase::Started => write!(f, ": {verb}...")?,
            Phase::Finished if work == OperationKind::Refresh => write!(f, ": {noun} complete")?,
            Phase::Finished => write!(f, ": {noun} complete after {elapsed}")?,
            Phase::Failed => write!(f, ": {noun} errored after {elapsed}")?,
            Phase::Running => {
                let id = id.map_or_default(|id| id + ", ");
                return write!(f, ": Still {}... [{id}{elapsed} elapsed]", verb.to_lowercase());
            }
        }
        id.map_or(Ok(()), |id| write!(f, " [{id}]"))
    }
}
