//! `firma state pull`

use std::io::Write;

use crate::commands::{DONE, Outcome};
use crate::context::Context;

pub fn run(context: &Context) -> Outcome {
    let mut project = context.project()?;
    project.check_versions()?;
    let loaded = project.read_state(&Default::default())?;
    if loaded.exists {
        let bytes = firma_state::encode(&loaded.state)?;
        let write = |out: &mut dyn Write| out.write_all(&bytes);
        context.ui.document(write, write)?;
    }
    DONE
}
