//! The one place through which a running command speaks, in text or in JSON.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use firma_model::{Event, Observer, OperationGraph};
use firma_planfile::Plan;
use firma_state::State;
use firma_syntax::{Diagnostic, Severity};
use parking_lot::Mutex;

use crate::json::stream;
use crate::look::{GREEN, Look};
use crate::page::Page;
use crate::progress::{Live, Moment, Outcome, Progress, Waits};
use crate::story::{Story, suggestions};
use crate::test_results::{self, TestEvent};
use crate::text;

/// How often the live view is redrawn, and the longest that a line of progress waits.
const TICK: Duration = Duration::from_millis(80);

type Sink = Box<dyn Write + Send>;

/// Shows the engine's events as they come, and the results of an operation.
///
/// A failure to write waits for `finish`: an apply must go on whatever becomes of its output.
pub struct View {
    screen: Arc<Mutex<Screen>>,
    ticker: Once,
}

struct Screen {
    /// `None` for JSON.
    look: Option<Look>,
    out: BufWriter<Sink>,
    errors: Sink,
    live: Option<Live>,
    progress: Progress,
    flushed: Instant,
    failure: Option<io::Error>,
}

impl View {
    /// Text on standard output, and errors on standard error.
    pub fn text(look: Look) -> Self {
        let view = Self::new(Some(look), Box::new(io::stdout()), Box::new(io::stderr()));
        view.screen.lock().live = Live::new(look).filter(|_| !look.concise);
        view
    }

    /// Text on standard error alone, for a command whose standard output is a document.
    pub fn aside(look: Look) -> Self {
        Self::new(Some(look), Box::new(io::stderr()), Box::new(io::stderr()))
    }

    /// The event stream on standard output. It begins at once, with the version.
    pub fn json() -> Self {
        Self::stream(Box::new(io::stdout()))
    }

    /// The event stream in a file.
    pub fn json_into(file: File) -> Self {
        Self::stream(Box::new(file))
    }

    fn stream(out: Sink) -> Self {
        let view = Self::new(None, out, Box::new(io::sink()));
        view.show(|screen| stream::version(&mut screen.out));
        view
    }

    pub(crate) fn new(look: Option<Look>, out: Sink, errors: Sink) -> Self {
        let out = BufWriter::with_capacity(1 << 16, out);
        let (progress, flushed) = (Progress::default(), Instant::now());
        let screen = Screen { look, out, errors, live: None, progress, flushed, failure: None };
        Self { screen: Arc::new(Mutex::new(screen)), ticker: Once::new() }
    }

    fn show(&self, write: impl FnOnce(&mut Screen) -> io::Result<()>) {
        let mut screen = self.screen.lock();
        screen.flush();
        let written = write(&mut screen);
        screen.note(written);
        screen.flush();
    }

    /// Sends all that waits, and gives the first failure to write, if there was one.
    pub fn finish(&self) -> Option<io::Error> {
        let mut screen = self.screen.lock();
        screen.flush();
        screen.failure.take()
    }

    /// Errors and warnings.
    pub fn diagnostics(&self, all: &[Diagnostic]) {
        self.show(|screen| {
            let Some(look) = screen.look else { return stream::diagnostics(&mut screen.out, all) };
            for (severity, text) in text::diagnostic::diagnostics(all, look) {
                // An error must reach its reader even when standard output is closed.
                let _ = match severity {
                    Severity::Warning => screen.out.write_all(text.as_bytes()),
                    Severity::Error => {
                        screen.flush();
                        screen.errors.write_all(text.as_bytes())
                    }
                };
            }
            Ok(())
        });
    }

    /// A line of prose.
    pub fn log(&self, message: &str) {
        self.show(|screen| match screen.look {
            Some(_) => writeln!(screen.out, "{}", text::printable(message)),
            None => stream::log(&mut screen.out, message),
        });
    }

    /// A whole plan, down to its counts and outputs.
    pub fn plan(&self, plan: &Plan) {
        self.show(|screen| match screen.look {
            Some(look) => text::plan::plan(&mut screen.out, plan, look),
            None => stream::plan(&mut screen.out, plan, &screen.progress.opened),
        });
    }

    /// The changes of a plan by their root causes, after the moves that would avoid some.
    pub fn story(&self, plan: &Plan) {
        let tell = |page: &mut Page| {
            let (story, suggested) = (Story::of(plan), suggestions(plan));
            if let Some(found) = suggested.as_ref().filter(|_| !page.look.concise) {
                text::story::suggestions(page, found);
            }
            if !story.chapters.is_empty() {
                text::story::story(page, &story, suggested.as_ref());
            }
        };
        self.show(|screen| screen.page(tell));
    }

    /// Where the plan was saved, or that it was not.
    pub fn plan_saved(&self, path: Option<&str>) {
        self.show(|screen| screen.page(|page| text::plan::saved(page, path)));
    }

    /// What the apply of a plan needs consent for, if anything.
    pub fn consent_needed(&self, plan: &Plan) {
        let Some(verdict) = text::guard::verdict(plan) else { return };
        self.show(|screen| match screen.look {
            Some(_) => screen.page(|page| text::guard::consent_needed(page, plan, verdict)),
            None => stream::consent_needed(&mut screen.out, plan, verdict),
        });
    }

    /// Begins to follow an apply. `saved` says that this command has not shown the plan.
    pub fn applying(&self, plan: &Plan, saved: bool) {
        self.show(|screen| {
            screen.progress.outcome = Some(Outcome::new(plan));
            match screen.look {
                None if saved => stream::saved_changes(&mut screen.out, plan),
                _ => Ok(()),
            }
        });
    }

    /// The counts of an apply, or after a failure what became of each change.
    pub fn applied(&self, destroying: bool, succeeded: bool) {
        self.show(|screen| {
            let Some(outcome) = screen.progress.outcome.take() else { return Ok(()) };
            if !succeeded {
                return screen.page(|page| outcome.failure(page));
            }
            let line = outcome.counts.applied(destroying);
            let operation = if destroying { "destroy" } else { "apply" };
            match screen.look {
                Some(_) => {
                    screen.page(|page| _ = page.end_line().paint(GREEN.bold(), line).end_line())
                }
                None => stream::summary(&mut screen.out, &line, outcome.counts, operation),
            }
        });
    }

    /// One step of `firma test`.
    pub fn test(&self, event: TestEvent) {
        let look = self.screen.lock().look;
        match (look, event) {
            (Some(_), TestEvent::Diagnostics { all, .. }) => self.diagnostics(all),
            (Some(look), _) => self.show(|it| test_results::write_lines(&mut it.out, event, look)),
            (None, _) => self.show(|it| test_results::write_event(&mut it.out, event)),
        }
    }

    /// The outputs after an apply or a refresh.
    pub fn outputs(&self, state: &State) {
        self.show(|screen| match screen.look {
            None => stream::outputs(&mut screen.out, state),
            Some(_) if state.outputs.is_empty() => Ok(()),
            Some(look) => {
                screen
                    .page(|page| _ = page.end_line().paint(GREEN.bold(), "Outputs:").put("\n\n"))?;
                text::outputs(&mut screen.out, state, look)
            }
        });
    }
}

impl Observer for View {
    fn observe(&self, event: Event<'_>) {
        self.ticker.call_once(|| {
            let screen = Arc::downgrade(&self.screen);
            // Without the thread there are no reminders, and all else still works.
            let _ =
                std::thread::Builder::new().name("progress".into()).spawn(|| keep_ticking(screen));
        });
        let (screen, now) = (&mut *self.screen.lock(), Instant::now());
        let moment = screen.progress.follow(event, now);
        if screen.live.is_some() && screen.out.buffer().len() > screen.out.capacity() / 2 {
            // The buffer must never spill over the live view by itself.
            screen.flush();
        }
        let told = tell(&mut screen.out, screen.look, screen.live.is_some(), &moment);
        screen.note(told);
        // A lone line goes out at once. A flood goes out in batches.
        if screen.live.is_none() && now.duration_since(screen.flushed) > TICK / 8 {
            screen.flush();
        }
    }

    fn observe_operation_graph(&self, order: &dyn Fn() -> OperationGraph) {
        let screen = &mut *self.screen.lock();
        screen.progress.waits = screen.live.as_ref().map(|_| Waits::new(order(), Instant::now()));
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let mut screen = self.screen.lock();
        screen.progress = Progress::default();
        screen.flush();
    }
}

impl Screen {
    /// Takes the live view away, and sends all that waits.
    fn flush(&mut self) {
        self.live.iter_mut().for_each(Live::clear);
        let flushed = self.out.flush();
        self.note(flushed);
        self.flushed = Instant::now();
    }

    /// A reader that has seen enough is no failure.
    fn note(&mut self, written: io::Result<()>) {
        let failure = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe);
        self.failure = self.failure.take().or(failure);
    }

    /// Text that the event stream has no use for.
    fn page(&mut self, fill: impl FnOnce(&mut Page)) -> io::Result<()> {
        let Some(mut page) = self.look.map(Page::new) else { return Ok(()) };
        fill(&mut page);
        page.flush_to(&mut self.out)
    }

    fn tick(&mut self, now: Instant) {
        for moment in self.progress.reminders(now) {
            let _ = tell(&mut self.out, self.look, self.live.is_some(), &moment);
        }
        if !self.out.buffer().is_empty() {
            self.flush();
        }
        if let Some(live) = &mut self.live {
            live.draw(&self.progress, now);
        }
    }
}

fn keep_ticking(screen: Weak<Mutex<Screen>>) {
    loop {
        std::thread::sleep(TICK);
        let Some(screen) = screen.upgrade() else { return };
        screen.lock().tick(Instant::now());
    }
}

fn tell(out: &mut dyn Write, look: Option<Look>, live: bool, moment: &Moment) -> io::Result<()> {
    match look {
        None => stream::progress(out, moment),
        Some(look) if look.concise || !moment.is_logged(live) => Ok(()),
        Some(look) => Page::new(look).paint(moment.style(), moment).end_line().flush_to(out),
    }
}
