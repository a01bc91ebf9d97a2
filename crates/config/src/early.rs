//! Evaluation before there is a state or a provider: of module sources, backends and encryption.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_syntax::{Diagnostic, Diagnostics, Expr, Span};
use firma_value::{Step, Str, Type, Value};

use crate::{Inputs, Module, ModuleCall, Subject, Variable, references};

const TOO_LATE: &str = "This value is not known early enough";

/// The variables, locals, `path` and `terraform` of one module. Each is evaluated when first read.
pub struct EarlyScope<'a> {
    module: &'a Module,
    source: Source<'a>,
    workspace: &'a str,
    host: Host,
    known: RefCell<HashMap<Subject, Result<Value, Diagnostic>>>,
}

/// Where the module's variables get their values.
enum Source<'a> {
    Root(&'a Inputs),
    Call { caller: &'a EarlyScope<'a>, call: &'a ModuleCall },
}

impl<'a> EarlyScope<'a> {
    /// The scope of the root module.
    pub fn new(module: &'a Module, inputs: &'a Inputs, workspace: &'a str) -> Self {
        let host = Host { base_dir: inputs.root().to_owned(), ..Host::default() };
        Self { module, source: Source::Root(inputs), workspace, host, known: RefCell::default() }
    }

    pub(crate) fn child<'b>(&'b self, module: &'b Module, call: &'b ModuleCall) -> EarlyScope<'b> {
        EarlyScope {
            module,
            source: Source::Call { caller: self, call },
            workspace: self.workspace,
            host: self.host.clone(),
            known: RefCell::default(),
        }
    }

    /// A string that may be shown and stored, or null. `what` starts a sentence about it.
    pub(crate) fn text(&self, expr: &Expr, what: &str) -> Result<Option<String>, Diagnostics> {
        let value = Evaluator::new(self).evaluate(expr).map_err(|mut errors| {
            for error in errors.iter_mut().filter(|error| error.span.as_ref() != Some(expr.span()))
            {
                error.detail += &format!(" {what} needs it, at {}.", expr.span());
            }
            errors
        })?;
        let problem = match value.convert(&Type::String) {
            _ if !value.deep_marks().is_empty() => {
                "is shown and stored, so it cannot be sensitive or ephemeral"
            }
            Ok(text) if text.is_known() => return Ok(text.as_str().map(str::to_owned)),
            Ok(_) => "must be known before the plan",
            Err(_) => "must be a string",
        };
        Err(Diagnostic::error("Unsuitable value", format!("{what} {problem}."))
            .at(expr.span())
            .into())
    }

    /// Errors for each `const` variable and provider `for_each` that rests on something late.
    /// Other errors are left to the plan, since `init` and `validate` run without variables.
    pub(crate) fn unmet_demands(&self) -> Vec<Diagnostic> {
        let constants = self.module.variables.values().filter(|it| it.constant == Some(true));
        let constants = constants
            .filter_map(|it| self.settle(Subject::Variable(it.name.clone()), &it.span).err());
        let repetitions = self.module.providers.values().filter_map(|it| it.for_each.as_ref());
        let repetitions = repetitions.filter_map(|expr| Evaluator::new(self).evaluate(expr).err());
        constants.chain(repetitions.flatten()).filter(|error| error.summary == TOO_LATE).collect()
    }

    /// The value of a variable or a local. What it reads is evaluated first, from a list, so that a
    /// long chain of locals needs no deep recursion.
    fn settle(&self, wanted: Subject, span: &Span) -> Result<Value, Diagnostic> {
        let mut waiting = vec![(wanted.clone(), span.clone())];
        let mut opened = HashSet::new();
        while let Some((subject, span)) = waiting.pop() {
            if opened.remove(&subject) {
                let value = self.compute(&subject, &span);
                self.known.borrow_mut().insert(subject, value);
                continue;
            }
            if self.known.borrow().contains_key(&subject) {
                continue;
            }
            // This stands until the value does, so only a cycle can read it.
            let cycle =
                Diagnostic::error("Cycle", format!("{subject} depends on itself.")).at(&span);
            self.known.borrow_mut().insert(subject.clone(), Err(cycle));
            let read = self.local(&subject).map_or_default(references);
            opened.insert(subject.clone());
            waiting.push((subject, span));
            let read = read.into_iter().map(|reference| (reference.subject, reference.span));
            waiting.extend(read.filter(|(subject, _)| {
                matches!(subject, Subject::Variable(_) | Subject::Local(_))
                    && !opened.contains(subject)
            }));
        }
        self.known.borrow().get(&wanted).cloned().unwrap_or_else(|| Err(undeclared(&wanted, span)))
    }

    fn local(&self, subject: &Subject) -> Option<&Expr> {
        let Subject::Local(name) = subject else { return None };
        self.module.locals.get(name).map(|local| &local.expr)
    }

    fn compute(&self, subject: &Subject, span: &Span) -> Result<Value, Diagnostic> {
        if let Subject::Variable(name) = subject
            && let Some(variable) = self.module.variables.get(name)
        {
            return self.variable(variable, span);
        }
        self.evaluate(self.local(subject).ok_or_else(|| undeclared(subject, span))?)
    }

    fn variable(&self, variable: &Variable, span: &Span) -> Result<Value, Diagnostic> {
        if variable.constant == Some(false) {
            return Err(too_late(
                &format!("var.{}, which has const = false,", variable.name),
                span,
            ));
        }
        match self.source {
            Source::Root(inputs) => {
                let (value, span) =
                    inputs.value(self.module, variable)?.map(|it| (it.value, it.span)).unzip();
                variable.prepare(value, span.flatten().as_ref())
            }
            Source::Call { caller, call } => {
                let expr = call.arguments.get(&variable.name).map(|argument| &argument.expr);
                variable.prepare(
                    expr.map(|expr| caller.evaluate(expr)).transpose()?,
                    expr.map(Expr::span),
                )
            }
        }
    }

    fn evaluate(&self, expr: &Expr) -> Result<Value, Diagnostic> {
        Evaluator::new(self).evaluate(expr).map_err(|errors| {
            errors.into_iter().next().unwrap_or_else(|| too_late("This", expr.span()))
        })
    }

    fn inputs(&self) -> &Inputs {
        match self.source {
            Source::Root(inputs) => inputs,
            Source::Call { caller, .. } => caller.inputs(),
        }
    }

    fn root(&self) -> &EarlyScope<'_> {
        match self.source {
            Source::Root(_) => self,
            Source::Call { caller, .. } => caller.root(),
        }
    }

    fn attribute(&self, subject: &Subject, name: &str) -> Option<Value> {
        let text: Str = match (subject, name) {
            (Subject::Path, "module") => self.module.dir.to_string_lossy().into(),
            (Subject::Path, "root") => self.root().module.dir.to_string_lossy().into(),
            (Subject::Path, "cwd") => self.inputs().cwd()?.to_string_lossy().into(),
            (Subject::Terraform, "workspace") => self.workspace.into(),
            _ => return None,
        };
        Some(Value::string(text))
    }
}

fn undeclared(subject: &Subject, span: &Span) -> Diagnostic {
    Diagnostic::error("Undeclared name", format!("This module does not declare {subject}."))
        .at(span)
}

fn too_late(what: &str, span: &Span) -> Diagnostic {
    let detail = format!(
        "{what} cannot be read here. Module sources, backends, encryption, a provider's for_each \
         and const variables are evaluated before any state is read, from variables, locals, path \
         and terraform.workspace alone."
    );
    Diagnostic::error(TOO_LATE, detail).at(span)
}

impl Scope for EarlyScope<'_> {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        let value = match (Subject::parse(root, steps), steps.first()) {
            (Some((subject @ (Subject::Variable(_) | Subject::Local(_)), _)), _) => {
                Some(self.settle(subject, span)?)
            }
            (Some((subject, _)), Some(Step::Attr(name))) => self.attribute(&subject, name),
            _ => None,
        };
        value.map(|value| Resolved { value, used: 1 }).ok_or_else(|| too_late(span.text(), span))
    }

    fn host(&self) -> &Host {
        &self.host
    }

    fn call_provider(&self, name: &str, _: Vec<Value>, span: &Span) -> Result<Value, Diagnostic> {
        Err(too_late(name, span))
    }
}
