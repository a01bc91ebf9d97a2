//! Whether a reference names something that exists, and that may be read where it stands.

use std::collections::BTreeMap;

use firma_model::{Mode, ResourceName};
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span, Traversal, TraversalStep, did_you_mean};
use firma_value::Str;

use crate::{Config, ProviderBlock, ProviderName, Reference, Repetition, Resource, Subject};

/// What an expression may read, besides what its module declares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place<'a> {
    pub(super) count: bool,
    pub(super) each: bool,
    pub(super) has_self: bool,
    /// It is evaluated while its object is destroyed, when other objects may be gone already.
    pub(super) destroying: bool,
    /// The `check` block around it.
    pub(super) check: Option<&'a Str>,
}

impl<'a> Place<'a> {
    /// The body of a resource.
    pub fn of(resource: &'a Resource) -> Self {
        Self { check: resource.check.as_ref(), ..Self::repeated(&resource.repetition) }
    }

    /// The body of a `provider` block.
    pub fn of_provider(block: &ProviderBlock) -> Self {
        Self { each: block.for_each.is_some(), ..Self::default() }
    }

    pub(super) fn repeated(repetition: &Repetition) -> Self {
        let count = matches!(repetition, Repetition::Count(_));
        Self { count, each: matches!(repetition, Repetition::ForEach(_)), ..Self::default() }
    }
}

/// A summary and a detail.
type Problem = (String, String);

/// Checks one module.
pub(super) struct Checker<'a> {
    pub config: &'a Config,
    pub found: Diagnostics,
}

impl<'a> Checker<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, found: Diagnostics::default() }
    }

    pub fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.found.push(Diagnostic::error(summary, detail).at(span));
    }

    pub fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, place: Place<'_>) {
        exprs.into_iter().for_each(|expr| self.expr(expr, place));
    }

    pub fn expr(&mut self, expr: &Expr, place: Place<'_>) {
        expr.traversals().iter().for_each(|traversal| self.traversal(traversal, place));
        self.calls(expr);
        self.found.extend(super::outputs::read_by(self.config, expr));
    }

    /// Checks that each provider whose function `expr` calls is known in this module.
    pub fn calls(&mut self, expr: &Expr) {
        for call in expr.function_calls() {
            let Some((provider, _)) = ProviderName::of_function(&call.name) else { continue };
            let module = &self.config.module;
            let detail =
                if !module.required_providers.get(&provider.name).is_some_and(|it| it.declared) {
                    format!("To call its functions, add {} to required_providers.", provider.name)
                } else if !module.provider_bindings.contains_key(&provider) {
                    format!("This module has no provider configuration {provider}.")
                } else {
                    continue;
                };
            self.error(&call.name_span, "Unknown provider in a function's name", detail);
        }
    }

    pub fn traversal(&mut self, traversal: &Traversal, place: Place<'_>) {
        let Some(reference) = self.found.collect_result(Reference::parse(traversal)) else {
            return;
        };
        self.reference(&reference, place);
    }

    pub fn depends_on(&mut self, references: &[Reference], place: Place<'_>) {
        references.iter().for_each(|reference| self.reference(reference, place));
    }

    fn reference(&mut self, reference: &Reference, place: Place<'_>) {
        let problem = while_destroying(reference, place).or_else(|| self.problem(reference, place));
        if let Some((summary, detail)) = problem {
            self.error(&reference.span, summary, detail);
        }
    }

    fn problem(&self, reference: &Reference, place: Place<'_>) -> Option<Problem> {
        let module = &self.config.module;
        let out_of_place = |detail: &str| {
            Some((format!("There is no {} here", reference.subject), detail.to_owned()))
        };
        match &reference.subject {
            Subject::Variable(name) if !module.variables.contains_key(name) => {
                Some(undeclared("variable", name, module.variables.keys()))
            }
            Subject::Local(name) if !module.locals.contains_key(name) => {
                Some(undeclared("local value", name, module.locals.keys()))
            }
            Subject::Call { name, .. } if !module.calls.contains_key(name) => {
                Some(undeclared("module", name, module.calls.keys()))
            }
            Subject::Resource(name) => self.resource_problem(name, reference, place),
            Subject::Count if !place.count => {
                out_of_place("count.index is set in the instances of a block that has count.")
            }
            Subject::Each if !place.each => {
                out_of_place("each is set in the instances of a block that has for_each.")
            }
            Subject::SelfObject if !place.has_self => {
                out_of_place("self is set in provisioner, connection and postcondition blocks.")
            }
            Subject::Count => unknown_attribute(reference, &["index"]),
            Subject::Each => unknown_attribute(reference, &["key", "value"]),
            Subject::Path => unknown_attribute(reference, &["module", "root", "cwd"]),
            Subject::Terraform => unknown_attribute(reference, &["workspace", "applying"]),
            _ => None,
        }
    }

    fn resource_problem(
        &self,
        name: &ResourceName,
        reference: &Reference,
        place: Place<'_>,
    ) -> Option<Problem> {
        let resources = &self.config.module.resources;
        let Some(resource) = resources.get(name) else {
            return Some(undeclared_resource(name, resources));
        };
        if let Some(check) = resource.check.as_ref().filter(|check| place.check != Some(check)) {
            let detail = format!("{name} can be read only inside check \"{check}\".");
            return Some(("Reference to the data source of a check".into(), detail));
        }
        key_problem(name, &resource.repetition, reference.rest.first()?)
    }
}

/// Whether `step`, just after a resource's name, suits the number of its instances.
fn key_problem(
    name: &ResourceName,
    repetition: &Repetition,
    step: &TraversalStep,
) -> Option<Problem> {
    let way_out = match (repetition, step) {
        (Repetition::Count(_), TraversalStep::Attr(_)) => format!(
            "has count, so it is a list. Read one instance as {name}[0]{step}, or all as {name}[*]{step}"
        ),
        (Repetition::ForEach(_), TraversalStep::Attr(_)) => {
            format!("has for_each, so it is a map. Choose an instance first, as in {name}[\"KEY\"]")
        }
        (Repetition::Count(_) | Repetition::ForEach(_), _) | (_, TraversalStep::Attr(_)) => {
            return None;
        }
        _ => {
            let detail =
                format!("{name} has neither count nor for_each, so it takes no key in brackets.");
            return Some(("Unexpected resource instance key".into(), detail));
        }
    };
    Some(("Missing resource instance key".into(), format!("{name} {way_out}.")))
}

fn undeclared<'a>(kind: &str, name: &str, declared: impl IntoIterator<Item = &'a Str>) -> Problem {
    let near = did_you_mean(name, declared.into_iter().map(|name| &**name));
    let detail = format!("This module declares no {kind} \"{name}\".{near}");
    (format!("Reference to undeclared {kind}"), detail)
}

fn undeclared_resource(
    name: &ResourceName,
    declared: &BTreeMap<ResourceName, Resource>,
) -> Problem {
    let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral].into_iter();
    let mut twins = modes.map(|mode| ResourceName { mode, ..name.clone() });
    if let Some(twin) = twins.find(|twin| declared.contains_key(twin)) {
        let (summary, detail) = undeclared("resource", &name.to_string(), []);
        return (summary, format!("{detail} Did you mean {twin}?"));
    }
    let names: Vec<Str> = declared.keys().map(|name| name.to_string().into()).collect();
    undeclared("resource", &name.to_string(), &names)
}

fn unknown_attribute(reference: &Reference, known: &[&str]) -> Option<Problem> {
    let (subject, name) = (&reference.subject, reference.attribute()?);
    let detail = || match (subject, name) {
        (Subject::Terraform, "env") => "It has a new name. Write terraform.workspace.".to_owned(),
        _ => format!("{subject} has only: {}.", known.join(", ")),
    };
    (!known.contains(&name)).then(|| (format!("There is no {subject}.{name}"), detail()))
}

fn while_destroying(reference: &Reference, place: Place<'_>) -> Option<Problem> {
    let is_in_state = match reference.subject {
        Subject::SelfObject | Subject::Count | Subject::Path | Subject::Terraform => true,
        Subject::Each => reference.attribute() == Some("key"),
        _ => false,
    };
    let detail = "A provisioner with when = destroy, and its connection, can read only self, \
                  count.index, each.key, path and terraform. Keep the value in an argument of \
                  the resource, and read it through self.";
    let summary = "Invalid reference from a destroy provisioner";
    (place.destroying && !is_in_state).then(|| (summary.to_owned(), detail.to_owned()))
}
