//! Tells a shell how the last word of a command line may go on.

use clap::{Arg, Command};

use super::help::{about, describe, flag_start};
use super::is_boolean;
use super::rewrite::{Line, rewrite};

/// The first argument by which the completion scripts ask.
pub(super) const REQUEST: &str = "__complete";

/// One candidate on each line, with its description after a tab. With none, a shell offers files.
pub(super) fn candidates(root: &Command, words: &[String]) -> String {
    let Some((current, before)) = words.split_last() else { return String::new() };
    let Ok(line) = rewrite(root, before.to_vec(), |_| None) else { return String::new() };
    let all = all_that_fit(&line, before.last().map_or("", String::as_str), current);
    let matching = all.into_iter().filter(|(word, _)| word.starts_with(current));
    matching.map(|(word, description)| format!("{word}\t{description}\n")).collect()
}

fn all_that_fit(line: &Line, previous: &str, current: &str) -> Vec<(String, String)> {
    let flag = |word: &str| line.find(word.strip_prefix('-')?.trim_start_matches('-'));
    if let Some(arg) = flag(previous).filter(|arg| !is_boolean(arg)) {
        return values(arg, "");
    }
    if let Some((name, _)) = current.split_once('=') {
        return flag(name).map_or_default(|arg| values(arg, &format!("{name}=")));
    }
    if current.starts_with('-') {
        let shown = line.arguments().filter(|arg| !arg.is_hide_set());
        let flags = shown.filter_map(|arg| Some((flag_start(arg)?, describe(arg))));
        return flags.chain([("-help".into(), "Show the usage".into())]).collect();
    }
    let commands = line.command.get_subcommands().filter(|inner| !inner.is_hide_set());
    let commands = commands.map(|inner| (inner.get_name().to_owned(), about(inner)));
    let operand = line.command.get_positionals().nth(line.operands.len());
    let operands = operand.into_iter().flat_map(|arg| values(arg, ""));
    commands.filter(|_| line.operands.is_empty()).chain(operands).collect()
}

fn values(arg: &Arg, prefix: &str) -> Vec<(String, String)> {
    let names = match is_boolean(arg) {
        true => vec!["true".into(), "false".into()],
        false => arg.get_possible_values(),
    };
    names.iter().map(|value| (format!("{prefix}{}", value.get_name()), String::new())).collect()
}
