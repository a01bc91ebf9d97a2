//! The lines at the foot of a terminal that show what runs right now, and what waits on it.

use std::time::Instant;

use firma_model::{OperationId, OperationKind};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Progress;
use super::moment::{Elapsed, words};
use super::waits::Waiter;
use crate::look::{BOLD, CYAN, FAINT, Look};
use crate::page::Page;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// The most lines for running work, however tall the terminal is.
const ROWS: usize = 12;
/// The same for what waits.
const WAITING_ROWS: usize = 6;
/// Below this many columns, what is waited on takes a line of its own.
const NARROW: usize = 72;

pub(crate) struct Live {
    /// `None` while nothing is drawn, so that prompts and other output have the terminal.
    bar: Option<ProgressBar>,
    look: Look,
    frame: usize,
}

impl Live {
    /// `None` unless standard output is a terminal that can be redrawn.
    pub(crate) fn new(look: Look) -> Option<Self> {
        (!ProgressDrawTarget::stdout().is_hidden()).then_some(Self { bar: None, look, frame: 0 })
    }

    pub(crate) fn clear(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    pub(crate) fn draw(&mut self, progress: &Progress, now: Instant) {
        if progress.running.is_empty() {
            return self.clear();
        }
        self.frame += 1;
        let (rows, columns) = console::Term::stdout().size();
        let text = self.text(progress, now, usize::from(rows), usize::from(columns));
        let bar = self.bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{msg}").unwrap_or(ProgressStyle::default_spinner());
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style)
        });
        bar.set_message(text);
    }

    /// The longest running work comes first, since that is what people wait for.
    fn text(&self, progress: &Progress, now: Instant, rows: usize, columns: usize) -> String {
        let mut running: Vec<_> = progress.running.iter().collect();
        running.sort_by_key(|(key, running)| (running.since, *key));
        let (room, lines_each) = (rows.saturating_sub(3), 1 + usize::from(columns < NARROW));
        let turns = running.iter().filter(|(_, it)| it.work != OperationKind::Refresh).map(
            |((addr, deposed), it)| {
                let destroys = matches!(it.work, OperationKind::Delete | OperationKind::Forget);
                OperationId { addr: addr.clone(), deposed: deposed.clone(), is_destroy: destroys }
            },
        );
        let limit = (room / 2 / lines_each).min(WAITING_ROWS);
        let waiting =
            progress.waits.as_ref().map(|waits| (waits.behind(turns, limit, now), waits.since));
        let taken = waiting.as_ref().map_or(0, |(waiters, _)| waiters.len() * lines_each);
        let shown = (room - taken).min(ROWS);
        let spinner = SPINNER[self.frame % SPINNER.len()];
        let mut page = Page::new(self.look);
        for ((addr, _), running) in running.iter().take(shown) {
            let verb = words(running.work).0.split(' ').next().unwrap_or_default();
            let elapsed = Elapsed(now.duration_since(running.since)).to_string();
            let start = format!(" {elapsed:>5} {verb:<10} ");
            page.paint(CYAN, spinner).paint(FAINT, &start);
            page.put(ending(&addr.to_string(), columns.saturating_sub(start.len() + 2))).end_line();
        }
        if let Some((waiters, since)) = &waiting {
            let elapsed = Elapsed(now.duration_since(*since)).to_string();
            waiters.iter().for_each(|it| waiter(&mut page, it, &elapsed, columns));
        }
        let busy = running.len();
        match progress.outcome.as_ref().map(super::Outcome::fraction) {
            Some((done, total)) => {
                let waiting = total.saturating_sub(done + busy);
                page.paint(BOLD, format_args!("{done} of {total} done"));
                page.put(format_args!(", {busy} running, {waiting} waiting"))
            }
            None => page
                .paint(BOLD, "Planning")
                .put(format_args!(": {} read, {busy} running", progress.read)),
        };
        let text = page.take();
        let lines =
            text.lines().map(|line| console::truncate_str(line, columns.saturating_sub(1), ""));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn waiter(
    page: &mut Page,
    Waiter { first, count, on, .. }: &Waiter,
    elapsed: &str,
    columns: usize,
) {
    const ON: &str = " on ";
    let start = format!("· {elapsed:>5} {:<10} ", "Waiting");
    let indent = start.chars().count();
    let room = columns.saturating_sub(indent + 1);
    let name = match count {
        1 => first.addr.to_string(),
        _ => format!("{}[*] ({count})", first.addr.resource),
    };
    let on = on.to_string();
    page.paint(FAINT, start);
    if columns < NARROW {
        page.put(ending(&name, room)).end_line().spaces(indent - ON.len());
        page.paint(FAINT, ON).put(ending(&on, room)).end_line();
    } else {
        let room = room - ON.len();
        let name = ending(&name, room - console::measure_text_width(&on).min(room / 2));
        let on = ending(&on, room.saturating_sub(console::measure_text_width(&name)));
        page.put(name).paint(FAINT, ON).put(on).end_line();
    }
}

/// The end of an address tells most about it, so a narrow terminal loses the start.
fn ending(address: &str, room: usize) -> String {
    match address.chars().count().saturating_sub(room) {
        0 => address.into(),
        excess => ['…'].into_iter().chain(address.chars().skip(excess + 1)).collect(),
    }
}
