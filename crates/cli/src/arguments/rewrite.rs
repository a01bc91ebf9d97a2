//! Turns single-dash flags into the form that clap reads, and adds those of `TF_CLI_ARGS`.

use std::collections::VecDeque;

use clap::{Arg, ArgAction, Command};

use super::is_boolean;

/// A command line, rewritten.
#[derive(Clone)]
pub(super) struct Line<'a> {
    root: &'a Command,
    /// The innermost command that was named.
    pub command: &'a Command,
    /// The names that lead to it, from the program's own.
    pub path: Vec<&'a str>,
    /// All of it, for clap.
    pub words: Vec<String>,
    /// The flags of every command. They follow the last command's name wherever they were typed,
    /// since clap would let those of one level hide those of another.
    common: Vec<String>,
    pub operands: Vec<String>,
    pub wants_help: bool,
}

pub(super) fn rewrite(
    root: &Command,
    words: Vec<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Line<'_>, String> {
    let mut line = Line::new(root);
    let mut rest = VecDeque::from(words);
    while let Some(word) = rest.pop_front() {
        let at_root = line.path.len() == 1;
        match word.strip_prefix("--").or_else(|| word.strip_prefix('-')) {
            Some("") if word == "--" => line.operands.extend(rest.drain(..)),
            Some("h" | "help") => line.wants_help = true,
            Some("v" | "version") if at_root => rest.push_front("version".into()),
            Some(flag) if !flag.is_empty() && line.takes_as_flag(flag) => {
                line.add_flag(flag, &mut rest)
            }
            None if word == "help" && at_root => line.wants_help = true,
            _ => match line.command.find_subcommand(&word).filter(|_| line.operands.is_empty()) {
                Some(inner) => {
                    line.enter(inner);
                    if rest.front().is_none_or(|next| inner.find_subcommand(next).is_none()) {
                        rest = line.extra_words(&variable)?.into_iter().chain(rest).collect();
                    }
                }
                None => line.operands.push(word),
            },
        }
    }
    line.words.append(&mut line.common);
    // Where a command is expected, clap can then suggest the nearest one.
    if !line.command.has_subcommands() {
        line.words.push("--".into());
    }
    line.words.extend(line.operands.iter().cloned());
    Ok(line)
}

impl<'a> Line<'a> {
    /// One that names no command yet.
    pub fn new(root: &'a Command) -> Self {
        Self {
            root,
            command: root,
            path: vec![root.get_name()],
            words: vec![root.get_name().to_owned()],
            common: Vec::new(),
            operands: Vec::new(),
            wants_help: false,
        }
    }

    pub fn enter(&mut self, inner: &'a Command) {
        self.command = inner;
        self.path.push(inner.get_name());
        self.words.push(inner.get_name().into());
    }

    /// The flags and operands of the command, with those that every command has.
    pub fn arguments(&self) -> impl Iterator<Item = &'a Arg> {
        let own = self.command.get_arguments().filter(|arg| !arg.is_global_set());
        own.chain(self.root.get_arguments().filter(|arg| arg.is_global_set()))
    }

    pub fn find(&self, name: &str) -> Option<&Arg> {
        self.arguments().find(|arg| arg.get_long() == Some(name))
    }

    /// After the first operand, such as an address, the next may be an id that starts with a dash.
    fn takes_as_flag(&self, flag: &str) -> bool {
        self.operands.is_empty()
            || self.find(flag.split_once('=').map_or(flag, |it| it.0)).is_some()
    }

    fn add_flag(&mut self, flag: &str, rest: &mut VecDeque<String>) {
        let value = self.find(flag).filter(|arg| !is_boolean(arg)).and_then(|_| rest.pop_front());
        let name = flag.split_once('=').map_or(flag, |it| it.0);
        let is_common = self.find(name).is_some_and(Arg::is_global_set);
        // Scripts write `-out=$FILE`, and an empty value stands for none. Not so before the
        // command: `-chdir=$DIR` would then work on another stack.
        let is_empty = value.as_deref().or(flag.split_once('=').map(|it| it.1)) == Some("");
        let is_optional = |arg: &Arg| {
            matches!(arg.get_action(), ArgAction::Set) && arg.get_default_values().is_empty()
        };
        let is_unset = is_empty
            && (is_common || self.path.len() > 1)
            && self.find(name).is_some_and(is_optional);
        let words = if is_common { &mut self.common } else { &mut self.words };
        if is_unset {
            return words.retain(|earlier| !earlier.starts_with(&format!("--{name}=")));
        }
        words.push(value.map_or_else(|| format!("--{flag}"), |value| format!("--{flag}={value}")));
    }

    /// The words that the environment adds to this command.
    fn extra_words(
        &self,
        variable: &impl Fn(&str) -> Option<String>,
    ) -> Result<Vec<String>, String> {
        let suffix: String = self.path.iter().skip(1).map(|name| format!("_{name}")).collect();
        let mut words = Vec::new();
        // This is the reference's order, in which the general variable has the last word.
        for name in [format!("TF_CLI_ARGS{}", suffix.replace('-', "_")), "TF_CLI_ARGS".into()] {
            let split = shlex::split(&variable(&name).unwrap_or_default());
            words.extend(split.ok_or_else(|| format!("{name} has a quote that is never closed."))?);
        }
        Ok(words)
    }
}
