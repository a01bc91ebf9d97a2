//! `firma state show`

use clap::Args;
use firma_model::InstanceAddr;
use firma_report::{json, text};
use firma_state::State;
use firma_syntax::Diagnostic;

use crate::commands::{DONE, Outcome, refuse};
use crate::context::Context;
use crate::flags::StateInput;

/// Show the attributes of one object
#[derive(Args)]
pub struct Show {
    /// A resource instance, such as 'aws_instance.web[0]'
    address: InstanceAddr,
    #[command(flatten)]
    state: StateInput,
}

impl Show {
    pub fn run(self, context: &Context) -> Outcome {
        let (ui, address) = (&context.ui, &self.address);
        let project = context.project_of_any_version()?;
        let mut whole = project.existing_state(&self.state.access())?;
        if let Some(vanished) = whole.record.vanished.remove(address) {
            whole.insert_vanished_object(address, &vanished);
            let detail = "These are its last known attributes, without the sensitive ones.";
            ui.diagnostics(&[Diagnostic::warning(format!("{address} has vanished"), detail)]);
        }
        whole.find_redacted_paths();
        let Some((resource, instance)) =
            whole.resources.get(&address.resource).zip(whole.instance(address))
        else {
            let hint = whole.format_suggestion(&address.to_string());
            let detail = format!(
                "The state has no {address}.{hint} \"firma state list\" shows what it has."
            );
            return refuse("No such resource instance", detail);
        };
        // With the rest left out, only this object's provider is asked for a schema.
        let mut state = State::default();
        state.set_instance(address.clone(), resource.provider.clone(), instance.clone());
        let schemas = project.schemas_of(&state)?;
        ui.document(
            |out| text::objects(out, &state, &schemas, ui.look),
            |out| json::state(out, &state, &schemas),
        )?;
        DONE
    }
}
