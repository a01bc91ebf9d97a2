//! `firma console`

use std::io::{self, IsTerminal};

use clap::Args;
use firma_eval::{Evaluator, Scope};
use firma_report::text;
use firma_syntax::{Diagnostic, Diagnostics, SourceFile};

use super::{DONE, Outcome};
use crate::context::Context;
use crate::flags::StateInput;
use crate::ui::Ui;

const HELP: &str = "Type an expression, such as max(1, 2) or var.name, to see its value.
type(EXPRESSION) shows its type. \"exit\" or Ctrl-D ends the console.";

/// Evaluate expressions, typed or piped in, against the configuration and the state
#[derive(Args)]
pub struct Console {
    #[command(flatten)]
    state: StateInput,
}

impl Console {
    pub fn run(self, context: &Context) -> Outcome {
        let mut outcome = DONE;
        let found = context
            .project_of_any_version()?
            .inspect(&self.state.access(), |scope| outcome = converse(&context.ui, scope))?;
        found.into_result(())?;
        outcome
    }
}

/// At a terminal an error is shown, and the next expression read. In a pipe it ends the command.
fn converse(ui: &Ui, scope: &dyn Scope) -> Outcome {
    let at_terminal = io::stdin().is_terminal();
    let mut entry = String::new();
    loop {
        if at_terminal {
            ui.print(|out| out.write_all(if entry.is_empty() { b"> " } else { b". " }))?;
        }
        let read = io::stdin().read_line(&mut entry);
        let ended = read
            .map_err(|error| Diagnostic::error("Cannot read the input", format!("{error}.")))?
            == 0;
        let answer = match entry.trim() {
            "" if !ended => {
                entry.clear();
                continue;
            }
            "" | "exit" => return DONE,
            "help" => Ok(HELP.into()),
            text => match evaluate(text, scope) {
                Err(Failure::Unfinished(_)) if !ended => continue,
                Err(Failure::Unfinished(errors) | Failure::Wrong(errors)) => Err(errors),
                Ok(answer) => Ok(answer),
            },
        };
        match answer {
            Ok(answer) => ui.print(|out| writeln!(out, "{answer}"))?,
            Err(errors) if at_terminal => ui.diagnostics(&errors),
            Err(errors) => return Err(errors),
        }
        entry.clear();
    }
}

enum Failure {
    /// The text ends inside a bracket, so the next line may complete it.
    Unfinished(Diagnostics),
    Wrong(Diagnostics),
}

fn evaluate(entry: &str, scope: &dyn Scope) -> Result<String, Failure> {
    let count = |brackets: [char; 3]| entry.matches(brackets).count();
    let is_open = count(['(', '[', '{']) > count([')', ']', '}']);
    let parsed = firma_syntax::parse_expression(&SourceFile::new("<console-input>", entry));
    let expr = parsed.map_err(if is_open { Failure::Unfinished } else { Failure::Wrong })?;
    let value_of = |expr| Evaluator::new(scope).evaluate(expr).map_err(Failure::Wrong);
    let call = expr.as_call().filter(|call| &*call.name == "type");
    match call.as_ref().map(|call| &call.arguments[..]) {
        Some([argument]) => Ok(text::type_of(&value_of(argument)?.ty())),
        _ => Ok(text::value(&value_of(&expr)?)),
    }
}
