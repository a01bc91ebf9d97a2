//! Puts questions to the user, and reads the answers from standard input.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use firma_config::Variable;
use firma_model::CancellationToken;
use firma_report::text::printable;
use firma_syntax::Diagnostic;
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

use crate::arguments::parse_boolean;
use crate::flags;

pub struct Prompt {
    may_ask: bool,
    /// As in OpenTofu, `-input=false` does not stop an approval: scripts pipe the answer in.
    may_ask_approval: bool,
    stop: CancellationToken,
}

impl Prompt {
    pub fn new(flags: &flags::Display, stop: CancellationToken) -> Self {
        let input_is_off =
            std::env::var("TF_INPUT").is_ok_and(|text| parse_boolean(&text) == Ok(false));
        Self {
            may_ask: flags.input && !flags.json && !input_is_off,
            may_ask_approval: !flags.json,
            stop,
        }
    }

    /// The line that the user types, for a command that cannot do without one.
    pub fn line(&self, question: &str, secret: bool) -> Result<String, Diagnostic> {
        self.answer(question, secret, self.may_ask).map_err(|error| {
            Diagnostic::error(
                format!("Cannot ask: {error}"),
                "This command needs a person at the terminal.",
            )
        })
    }

    /// Fails unless that line is `yes`.
    pub fn require_yes(&self, question: &str) -> Result<(), Diagnostic> {
        cancel_unless(is_yes(&self.line(question, false)?))
    }

    /// Fails unless the user types `yes`. `flag` is the way to go on without being asked.
    pub fn require_approval(&self, question: &str, flag: &str) -> Result<(), Diagnostic> {
        cancel_unless(self.approves(question, flag, self.may_ask_approval)?)
    }

    /// Whether the user types `yes`, to a question that `-input=false` stops.
    pub fn confirm(&self, question: &str, flag: &str) -> Result<bool, Diagnostic> {
        self.approves(question, flag, self.may_ask)
    }

    /// The value that the user types, if any.
    pub fn variable(&self, variable: &Variable) -> Result<Option<String>, Diagnostic> {
        if !self.may_ask {
            return Ok(None);
        }
        let description = variable.description.iter().flat_map(|text| text.lines());
        let question =
            description.fold(format!("var.{}", variable.name), |all, line| all + "\n  " + line);
        match ask(&question, variable.sensitive || variable.ephemeral, &self.stop) {
            Err(error) if self.stop.is_cancelled() => {
                Err(Diagnostic::error("Cancelled", format!("{error}.")))
            }
            // With no answer, the error for a missing value follows.
            answer => Ok(answer.ok()),
        }
    }

    fn approves(&self, question: &str, flag: &str, may_ask: bool) -> Result<bool, Diagnostic> {
        let question = format!("\n{question}\n  Only 'yes' will be accepted to approve.");
        self.answer(&question, false, may_ask).map(|answer| is_yes(&answer)).map_err(|error| {
            let detail = format!("Nothing was changed. To go on without being asked, give {flag}.");
            Diagnostic::error(format!("Cannot ask for approval: {error}"), detail)
        })
    }

    fn answer(&self, question: &str, secret: bool, may_ask: bool) -> io::Result<String> {
        match may_ask {
            true => ask(question, secret, &self.stop),
            false => Err(io::Error::other("prompts are turned off")),
        }
    }
}

fn is_yes(answer: &str) -> bool {
    answer.trim() == "yes"
}

fn cancel_unless(approved: bool) -> Result<(), Diagnostic> {
    let detail = "The answer was not \"yes\". Nothing was changed.";
    if approved { Ok(()) } else { Err(Diagnostic::error("Cancelled", detail)) }
}

/// Shows `question`, and gives the line that is typed. A `secret` is not echoed.
fn ask(question: &str, secret: bool, stop: &CancellationToken) -> io::Result<String> {
    let _hidden = (secret && io::stdin().is_terminal()).then(HiddenEcho::new).transpose()?;
    let mut out = io::stdout();
    write!(out, "{}\n\n  Enter a value: ", printable(question))?;
    out.flush()?;
    let answer = read_line(stop);
    writeln!(out)?;
    answer
}

/// A read cannot be cancelled, so it runs on a thread that an interrupt leaves behind.
fn read_line(stop: &CancellationToken) -> io::Result<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(io::stdin().lines().next()))?;
    while !stop.is_cancelled() {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Ok(Some(line)) => return line,
            Err(RecvTimeoutError::Timeout) => {}
            Ok(None) | Err(_) => return Err(io::Error::other("the input ended")),
        }
    }
    Err(io::Error::other("firma was interrupted"))
}

/// Keeps the terminal from showing what is typed, until it is dropped.
struct HiddenEcho(Termios);

impl HiddenEcho {
    fn new() -> io::Result<Self> {
        let before = termios::tcgetattr(io::stdin())?;
        let mut hidden = before.clone();
        hidden.local_modes.remove(LocalModes::ECHO);
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &hidden)?;
        Ok(Self(before))
    }
}

impl Drop for HiddenEcho {
    fn drop(&mut self) {
        // This fails only once the terminal is gone.
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}
