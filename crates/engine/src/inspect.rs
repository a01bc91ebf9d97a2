//! Looks at a configuration and its state without planning.

use firma_config::Config;
use firma_eval::Scope;
use firma_state::State;
use firma_syntax::Diagnostics;

use crate::Runtime;
use crate::graph::{Graph, Selection};
use crate::walk::{At, Context, Phase, Variables, Walk, tidy};

/// Calls `work` with the root module's scope, in which resources are as the state has them.
/// It is called even if some values could not be evaluated: those are unknown.
pub fn inspect(
    config: &Config,
    state: &State,
    variables: &Variables,
    runtime: &Runtime,
    work: impl FnOnce(&dyn Scope),
) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    if let Some(graph) = Graph::build(config, state, runtime, &mut diagnostics) {
        let mut walk = Walk::new(&graph, runtime, Phase::Survey, variables, None);
        walk.host.pure_only = false;
        walk.recall_all(&Selection::recalling(&graph, 0..graph.nodes.len()), state);
        work(&Context::of(&walk, At::ROOT));
        diagnostics.extend(walk.finish());
    }
    tidy(diagnostics)
}
