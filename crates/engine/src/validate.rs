//! Checks a configuration for what is wrong whatever its variables and its state may be.

use firma_config::{Config, is_deprecated_output};
use firma_state::State;
use firma_syntax::Diagnostics;

use crate::graph::{Graph, NodeId};
use crate::instance::complaints::Origin;
use crate::instance::{self, Seat};
use crate::schedule::{Job, Progress};
use crate::walk::{Attempt, Phase, Variables, Walk, tidy};
use crate::{Runtime, moves};

pub fn validate(config: &Config, runtime: &Runtime) -> Diagnostics {
    let mut diagnostics = moves::check_removed(config);
    if let Some(graph) = Graph::build(config, &State::default(), runtime, &mut diagnostics) {
        diagnostics.extend(validate_graph(&graph, runtime));
    }
    tidy(diagnostics.into_iter().filter(|it| !is_deprecated_output(it)).collect())
}

pub(crate) fn validate_graph(graph: &Graph, runtime: &Runtime) -> Diagnostics {
    let variables = Variables::new();
    let walk = Walk::new(graph, runtime, Phase::Validate, &variables, None);
    walk.run(&graph.readers, &Validator(&walk));
    walk.finish()
}

struct Validator<'w>(&'w Walk<'w>);

impl Job for Validator<'_> {
    fn start(&self, node: NodeId) -> Progress {
        let walk = self.0;
        if walk.graph.resource(node).is_none() {
            return walk.evaluate(node).into();
        }
        let seats = walk.expand_resource(node);
        // What reads a faulty resource sees only unknowns, so it can be checked all the same.
        walk.settle(
            seats.and_then(|seats| seats.into_iter().try_for_each(|seat| self.resource(seat))),
        );
        Progress::Done
    }
}

impl Validator<'_> {
    fn resource(&self, seat: Seat) -> Attempt<()> {
        let walk = self.0;
        let Some(declared) = walk.graph.declared(seat.node) else { return Ok(()) };
        let (name, context) = (&declared.block.name, seat.context(walk));
        let value = instance::unknown(declared);
        seat.publish(walk, value.clone().into());

        let config = instance::configure(declared, context)?.value;
        let provider =
            walk.runtime.providers.get_any_provider(&declared.block.provider.config.source)?;
        let complaints =
            provider.validate_resource(name.mode, &name.type_name, &config.unmarked_deep());
        let secrets = declared.schema.block.mark_sensitive(&config);
        let origin = Origin {
            about: None,
            span: Some(&declared.block.span),
            body: Some(&declared.body),
            secrets: Some(&secrets),
        };
        walk.heed(origin, complaints)?;

        for bound in &declared.provisioners {
            let context = context.with_self(&value);
            let config = bound.body.evaluate(&context)?.value;
            bound
                .connection
                .as_ref()
                .map(|connection| connection.evaluate(&context))
                .transpose()?;
            let provisioner = walk.runtime.provisioners.get(&bound.block.kind);
            let complaints = provisioner.map_or_default(|it| it.validate(&config.unmarked_deep()));
            let origin = Origin {
                about: None,
                span: Some(&bound.block.span),
                body: Some(&bound.body),
                secrets: Some(&config),
            };
            walk.heed(origin, complaints)?;
        }
        seat.check_preconditions(walk)?;
        seat.conclude(walk, value.into())
    }
}
