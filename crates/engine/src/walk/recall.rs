//! Gives resources the values that a state holds, for whatever reads them without acting on them.

use firma_model::Mode;
use firma_state::{Object, State};
use firma_value::{Marks, Type, Value};

use super::{Attempt, Walk};
use crate::graph::{Declared, NodeId, Role, Selection};
use crate::instance::{self, Instance, Seat, stored};
use crate::schedule::{Job, Progress};

impl Walk<'_> {
    /// Evaluates what is selected, where `publish` gives each resource instance its value.
    /// Returns which nodes succeeded.
    pub fn evaluate_selection(
        &self,
        selection: &Selection,
        publish: &(dyn Fn(Seat) -> Attempt<()> + Sync),
    ) -> Vec<bool> {
        self.run(&self.graph.readers, &Publishing { walk: self, selection, publish })
    }

    /// Evaluates what is selected, with every resource as the state has it.
    pub fn recall_all(&self, selection: &Selection, state: &State) {
        self.evaluate_selection(selection, &|seat| self.recall(seat, state));
    }

    /// Evaluates what a resource needs, and says whether that went well. What its provider is
    /// configured from is read afresh, since it may be a token that has run out.
    pub fn observe(&self, node: NodeId, state: &State) -> bool {
        let selection = &Selection::recalling(self.graph, [node]);
        let providers = self.graph.needs.successors(node).iter().copied();
        let providers =
            providers.filter(|&it| self.graph.providers.values().any(|&provider| provider == it));
        let fresh = &self.graph.needs.reach(providers);
        self.evaluate_selection(selection, &|seat| match fresh[seat.node] {
            true => self.read_afresh(seat, state),
            false => self.recall(seat, state),
        })[node]
    }

    pub fn recall_resource(&self, node: NodeId, state: &State) -> Attempt<()> {
        self.expand_resource(node)?.into_iter().try_for_each(|seat| self.recall(seat, state))
    }

    pub fn recall(&self, seat: Seat, state: &State) -> Attempt<()> {
        seat.publish(self, self.stored_value(seat, state)?.into());
        Ok(())
    }

    /// An instance that the state lacks is unknown, and so is its type.
    pub fn stored_value(&self, seat: Seat, state: &State) -> Attempt<Value> {
        let declared =
            self.graph.declared(seat.node).ok_or_else(firma_syntax::Diagnostics::default)?;
        let object =
            state.instance(&seat.addr(self)).and_then(|instance| instance.current.as_ref());
        let value = object.map(|object| self.decode(declared, object)).transpose()?.flatten();
        Ok(value.unwrap_or_else(|| {
            Value::unknown(Type::Dynamic).marked(instance::unknown(declared).marks())
        }))
    }

    fn decode(&self, declared: &Declared, object: &Object) -> Attempt<Option<Value>> {
        let name = &declared.block.name;
        let mut value = stored::decode(&declared.schema, object);
        if value.is_none() && name.mode == Mode::Managed {
            let provider =
                self.runtime.providers.get_any_provider(&declared.block.provider.config.source)?;
            value = provider
                .upgrade_state(&name.type_name, object.schema_version, &object.attributes)
                .value;
        }
        let value = value.map(|value| value.marked_at(&object.redacted, Marks::REDACTED));
        Ok(value.map(|value| stored::marked(&declared.schema.block, &value, &object.sensitive)))
    }

    fn read_afresh(&self, seat: Seat, state: &State) -> Attempt<()> {
        match self.graph.resource_name(seat.node).mode {
            Mode::Managed => self.recall(seat, state),
            Mode::Ephemeral => self.open_ephemeral(seat, false),
            Mode::Data => {
                let instance = Instance::at(self, seat)?;
                let config = instance.configure()?.value;
                let read =
                    if config.is_wholly_known() { instance.read_data(&config)? } else { None };
                read.into_iter().for_each(|value| seat.publish(self, value.into()));
                self.recall(seat, state)
            }
        }
    }
}

struct Publishing<'w> {
    walk: &'w Walk<'w>,
    selection: &'w Selection<'w>,
    publish: &'w (dyn Fn(Seat) -> Attempt<()> + Sync),
}

impl Job for Publishing<'_> {
    fn start(&self, node: usize) -> Progress {
        let walk = self.walk;
        let publish_all = |seats: Vec<Seat>| seats.into_iter().try_for_each(self.publish);
        Progress::from(match (self.selection.role(node), walk.graph.resource(node)) {
            (Role::Skip, _) => true,
            (_, None) => walk.evaluate(node),
            (_, Some(_)) => walk.settle(walk.expand_resource(node).and_then(publish_all)),
        })
    }
}
