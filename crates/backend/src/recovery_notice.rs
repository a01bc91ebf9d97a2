//! What a command says when it finds the work of an apply that did not finish.

use std::collections::BTreeSet;

use firma_model::InstanceAddr;
use firma_state::State;
use firma_syntax::Diagnostic;

/// How many addresses a list names.
pub(crate) const SHOWN: usize = 10;

/// `finished` is at least the first of those addresses, and how many there are in all.
pub(crate) fn recovered(
    whereabouts: &str,
    finished: (&BTreeSet<InstanceAddr>, usize),
    state: &State,
) -> Diagnostic {
    let mut detail = format!("An apply was interrupted, or is still running. {whereabouts}\n");
    if finished.1 > 0 {
        detail += &format!("\nRecovered: {}.", some_of(finished.0, finished.1));
    }
    let unfinished: BTreeSet<_> = state.record.unfinished_creates.keys().collect();
    if !unfinished.is_empty() {
        let names = some_of(&unfinished, unfinished.len());
        detail += &format!("\nBeing created, and may exist: {names}.");
    }
    Diagnostic::warning("Recovered the work of an unfinished apply", detail)
}

/// The first of `count` addresses.
pub(crate) fn some_of(addresses: &BTreeSet<impl ToString>, count: usize) -> String {
    let shown: Vec<_> = addresses.iter().take(SHOWN).map(ToString::to_string).collect();
    match count.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
