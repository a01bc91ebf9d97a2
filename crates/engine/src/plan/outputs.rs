//! What becomes of the root module's outputs.

use std::collections::BTreeMap;

use firma_model::{Action, OutputChange};
use firma_planfile::PlanMode;
use firma_value::{Marks, Str, Type, Value};

use super::Planner;
use crate::compare;
use crate::graph::{ROOT, Role};
use crate::walk::At;

impl Planner<'_> {
    pub(super) fn output_changes(&self) -> BTreeMap<Str, OutputChange> {
        let root = &self.walk.graph.modules[ROOT];
        let null = || Value::null(Type::Dynamic);
        let change = |name: &Str| {
            let stored = self.state.outputs.get(name);
            let (before, before_sensitive) =
                stored.map_or((null(), false), |it| (it.redacted_value(), it.sensitive));
            let node = root.outputs.get(name).copied();
            if node
                .map_or(self.options.is_partial(), |node| self.selection.role(node) == Role::Skip)
            {
                return None;
            }
            let Some(node) = node.filter(|_| self.options.mode != PlanMode::Destroy) else {
                let deletion = OutputChange {
                    action: Action::Delete,
                    before,
                    after: null(),
                    before_sensitive,
                    after_sensitive: before_sensitive,
                };
                return stored.map(|_| deletion);
            };
            let after = compare::keep_equivalents(
                &self.walk.named(node, At::ROOT)?.without_marks(Marks::SENSITIVE_OR_EPHEMERAL),
                &before,
            );
            let after_sensitive = root.config.module.outputs.get(name)?.sensitive;
            let action = match stored {
                _ if before.is_null() && after.is_null() => Action::NoOp,
                None => Action::Create,
                Some(_)
                    if compare::same(&after, &before) && before_sensitive == after_sensitive =>
                {
                    Action::NoOp
                }
                Some(_) => Action::Update,
            };
            Some(OutputChange { action, before, after, before_sensitive, after_sensitive })
        };
        let names = root
            .outputs
            .keys()
            .chain(self.state.outputs.keys().filter(|name| !root.outputs.contains_key(*name)));
        let is_known =
            |it: &OutputChange| it.action != Action::Delete && it.after.is_wholly_known();
        let changes = names.filter_map(|name| Some((name.clone(), change(name)?)));
        changes.filter(|(_, change)| !self.options.keep_only_refresh || is_known(change)).collect()
    }
}
