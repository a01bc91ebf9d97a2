//! What `var` and `run` mean in a test file, and the variables that a run gives its module.

use std::collections::BTreeMap;

use firma_config::{Given, Inputs, Module, Run, TestFile, Variable};
use firma_engine::{Runtime, Variables};
use firma_eval::{Evaluator, Host, Resolved, Scope};
use firma_syntax::{Attribute, Diagnostic, Diagnostics, Span, did_you_mean};
use firma_value::{Marks, Step, Str, Value};

/// For each run that has ended, the object of its outputs.
pub(crate) type Outputs = BTreeMap<Str, Value>;

/// The scope of a test file's own expressions.
#[derive(Clone)]
pub(crate) struct Names {
    variables: BTreeMap<Str, Value>,
    runs: Outputs,
    host: Host,
}

impl Names {
    pub fn new(runtime: &Runtime, runs: Outputs) -> Self {
        let host = Host { base_dir: runtime.base_dir.into(), ..Host::default() };
        Self { variables: BTreeMap::new(), runs, host }
    }

    /// Lays the run's variables over the file's, and those over the user's. Each layer can read the
    /// ones below it. Gives the values of those that `module` declares.
    pub fn settle_variables(
        &mut self,
        inputs: &Inputs,
        file: &TestFile,
        run: &Run,
        module: &Module,
        found: &mut Diagnostics,
    ) -> Variables {
        let Some(mut given) = found.collect_result(inputs.all_values(module)) else {
            return Variables::new();
        };
        let marks = |name: &Str| module.variables.get(name).map_or(Marks::NONE, Variable::marks);
        for (layer, is_shared) in [(&file.variables, true), (&run.variables, false)] {
            let known = given.iter().map(|(name, it)| (name.clone(), it.value.marked(marks(name))));
            let defaults = module.variables.values();
            let defaults = defaults
                .filter_map(|it| Some((it.name.clone(), it.default.as_ref()?.marked(it.marks()))));
            self.variables = defaults.chain(known).collect();
            for Attribute { name, expr, .. } in layer {
                match Evaluator::new(self).evaluate(expr) {
                    Ok(value) => {
                        given
                            .insert(name.clone(), Given { value, span: Some(expr.span().clone()) });
                    }
                    // It may read the output of a run that is still to come, for the runs after that.
                    Err(_) if is_shared && !module.variables.contains_key(name) => {}
                    Err(errors) => found.extend(errors),
                }
            }
        }
        if found.has_errors() {
            return Variables::new();
        }
        self.variables = given.iter().map(|(name, it)| (name.clone(), it.value.clone())).collect();
        let prepare = |variable: &Variable| {
            let given = given.remove(&variable.name);
            // The module alone says which of its variables are secrets.
            let (value, span) = given.map(|it| (it.value.unmarked_deep(), it.span)).unzip();
            let value = found.collect_result(variable.prepare(value, span.flatten().as_ref()))?;
            Some((variable.name.clone(), value))
        };
        let variables: Variables = module.variables.values().filter_map(prepare).collect();
        self.variables.extend(variables.clone());
        variables
    }
}

/// The entry of `all` that the first step names.
pub(crate) fn member<'a>(
    what: &str,
    all: impl Iterator<Item = (&'a Str, &'a Value)> + Clone,
    steps: &[Step],
    span: &Span,
) -> Result<Resolved, Diagnostic> {
    let Some(name) = steps.first().and_then(Step::name) else {
        let value = Value::object(all.map(|(name, value)| (name.clone(), value.clone())));
        return Ok(Resolved { value, used: 0 });
    };
    let found = all.clone().find(|(it, _)| *it == name);
    found.map(|(_, value)| Resolved { value: value.clone(), used: 1 }).ok_or_else(|| {
        let near = did_you_mean(name, all.map(|(name, _)| &**name));
        let detail = format!("There is no {what} named {name:?} at this point of the test.{near}");
        Diagnostic::error("Invalid reference", detail).at(span)
    })
}

impl Scope for Names {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        match root {
            "var" => member("variable", self.variables.iter(), steps, span),
            "run" => member("earlier run", self.runs.iter(), steps, span),
            _ => {
                let detail = "Only var.NAME and run.NAME.OUTPUT can be read here.";
                Err(Diagnostic::error("Invalid reference", detail).at(span))
            }
        }
    }

    fn host(&self) -> &Host {
        &self.host
    }
}
