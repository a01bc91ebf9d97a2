//! The targets of overrides, and modules that are replaced by their outputs.

use firma_config::{Config, FakeOutputs, Module, Overrides, Run};
use firma_syntax::{Diagnostic, Diagnostics, Expr, ExprKind, Span, did_you_mean};

use crate::LoadedFile;

/// What is wrong with the overrides of a file and its runs.
pub fn check_overrides(loaded: &LoadedFile) -> Diagnostics {
    let runs = loaded.file.runs.iter().zip(&loaded.configs);
    runs.flat_map(|(run, config)| check(loaded, run, config))
        .collect::<Diagnostics>()
        .deduplicated()
}

/// A run's own overrides must fit its module. The file's need only fit that of any of its runs.
pub(crate) fn check(loaded: &LoadedFile, run: &Run, config: &Config) -> Diagnostics {
    let mut found = check_against(&run.overrides, &[config]);
    let all: Vec<_> = loaded.configs.iter().map(|config| &**config).collect();
    found.extend(check_against(&loaded.file.overrides, &all));
    let (shared, own) = (&loaded.file.overrides, &run.overrides);
    let resources = shared.resources.iter().filter(|(it, _)| own.resources.contains_key(it));
    let modules = shared.modules.iter().filter(|(it, _)| own.modules.contains_key(it));
    for span in resources.map(|(_, it)| &it.span).chain(modules.map(|(_, it)| &it.span)) {
        let detail =
            format!("The run \"{}\" has an override of its own for this target.", run.name);
        found.push(Diagnostic::warning("This override is set aside", detail).at(span));
    }
    found
}

fn check_against(overrides: &Overrides, configs: &[&Config]) -> Diagnostics {
    let absent = |target: &dyn std::fmt::Display, span: &Span| {
        let detail = format!("The configuration under test does not declare {target}.");
        Diagnostic::error("Nothing to override", detail).at(span)
    };
    let mut found = Diagnostics::default();
    for (addr, values) in &overrides.resources {
        if configs.iter().all(|config| config.resource(addr).is_none()) {
            found.push(absent(addr, &values.span));
        }
    }
    for (path, fake) in &overrides.modules {
        let Some(Config { module, .. }) = configs.iter().find_map(|it| it.descendant(path)) else {
            found.push(absent(path, &fake.span));
            continue;
        };
        for name in fake.outputs.keys().filter(|name| !module.outputs.contains_key(*name)) {
            let near = did_you_mean(name, module.outputs.keys().map(|name| &**name));
            let detail = format!("{path} has no output named {name:?}.{near}");
            found.push(Diagnostic::warning("This output is not used", detail).at(&fake.span));
        }
    }
    found
}

/// Leaves of each overridden module only its variables, and outputs that are constants.
pub(crate) fn replace_modules(config: &mut Config, file: &Overrides, run: &Overrides) {
    for child in config.children.values_mut() {
        match run.modules.get(&child.path).or_else(|| file.modules.get(&child.path)) {
            Some(fake) => hollow(child, fake),
            None => replace_modules(child, file, run),
        }
    }
}

fn hollow(config: &mut Config, fake: &FakeOutputs) {
    let Module { dir, files, mut variables, mut outputs, .. } = std::mem::take(&mut config.module);
    variables.values_mut().for_each(|variable| variable.validations.clear());
    for output in outputs.values_mut() {
        let null = || Expr::new(ExprKind::Null, fake.span.clone());
        output.expr = fake.outputs.get(&output.name).cloned().unwrap_or_else(null);
        output.depends_on.clear();
        output.preconditions.clear();
    }
    config.module = Module { dir, files, variables, outputs, ..Module::default() };
    config.children.clear();
}
