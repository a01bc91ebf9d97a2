//! Sends a command's output where the flags ask for it.

use std::fmt::Display;
use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use firma_config::Variable;
use firma_model::{CancellationToken, Event, Observer, OperationGraph};
use firma_project::{Operator, Progress, WarningSink};
use firma_report::text::printable;
use firma_report::{Look, View};
use firma_syntax::Diagnostic;
use parking_lot::Mutex;

use crate::download_bars::DownloadBars;
use crate::flags::{self, Deprecation};
use crate::prompt::Prompt;

/// What `-json` makes of a command's output.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// A stream with one event on each line.
    Events,
    /// One document.
    Document,
    /// The command has no JSON form.
    Text,
}

pub struct Ui {
    pub look: Look,
    pub prompt: Prompt,
    /// Text or events for the terminal, and with `-json-into` events for a file.
    views: Arc<[View]>,
    /// For warnings that must not mix with output that a program may read.
    aside: View,
    bars: Mutex<DownloadBars>,
    format: Format,
    json: bool,
    document_file: Option<File>,
    deprecation: Deprecation,
}

impl Ui {
    /// The error is a message for the user.
    pub fn new(
        flags: &flags::Display,
        format: Format,
        stop: CancellationToken,
    ) -> Result<Self, String> {
        let (look, json) = (flags.look(), flags.json);
        if format == Format::Text && (json || flags.json_into.is_some()) {
            return Err("This command has no JSON output.".into());
        }
        if json && flags.json_into.is_some() {
            return Err("-json cannot be used with -json-into.".into());
        }
        let file = flags.json_into.as_deref().map(create_private).transpose();
        let mut document_file =
            file.map_err(|error| format!("-json-into cannot write its file: {error}"))?;
        let event_file = document_file.take_if(|_| format == Format::Events);
        let main = match (json, format) {
            (false, _) => View::text(look),
            (true, Format::Events) => View::json(),
            (true, _) => View::aside(look),
        };
        Ok(Self {
            look,
            prompt: Prompt::new(flags, stop),
            views: [main].into_iter().chain(event_file.map(View::json_into)).collect(),
            aside: View::aside(look),
            bars: Mutex::new(DownloadBars::new(!json)),
            format,
            json,
            document_file,
            deprecation: flags.deprecation,
        })
    }

    /// Whether standard output is for people.
    pub fn prints_text(&self) -> bool {
        !self.json
    }

    /// Whether a wrapper runs firma, so that a hint at the next command would mislead.
    pub fn in_automation(&self) -> bool {
        std::env::var_os("TF_IN_AUTOMATION").is_some_and(|value| !value.is_empty())
    }

    /// Shows something in every form that was asked for, unless a JSON document stands for it.
    pub fn each_view(&self, show: impl Fn(&View)) {
        if !(self.json && self.format == Format::Document) {
            self.views.iter().for_each(show);
        }
    }

    /// The views that programs read.
    pub fn json_views(&self) -> impl Iterator<Item = &View> {
        self.views.iter().skip(usize::from(!self.json))
    }

    pub fn say(&self, line: &str) {
        self.each_view(|view| view.log(line));
    }

    /// Those that no flag hides.
    pub fn shown(&self, all: &[Diagnostic]) -> Vec<Diagnostic> {
        all.iter().filter(|it| !self.deprecation.hides(it)).cloned().collect()
    }

    pub fn diagnostics(&self, all: &[Diagnostic]) {
        let shown = self.shown(all);
        self.views.iter().for_each(|view| view.diagnostics(&shown));
    }

    /// One item on each line.
    pub fn list(&self, items: impl IntoIterator<Item: Display>) -> Result<(), Diagnostic> {
        let lines: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        for view in self.json_views() {
            lines.iter().for_each(|line| view.log(line));
        }
        match self.json {
            true => Ok(()),
            false => self.print(|out| {
                lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
            }),
        }
    }

    /// Writes to standard output as it is.
    pub fn print(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        firma_report::print(write).map_err(unwritable)
    }

    /// A result that has a form for people and one for programs.
    pub fn document(
        &self,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        if self.json {
            return self.print(json);
        }
        if let Some(file) = &self.document_file {
            let mut out = BufWriter::new(file);
            json(&mut out).and_then(|()| out.flush()).map_err(unwritable)?;
        }
        self.print(text)
    }

    /// A result that has only a form for programs.
    pub fn json_document(
        &self,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        if !self.json && self.document_file.is_none() {
            return Err(Diagnostic::error("This needs -json", "It has no form for people."));
        }
        self.document(|_| Ok(()), json)
    }

    /// Whether all that was shown has been written. If not, standard error says so.
    pub fn finish(&self) -> bool {
        let lost: Vec<_> = self.views.iter().filter_map(View::finish).map(unwritable).collect();
        self.aside.diagnostics(&lost);
        lost.is_empty()
    }

    /// Tells the user, from another thread, that an interrupt has arrived.
    pub fn interrupt_notice(&self) -> impl FnOnce() + Send + use<> {
        let views = Arc::downgrade(&self.views);
        let notice = "Interrupt received. firma stops what runs, and saves the state. Another interrupt ends it at once.";
        move || {
            views.upgrade().iter().flat_map(|views| views.iter()).for_each(|view| view.log(notice))
        }
    }
}

impl Observer for Ui {
    fn observe(&self, event: Event<'_>) {
        // What the console and the documents print must be all that there is.
        if self.format == Format::Events {
            self.each_view(|view| view.observe(event));
        }
    }

    fn observe_operation_graph(&self, order: &dyn Fn() -> OperationGraph) {
        self.each_view(|view| view.observe_operation_graph(order));
    }
}

impl Operator for Ui {
    fn warn(&self, warnings: &[Diagnostic]) {
        if !self.json {
            self.aside.diagnostics(warnings);
        }
        self.json_views().for_each(|view| view.diagnostics(warnings));
    }

    fn create_warning_sink(&self) -> WarningSink {
        let (views, format, look) = (Arc::downgrade(&self.views), self.format, self.look);
        Arc::new(move |warning| {
            let warnings = [warning];
            // The main view clears its live display first. Other commands print only their result.
            match views.upgrade().filter(|_| format == Format::Events) {
                Some(views) => views.iter().for_each(|view| view.diagnostics(&warnings)),
                None => View::aside(look).diagnostics(&warnings),
            }
        })
    }

    fn progress(&self, progress: Progress) {
        let mut bars = self.bars.lock();
        match progress {
            Progress::DownloadAdvanced { name, received, total } => {
                bars.advance(name, received, total)
            }
            Progress::DownloadEnded { name } => bars.end(&name),
            line => bars.make_way(|| self.say(&line.to_string())),
        }
    }

    fn ask_variable(&self, variable: &Variable) -> Result<Option<String>, Diagnostic> {
        self.prompt.variable(variable)
    }

    fn confirm_copy(&self, question: &str) -> Result<bool, Diagnostic> {
        self.prompt.confirm(question, "-force-copy")
    }
}

/// JSON shows sensitive values, so a file is made private, even one that is there already.
fn create_private(path: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::error("Cannot write the output", format!("{error}."))
}
