//! What is wrong with a configuration whatever its values are, though `init` can still go ahead.

mod outputs;
mod references;

use std::collections::HashSet;
use std::sync::Arc;

use firma_model::{ConfigResource, ModulePath, Target};
use firma_syntax::{Body, Diagnostic, Diagnostics, Expr, ExprKind, Span, did_you_mean};

use crate::{
    Bound, Condition, Config, ImportKey, ModuleCall, ProviderBinding, ProviderName, Provisioner,
    Removed, Repetition, Resource, Subject, When, references,
};
pub use outputs::is_deprecated_output;
use references::Checker;
pub use references::Place;

impl Config {
    /// Checks the whole tree, except for the bodies that need a schema: see `check_body`.
    pub fn check(&self) -> Diagnostics {
        let all = self.iter().flat_map(|config| {
            let mut checker = Checker::new(config);
            checker.found.extend(config.deferred.iter().cloned());
            checker.module();
            checker.found
        });
        // A folder that is called many times shows the same mistake each time.
        all.collect::<Diagnostics>().deduplicated()
    }

    /// Checks what the body of one of this module's resources or providers refers to.
    pub fn check_body(&self, body: &Bound, place: Place<'_>) -> Diagnostics {
        let mut checker = Checker::new(self);
        let certain = body.certain_traversals();
        certain.iter().for_each(|traversal| checker.traversal(traversal, place));
        let start = |span: &Span| (Arc::as_ptr(span.file()), span.range().start);
        let certain: HashSet<_> = certain.iter().map(|traversal| start(&traversal.span)).collect();
        let counts = |it: &Diagnostic| {
            !it.is_error() || it.span.as_ref().is_some_and(|span| certain.contains(&start(span)))
        };
        for (_, expr) in body.expressions() {
            checker.calls(expr);
            checker.found.extend(outputs::read_by(self, expr).into_iter().filter(counts));
        }
        checker.found
    }

    /// A root module with `configuration_aliases` can be validated as it is, but a plan needs a
    /// block for each alias: an empty configuration might lead to the wrong account.
    pub fn check_aliases(&self) -> Diagnostics {
        let aliases = self.module.required_providers.iter().flat_map(|(name, required)| {
            let name = |alias| ProviderName { name: name.clone(), alias: Some(alias) };
            required.aliases.iter().cloned().map(name).map(move |name| (name, &required.span))
        });
        let absent = aliases.filter(|(name, _)| !self.module.providers.contains_key(name));
        let errors = absent.map(|(name, span)| {
            let detail = "This module expects a caller to pass it. As a root module, it needs a \
                          provider block with that alias.";
            Diagnostic::error(format!("No provider configuration {name}"), detail).at(span)
        });
        errors.collect()
    }
}

impl Checker<'_> {
    fn module(&mut self) {
        let (config, plain) = (self.config, Place::default());
        let module = &config.module;
        module.variables.values().for_each(|it| self.conditions(&it.validations, plain));
        module.locals.values().for_each(|local| self.expr(&local.expr, plain));
        for output in module.outputs.values() {
            self.expr(&output.expr, plain);
            self.depends_on(&output.depends_on, plain);
            self.conditions(&output.preconditions, plain);
            if output.ephemeral && config.path.is_root() {
                let detail = "The outputs of the root module are kept in the state.";
                self.error(&output.span, "A root module's output cannot be ephemeral", detail);
            }
        }
        module.resources.values().for_each(|resource| self.resource(resource));
        module.calls.values().for_each(|call| self.call(call));
        self.exprs(module.providers.values().filter_map(|block| block.for_each.as_ref()), plain);
        for check in module.checks.values() {
            self.conditions(&check.asserts, Place { check: Some(&check.name), ..plain });
        }
        for import in &module.imports {
            let (ImportKey::Id(key) | ImportKey::Identity(key)) = &import.key;
            self.exprs(&import.for_each, plain);
            let place = Place { each: import.for_each.is_some(), ..plain };
            self.exprs(import.to_keys.iter().chain([key]), place);
        }
        module.removed.iter().for_each(|removed| self.removed(removed));
    }

    fn conditions(&mut self, conditions: &[Condition], place: Place<'_>) {
        self.exprs(conditions.iter().flat_map(|it| [&it.condition, &it.error_message]), place);
    }

    fn resource(&mut self, resource: &Resource) {
        let (place, lifecycle) = (Place::of(resource), &resource.lifecycle);
        let whole = Place { count: false, each: false, ..place };
        self.exprs(resource.repetition.expr().into_iter().chain(&lifecycle.prevent_destroy), whole);
        self.depends_on(&resource.depends_on, whole);
        if resource.provider.key.as_ref().is_some_and(|key| key.call.is_none()) {
            self.provider_instance(&resource.provider, &resource.repetition);
        }
        self.exprs(lifecycle.replace_triggered_by.iter().map(|trigger| &trigger.expr), place);
        self.conditions(&lifecycle.preconditions, place);
        self.conditions(&lifecycle.postconditions, Place { has_self: true, ..place });

        let itself = Subject::Resource(resource.name.clone());
        let conditions = lifecycle.preconditions.iter().chain(&lifecycle.postconditions);
        let read =
            conditions.flat_map(|it| [&it.condition, &it.error_message]).flat_map(references);
        for reference in read.filter(|reference| reference.subject == itself) {
            let detail = "A postcondition reads its own instance as self. A precondition runs \
                          before there is one.";
            self.error(&reference.span, "A condition refers to its own resource", detail);
        }

        let place = Place { has_self: true, ..place };
        // Without a provisioner, a connection is never read.
        if let Some(connection) =
            resource.connection.as_ref().filter(|_| !resource.provisioners.is_empty())
        {
            let destroying = resource.provisioners.iter().any(|it| it.when == When::Destroy);
            self.arguments(&connection.body, Place { destroying, ..place });
        }
        self.provisioners(&resource.provisioners, place);
    }

    /// Checks the choice of a provider instance by a block of this module that has `repetition`.
    fn provider_instance(&mut self, binding: &ProviderBinding, repetition: &Repetition) {
        self.exprs(binding.key.iter().map(|key| &key.expr), Place::repeated(repetition));
        let block = self.config.module.providers.values().find(|it| it.addr == binding.config);
        let (Some(theirs), Repetition::ForEach(own)) =
            (block.and_then(|it| it.for_each.as_ref()), repetition)
        else {
            return;
        };
        let compact = |expr: &Expr| expr.span().text().split_whitespace().collect::<String>();
        if compact(own) == compact(theirs) && !own.traversals().is_empty() {
            let detail = format!(
                "A provider instance must outlive its objects, since it destroys them. With the \
                 same for_each at {}, removing a key takes both away at once, and the plan fails. \
                 Let this one be a subset of the provider's.",
                theirs.span()
            );
            let summary = "This for_each is the same as its provider's";
            self.found.push(Diagnostic::warning(summary, detail).at(own.span()));
        }
    }

    fn provisioners(&mut self, provisioners: &[Provisioner], place: Place<'_>) {
        for provisioner in provisioners {
            let place = Place { destroying: provisioner.when == When::Destroy, ..place };
            self.arguments(&provisioner.body, place);
            provisioner.connection.iter().for_each(|it| self.arguments(&it.body, place));
        }
    }

    fn arguments(&mut self, body: &Body, place: Place<'_>) {
        self.exprs(body.just_attributes().0.iter().map(|attribute| &attribute.expr), place);
    }

    fn call(&mut self, call: &ModuleCall) {
        let place = Place::repeated(&call.repetition);
        self.exprs(call.repetition.expr(), Place::default());
        self.depends_on(&call.depends_on, Place::default());
        self.exprs(call.arguments.values().map(|argument| &argument.expr), place);
        let Some(Config { module: child, .. }) = self.config.children.get(&call.name) else {
            return;
        };
        for binding in child.provider_bindings.values() {
            if binding.key.as_ref().is_some_and(|key| key.module == self.config.path) {
                self.provider_instance(binding, &call.repetition);
            }
        }

        for (name, argument) in &call.arguments {
            let Some(variable) = child.variables.get(name) else {
                let near = did_you_mean(name, child.variables.keys().map(|name| &**name));
                let detail =
                    format!("module.{} has no variable named \"{name}\".{near}", call.name);
                self.error(&argument.span, "Unsupported argument", detail);
                continue;
            };
            let is_null = matches!(argument.expr.kind(), ExprKind::Null);
            if let Some(warning) = variable.deprecation().filter(|_| !is_null) {
                let span = if variable.marks().is_empty() { &argument.span } else { &call.span };
                self.found.push(warning.at(span));
            }
        }
        let required = child.variables.values().filter(|variable| variable.default.is_none());
        for variable in required.filter(|variable| !call.arguments.contains_key(&variable.name)) {
            let detail =
                format!("Set \"{}\": it has no default at {}.", variable.name, variable.span);
            self.error(&call.span, "Missing required argument", detail);
        }
    }

    fn removed(&mut self, removed: &Removed) {
        let place = Place { count: true, each: true, has_self: true, ..Place::default() };
        self.provisioners(&removed.provisioners, place);
        let module: ModulePath = removed.from.module().path();
        let declared_at = match &removed.from {
            Target::Module(_) => module.parent().and_then(|(caller, name)| {
                Some(self.config.descendant(&caller)?.module.calls.get(name)?.span.clone())
            }),
            Target::Resource(resource) => {
                let addr = ConfigResource { module, name: resource.name.clone() };
                self.config.resource(&addr).map(|resource| resource.span.clone())
            }
            Target::Instance(_) => None,
        };
        if let Some(span) = declared_at {
            let detail = format!(
                "{} is still declared at {span}. Delete one of the two blocks.",
                removed.from
            );
            self.error(&removed.span, "What is removed is still declared", detail);
        }
    }
}
