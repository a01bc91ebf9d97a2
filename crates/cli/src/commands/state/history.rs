//! `firma state history`

use firma_project::Snapshot;

use crate::commands::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateInput;

pub fn run(context: &Context, state: &StateInput) -> Outcome {
    let project = context.project_of_any_version()?;
    let snapshots = project.snapshots(&state.access())?;
    if snapshots.is_empty() {
        context.ui.say("No snapshot of this state has been kept on this machine.");
        if !project.keeps_history()? {
            context.ui.say("To keep them, set remote_state_history = true in firma.hcl.");
        }
        return DONE;
    }
    let row = |Snapshot { summary, kept, .. }: &Snapshot| {
        format!("{:>6}  {kept:.0}  {:>9}", summary.serial, summary.instances)
    };
    let heading = "SERIAL  KEPT                  INSTANCES".to_owned();
    context.ui.list([heading].into_iter().chain(snapshots.iter().map(row)))?;
    DONE
}
