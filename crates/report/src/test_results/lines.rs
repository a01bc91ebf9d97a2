//! Test results for people.

use std::io::{self, Write};

use anstyle::Style;
use firma_model::TestStatus;
use firma_state::State;

use super::{TestEvent, about_to_destroy, left_behind, objects, summary, word};
use crate::look::{FAINT, GREEN, Look, RED};
use crate::page::Page;
use crate::text;

fn style(status: TestStatus) -> Style {
    match status {
        TestStatus::Skip => FAINT,
        TestStatus::Pass => GREEN,
        TestStatus::Fail | TestStatus::Error => RED,
    }
}

pub(crate) fn write(out: &mut dyn Write, event: TestEvent, look: Look) -> io::Result<()> {
    let mut page = Page::new(look);
    let verdict = |page: &mut Page, subject: &str, status| {
        page.put(subject).put("... ").paint(style(status), word(status)).end_line();
    };
    match event {
        // The view shows diagnostics as it does everywhere.
        TestEvent::Found(_) | TestEvent::Diagnostics { .. } => {}
        TestEvent::Started(file) => drop(page.put(file).put("... in progress").end_line()),
        TestEvent::Run { result, .. } => {
            verdict(&mut page, &format!("  run \"{}\"", result.name), result.status);
        }
        TestEvent::File(result) => verdict(&mut page, &result.name, result.status()),
        TestEvent::Plan { plan, .. } => return text::plan::plan(out, plan, look),
        TestEvent::State { state, schemas, .. } => return text::state(out, state, schemas, look),
        TestEvent::Interrupted { file, run, state } => {
            list(&mut page, &about_to_destroy(file, run), state);
        }
        TestEvent::LeftBehind { file, run, state, saved } => {
            list(&mut page, &left_behind(file, run, saved), state);
        }
        TestEvent::Summary { results, was_interrupted } => {
            let (status, line) = summary(results, was_interrupted);
            page.end_line().paint(style(status), line).end_line();
        }
    }
    page.flush_to(out)
}

fn list(page: &mut Page, heading: &str, state: &State) {
    page.end_line().prose(0, heading);
    for (addr, deposed) in objects(state) {
        let deposed = deposed.map_or_default(|key| format!(" {}", key.label()));
        page.put("  - ").put(addr).put(deposed).end_line();
    }
}
