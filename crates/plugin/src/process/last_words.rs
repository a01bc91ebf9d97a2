//! Keeps the part of a provider's stderr that would explain its death.

use std::collections::VecDeque;

use super::log::plain_level;

const MAX_LINES: usize = 30;
const MAX_LINE_CHARS: usize = 400;

/// The start of a crash report, or else the latest lines. Log records are left out, since they may
/// hold secrets.
#[derive(Default)]
pub(crate) struct LastWords {
    lines: VecDeque<String>,
    has_crashed: bool,
    /// A plain log record may run over many lines.
    in_record: bool,
}

impl LastWords {
    pub(crate) fn hear(&mut self, line: &str) {
        if line.starts_with("{\"@") {
            return;
        }
        if starts_crash_report(line) {
            if !self.has_crashed {
                self.lines.clear();
            }
            (self.has_crashed, self.in_record) = (true, false);
        } else if plain_level(line).is_some() {
            self.in_record = true;
        } else if starts_with_date(line) || (self.has_crashed && is_of_stack_trace(line)) {
            self.in_record = false;
        }
        let is_full = self.lines.len() == MAX_LINES;
        if self.in_record || (is_full && self.has_crashed) {
            return;
        }
        if is_full {
            self.lines.pop_front();
        }
        self.lines.push_back(line.chars().take(MAX_LINE_CHARS).collect());
    }

    /// The lines, indented for a message.
    pub(crate) fn text(&self) -> String {
        self.lines.iter().map(|line| format!("\n  {line}")).collect()
    }
}

/// Go's runtime opens one with a panic, a fatal error, or a signal such as `SIGSEGV: `.
fn starts_crash_report(line: &str) -> bool {
    let is_signal =
        |kind: &str| kind.starts_with("SIG") && kind.bytes().all(|it| it.is_ascii_uppercase());
    line.split_once(": ")
        .is_some_and(|(kind, _)| matches!(kind, "panic" | "fatal error") || is_signal(kind))
}

/// The heading of a goroutine, or the place of one of its frames.
fn is_of_stack_trace(line: &str) -> bool {
    line.starts_with("goroutine ") || (line.starts_with('\t') && line.contains(".go:"))
}

/// Go's logger opens each record with `2020/07/22`.
fn starts_with_date(line: &str) -> bool {
    matches!(line.as_bytes(), [b'0'..=b'9', _, _, _, b'/', _, _, b'/', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(text: &str) -> String {
        let mut words = LastWords::default();
        text.lines().for_each(|line| words.hear(line));
        words.text()
    }

    #[test]
    fn a_long_crash_report_keeps_its_cause() {
        for cause in ["panic: nil map", "SIGABRT: abort"] {
            let text = heard(&format!("noise\n{cause}\n{}", "frame\n".repeat(500)));
            assert!(text.starts_with(&format!("\n  {cause}\n  frame")));
            assert_eq!(text.matches('\n').count(), MAX_LINES);
        }
    }

    #[test]
    fn log_records_stay_out_of_a_crash_report() {
        let record = "2020/07/22 10:00:00 [DEBUG] hunter2: {\n  Password: hunter2\n}";
        let stderr =
            format!("panic: nil map\n{record}\ngoroutine 1:\nf()\n{record}\n\tf.go:7\ng()");
        assert_eq!(heard(&stderr), "\n  panic: nil map\n  goroutine 1:\n  f()\n  \tf.go:7\n  g()");
    }

    #[test]
    fn log_records_stay_out() {
        let stderr = "{\"@level\":\"debug\",\"password\":\"hunter2\"}\n\
                      2020/07/22 10:00:00 [DEBUG] options: {\n  Password: hunter2\n}\n\
                      2020/07/22 10:00:01 out of luck";
        assert_eq!(heard(stderr), "\n  2020/07/22 10:00:01 out of luck");
    }
}
