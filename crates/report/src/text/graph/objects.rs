//! The graphs whose nodes are single objects.

use std::collections::HashMap;

use firma_model::ApplyStep;
use firma_state::State;

use super::Graph;

impl Graph {
    /// The steps of an apply, in the order that it keeps.
    pub fn of_steps(steps: &[ApplyStep]) -> Self {
        let mut graph = Self::default();
        for step in steps {
            if let Some(resource) = &step.resource {
                graph.looks.insert(step.name.clone(), (resource.to_string(), "box"));
            }
            let earlier = step.dependencies.iter().filter_map(|&index| steps.get(index));
            graph.edges.extend(earlier.map(|earlier| (step.name.clone(), earlier.name.clone())));
        }
        graph
    }

    /// The destruction of all that a state holds: an object waits for those that depend on it.
    pub fn of_destruction(state: &State) -> Self {
        let mut graph = Self::default();
        let (mut by_resource, mut objects) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (addr, _, instance) in state.instances() {
            for (deposed, object) in instance.objects() {
                let name = ApplyStep::format_removal_name("destroy", &addr, deposed);
                graph.looks.insert(name.clone(), (addr.resource.to_string(), "box"));
                by_resource.entry(addr.resource.config()).or_default().push(name.clone());
                objects.push((name, object));
            }
        }
        for (name, object) in objects {
            for resource in object.dependencies.iter() {
                let Some(needed) = by_resource.get_mut(resource) else { continue };
                // Several objects wait behind one node, so that N on M costs N + M arrows.
                if needed.len() > 1 {
                    let barrier = format!("{resource} (dependents gone)");
                    graph.edges.extend(needed.drain(..).map(|it| (it, barrier.clone())));
                    needed.push(barrier);
                }
                graph.edges.extend(needed.iter().map(|needed| (needed.clone(), name.clone())));
            }
        }
        graph
    }
}
