//! Functions that render a template with variables of its own.

use firma_syntax::{SourceFile, is_identifier};
use firma_value::{Type, Value};

use super::call::{Call, CallError, Outcome};
use super::files;
use super::function::{Function, any, string};
use crate::Outside;

pub(super) fn functions() -> Vec<Function> {
    let inline = [string("data"), any("vars").with_marks()];
    vec![
        Function::new("templatefile", [string("path"), any("vars")], Type::Dynamic, templatefile)
            .reading(Outside::Surroundings)
            .unrefined()
            .about("Renders the template in a file."),
        Function::new("templatestring", inline, Type::Dynamic, templatestring)
            .unrefined()
            .about("Renders the template in a string."),
    ]
}

fn templatefile(call: &Call) -> Outcome {
    let text = files::track(call, "file", &call.args[..1], |call| {
        files::read_text(call).map(Value::string)
    })?;
    render(call, call.text(0)?, text.as_str().unwrap_or_default().to_owned())
}

fn templatestring(call: &Call) -> Outcome {
    Ok(render(call, "template", call.text(0)?.to_owned())?.marked(call.arg(1)?.marks()))
}

fn render(call: &Call, name: &str, text: String) -> Outcome {
    let variables = call.entries(1)?;
    if let Some((name, _)) = variables.iter().find(|(name, _)| !is_identifier(name)) {
        let rule = "start with a letter, and use letters, digits, _ and -";
        return Err(CallError::at(
            1,
            format!("{} cannot name a variable; {rule}", call.quoted(name)),
        ));
    }
    (call.context.render)(&SourceFile::new(name, text), variables).map_err(|diagnostics| {
        let reasons = diagnostics.iter().map(|problem| {
            let place = problem.span.as_ref().map_or_else(|| name.to_owned(), ToString::to_string);
            format!("{place}: {}. {}", problem.summary, problem.detail.trim_end_matches('.'))
        });
        call.because(0, "the template fails", reasons.collect::<Vec<_>>().join("; "))
    })
}
