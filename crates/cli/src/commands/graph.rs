//! `firma graph`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use firma_project::{Operator, StateAccess};
use firma_report::text;
use firma_syntax::Diagnostic;

use super::{DONE, Outcome};
use crate::context::Context;

/// Show what depends on what, in Graphviz's DOT language
#[derive(Args)]
pub struct Graph {
    /// Draw this saved plan
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// What to draw: plan, plan-refresh-only, plan-destroy, or with -plan the default, apply
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
    /// Colour the arrows that form a cycle
    #[arg(long)]
    draw_cycles: bool,
    /// Has no effect, as it has none in OpenTofu.
    #[arg(long = "module-depth", hide = true)]
    _module_depth: Option<i64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Plan,
    PlanRefreshOnly,
    PlanDestroy,
    Apply,
}

impl Graph {
    pub fn run(self, context: &Context) -> Outcome {
        let mut project = context.project_of_any_version()?;
        let saved = self.plan.map(|path| project.read_plan(&path)).transpose()?.map(|it| it.0);
        let graph = match (self.kind, saved) {
            (None | Some(Kind::Apply), Some(plan)) => text::Graph::of_steps(&project.steps(&plan)?),
            (Some(Kind::PlanDestroy), Some(plan)) => text::Graph::of_destruction(&plan.prior_state),
            (_, Some(plan)) => text::Graph::of_config(&plan.config, &plan.prior_state),
            (Some(Kind::Apply), None) => {
                let detail = "An apply has steps only once it is planned. Give -plan=FILE.";
                context.ui.warn(&[Diagnostic::warning("The graph is empty", detail)]);
                text::Graph::default()
            }
            (kind, None) => {
                let state = project.read_state(&StateAccess::default())?.state;
                match kind {
                    Some(Kind::PlanDestroy) => text::Graph::of_destruction(&state),
                    _ => text::Graph::of_config(&*project.config()?, &state),
                }
            }
        };
        context.ui.print(|out| graph.write(out, self.draw_cycles))?;
        DONE
    }
}
