//! The values that a user gives to the root module's variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use firma_eval::constant;
use firma_syntax::{
    Attribute, Diagnostic, Diagnostics, SourceFile, Span, did_you_mean, parse_expression,
    parse_file, parse_json,
};
use firma_value::{Str, Value};

use crate::load::{read_source, unreadable_folder};
use crate::{Module, Variable};

/// More warnings about undeclared variables than this become one.
const MAX_UNDECLARED: usize = 2;

/// A command-line flag that sets variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assignment {
    /// `-var NAME=VALUE`
    Variable(String),
    /// `-var-file PATH`, relative to the root module.
    File(PathBuf),
}

impl Assignment {
    /// The files in `directory` that would be read without a flag if it were the root module's.
    pub fn automatic(root: &Path, directory: &Path) -> Result<Vec<Self>, Diagnostic> {
        let folder = root.join(directory);
        let names = if folder.is_dir() { automatic_files(&folder)? } else { Vec::new() };
        Ok(names.into_iter().map(|name| Self::File(directory.join(name))).collect())
    }
}

/// A value as the user gave it, before `Variable::prepare`.
#[derive(Clone, Debug)]
pub struct Given {
    pub value: Value,
    /// Its place in a file.
    pub span: Option<Span>,
}

/// A variable file that was read.
#[derive(Clone, Debug)]
pub struct InputFile {
    /// Absolute, or relative to the root module.
    pub path: PathBuf,
    /// Whether it was read without a `-var-file` flag.
    pub is_automatic: bool,
}

/// For each name, the setting that takes precedence. Text is kept as it came, since the variable's
/// type decides how it is read.
#[derive(Clone, Default)]
pub struct Inputs {
    root: PathBuf,
    cwd: Option<PathBuf>,
    settings: BTreeMap<Str, Setting>,
    files: Vec<InputFile>,
    /// Errors in files, held back until it is known whether their lines may be shown.
    errors: Diagnostics,
}

#[derive(Clone)]
enum Setting {
    Environment(String),
    Typed(String),
    File(Attribute),
}

impl Inputs {
    /// Reads, with the later winning: `TF_VAR_*`, `terraform.tfvars`, `terraform.tfvars.json`, the
    /// `*.auto.tfvars` and `*.auto.tfvars.json` files by name, and `assignments` in their order.
    pub fn collect(
        root: &Path,
        environment: impl IntoIterator<Item = (String, String)>,
        assignments: &[Assignment],
    ) -> Result<Self, Diagnostics> {
        let settings = environment.into_iter().filter_map(|(name, text)| {
            Some((name.strip_prefix("TF_VAR_")?.into(), Setting::Environment(text)))
        });
        let mut inputs =
            Self { root: root.to_owned(), settings: settings.collect(), ..Self::default() };
        for name in automatic_files(root)? {
            inputs.read_file(&name)?;
            inputs.files.push(InputFile { path: name, is_automatic: true });
        }
        for assignment in assignments {
            match assignment {
                Assignment::File(path) => {
                    inputs.read_file(path)?;
                    inputs.files.push(InputFile { path: path.clone(), is_automatic: false });
                }
                Assignment::Variable(text) => {
                    let (name, text) = text.split_once('=').ok_or_else(|| {
                        Diagnostic::error("A -var lacks its \"=\"", "Write it as -var NAME=VALUE.")
                    })?;
                    inputs.answer(name, text);
                }
            }
        }
        Ok(inputs)
    }

    /// Sets `path.cwd` for early evaluation: the folder in which the user stood before `-chdir`.
    #[must_use]
    pub fn started_in(self, cwd: &Path) -> Self {
        Self { cwd: Some(cwd.to_owned()), ..self }
    }

    /// The variable files, in the order in which they were read.
    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    /// The variables for which the file at `path` takes precedence.
    pub fn list_variables_set_by(&self, path: &Path) -> impl Iterator<Item = &Str> {
        self.settings.iter().filter_map(move |(name, setting)| {
            let Setting::File(attribute) = setting else { return None };
            (attribute.name_span.file().name() == path.to_string_lossy()).then_some(name)
        })
    }

    fn read_file(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let file = match read_source(&self.root.join(path), path.to_string_lossy().into_owned()) {
            Ok(file) => file,
            Err(error) if error.span.is_none() => return Err(error),
            Err(error) => {
                self.errors.push(error);
                return Ok(());
            }
        };
        // A pipe has no extension, and a file of arguments cannot start with a brace.
        let has_brace = file.text().trim_start_matches('\u{feff}').trim_start().starts_with('{');
        let is_json = has_brace && !file.name().ends_with(".tfvars");
        let (body, syntax) = if is_json { parse_json(&file) } else { parse_file(&file) };
        let (attributes, structure) = body.just_attributes();
        let blocks = body.as_native().map_or_default(|(_, blocks)| blocks);
        if let Some(block) =
            blocks.iter().find(|it| &*it.kind == "variable" && !it.labels.is_empty())
        {
            let detail = "Declare it in a .tf file. This file only sets values, as NAME = VALUE.";
            let error = Diagnostic::error("A variable is declared in a file of values", detail);
            self.errors.push(error.at(&block.span));
        } else {
            self.errors.extend(if syntax.has_errors() { syntax } else { structure });
        }
        self.settings.extend(attributes.into_iter().map(|it| (it.name.clone(), Setting::File(it))));
        Ok(())
    }

    /// Sets a variable as `-var` does, such as from the answer to a prompt.
    pub fn answer(&mut self, name: impl Into<Str>, text: impl Into<String>) {
        self.settings.insert(name.into(), Setting::Typed(text.into()));
    }

    /// The required variables to prompt for. There are none while a file has errors.
    pub fn missing<'a>(&self, module: &'a Module) -> Vec<&'a Variable> {
        let is_unset =
            |it: &&Variable| it.default.is_none() && !self.settings.contains_key(&it.name);
        module.variables.values().filter(is_unset).filter(|_| !self.errors.has_errors()).collect()
    }

    /// The values of the variables that are set. A missing one is for `Variable::prepare` to report.
    pub fn values(&self, module: &Module) -> (BTreeMap<Str, Given>, Diagnostics) {
        if self.errors.has_errors() {
            return (BTreeMap::new(), self.errors.iter().map(|it| discreet(it, module)).collect());
        }
        let mut diagnostics = self.undeclared(module);
        let mut values = BTreeMap::new();
        for (name, variable) in &module.variables {
            let Some(Some(given)) = diagnostics.collect_result(self.value(module, variable)) else {
                continue;
            };
            if let Some(warning) = variable.deprecation().filter(|_| !given.value.is_null()) {
                diagnostics.push(warning.at(&variable.span));
            }
            values.insert(name.clone(), given);
        }
        (values, diagnostics)
    }

    /// Every value that is set, for a test, which may read those that `module` does not declare.
    pub fn all_values(&self, module: &Module) -> Result<BTreeMap<Str, Given>, Diagnostics> {
        if self.errors.has_errors() {
            return Err(self.errors.iter().map(|it| discreet(it, module)).collect());
        }
        let (mut values, mut errors) = (BTreeMap::new(), Diagnostics::default());
        for (name, setting) in &self.settings {
            let given = match (module.variables.get(name), setting) {
                (Some(variable), _) => {
                    errors.collect_result(self.value(module, variable)).flatten()
                }
                (None, Setting::File(Attribute { expr, .. })) => {
                    constant(expr).ok().map(|value| Given { value, span: None })
                }
                (None, Setting::Environment(text) | Setting::Typed(text)) => {
                    Some(Given { value: Value::string(text.as_str()), span: None })
                }
            };
            values.extend(given.map(|given| (name.clone(), given)));
        }
        errors.into_result(values)
    }

    pub(crate) fn root(&self) -> &Path {
        if self.root.as_os_str().is_empty() { Path::new(".") } else { &self.root }
    }

    pub(crate) fn cwd(&self) -> Option<PathBuf> {
        self.cwd.clone().or_else(|| std::env::current_dir().ok())
    }

    pub(crate) fn value(
        &self,
        module: &Module,
        variable: &Variable,
    ) -> Result<Option<Given>, Diagnostic> {
        if let Some(error) = self.errors.first() {
            return Err(discreet(error, module));
        }
        let name = &variable.name;
        let (value, span) = match self.settings.get(name) {
            None => return Ok(None),
            Some(Setting::File(Attribute { expr, .. })) => (constant(expr), Some(expr.span())),
            Some(Setting::Environment(text) | Setting::Typed(text)) if is_literal(variable) => {
                (Ok(Value::string(text.as_str())), None)
            }
            Some(Setting::Environment(text) | Setting::Typed(text)) => {
                let file = SourceFile::new(format!("<value for var.{name}>"), text.as_str());
                (parse_expression(&file).and_then(|expr| constant(&expr)), None)
            }
        };
        let value = value.map_err(|errors| match errors.first() {
            Some(error) if variable.marks().is_empty() => {
                let error = if span.is_some() { discreet(error, module) } else { error.clone() };
                error.with_address(format!("var.{name}"))
            }
            _ => {
                let place = span.map_or_default(|span| format!(", at {span},"));
                let detail = format!(
                    "The value of var.{name}{place} is not a constant in the syntax of a .tfvars \
                     file. It is a secret, so it is not shown."
                );
                Diagnostic::error("Invalid value for a variable", detail).at(&variable.span)
            }
        })?;
        if let Some(span) = span.filter(|_| has_secrets(module)) {
            span.file().mark_sensitive();
        }
        Ok(Some(Given { value, span: span.cloned() }))
    }

    /// One environment serves many configurations, and a file may too. A flag is meant for this one.
    fn undeclared(&self, module: &Module) -> Diagnostics {
        const SUMMARY: &str = "Value for undeclared variable";
        let mut diagnostics = Diagnostics::default();
        let mut in_files = 0;
        for (name, setting) in
            self.settings.iter().filter(|(it, _)| !module.variables.contains_key(*it))
        {
            let detail = |place: &dyn std::fmt::Display| {
                let near = did_you_mean(name, module.variables.keys().map(|name| &**name));
                format!("{place} sets {name:?}, which the root module does not declare.{near}")
            };
            match setting {
                Setting::Environment(_) => {}
                Setting::Typed(_) => {
                    diagnostics.push(Diagnostic::error(SUMMARY, detail(&"A -var")))
                }
                Setting::File(attribute) => {
                    in_files += 1;
                    // Its line is not shown: nothing says whether the value is a secret.
                    let warning = || Diagnostic::warning(SUMMARY, detail(&attribute.name_span));
                    diagnostics.extend((in_files <= MAX_UNDECLARED).then(warning));
                }
            }
        }
        if in_files > MAX_UNDECLARED {
            let detail =
                format!("Files set {} more that are not declared.", in_files - MAX_UNDECLARED);
            diagnostics.push(Diagnostic::warning("Values for undeclared variables", detail));
        }
        diagnostics
    }
}

/// Whether text stands for itself. Otherwise it is an expression.
fn is_literal(variable: &Variable) -> bool {
    variable.constraint.as_ref().is_none_or(|constraint| constraint.ty.is_primitive())
}

fn has_secrets(module: &Module) -> bool {
    module.variables.values().any(|variable| !variable.marks().is_empty())
}

/// Where any variable is a secret, any line of a file of values may hold one. Then an error names
/// its place, but shows no source and quotes none.
fn discreet(error: &Diagnostic, module: &Module) -> Diagnostic {
    let Some(span) = error.span.as_ref().filter(|_| has_secrets(module)) else {
        return error.clone();
    };
    span.file().mark_sensitive();
    let column = span.start().column;
    let detail = format!("See column {column}. The line is not shown, since it may hold a secret.");
    Diagnostic::error(error.summary.as_str(), detail).at(span)
}

fn automatic_files(root: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let entries = std::fs::read_dir(root).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(|error| unreadable_folder("folder", root, &error))?;
    let ranked = entries.into_iter().filter_map(|entry| {
        let name = entry.file_name();
        let text = name.to_string_lossy();
        let native = text.trim_suffix(".json");
        let is_late = native.ends_with(".auto.tfvars");
        (is_late || native == "terraform.tfvars").then(|| (is_late, entry.file_name()))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort();
    Ok(ranked.into_iter().map(|(_, name)| name.into()).collect())
}
