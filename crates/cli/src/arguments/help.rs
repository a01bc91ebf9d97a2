//! Help texts and usage errors, with flags as users type them.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};

use super::is_boolean;
use super::rewrite::Line;

const WIDTH: usize = 100;

/// A name as it is typed, and what it means.
pub(super) type Row = (String, String);

/// What there is to say about one command.
pub(super) struct Help {
    pub usage: String,
    pub about: String,
    pub commands: Vec<Row>,
    pub operands: Vec<Row>,
    pub options: Vec<Row>,
    pub common_options: Vec<Row>,
}

impl Help {
    /// For the command that a line names.
    pub fn of(line: &Line) -> Self {
        let rows = |wanted: fn(&Arg) -> bool| -> Vec<_> {
            let args = line.arguments().filter(|arg| !arg.is_hide_set() && wanted(arg));
            args.map(|arg| (spelling(arg), describe(arg))).collect()
        };
        let operands = rows(Arg::is_positional);
        let mut options = rows(|arg| !arg.is_positional() && !arg.is_global_set());
        options.sort();
        let commands: Vec<_> = (line.command.get_subcommands().filter(|it| !it.is_hide_set()))
            .map(|inner| (inner.get_name().to_owned(), about(inner)))
            .collect();

        let mut usage = vec![line.path.join(" "), "[options]".into()];
        usage.extend(operands.iter().map(|(name, _)| name.clone()));
        usage.extend((!commands.is_empty()).then(|| "COMMAND".to_owned()));
        let (usage, about) = (usage.join(" "), about(line.command));
        Self { usage, about, commands, operands, options, common_options: rows(Arg::is_global_set) }
    }
}

/// The help of the command that a line names.
pub(super) fn render(line: &Line) -> String {
    let help = Help::of(line);
    let mut text = format!("Usage: {}\n\n{}.\n", help.usage, help.about);
    let sections = [
        ("Commands", help.commands),
        ("Arguments", help.operands),
        ("Options", help.options),
        ("Options of every command", help.common_options),
    ];
    for (title, rows) in sections {
        if !rows.is_empty() {
            text += &format!("\n{title}:\n{}", table(&rows));
        }
    }
    text
}

pub(super) fn about(command: &Command) -> String {
    command.get_about().map_or_default(ToString::to_string)
}

fn spelling(arg: &Arg) -> String {
    let value = arg.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str());
    let repeats = if matches!(arg.get_action(), clap::ArgAction::Append) { "..." } else { "" };
    match flag_start(arg) {
        None if arg.is_required_set() => format!("{value}{repeats}"),
        None => format!("[{value}{repeats}]"),
        Some(flag) if is_boolean(arg) => flag,
        Some(flag) => flag + value,
    }
}

/// A flag as it is typed, up to a value that the user chooses. An operand has none.
pub(super) fn flag_start(arg: &Arg) -> Option<String> {
    let ending = match is_boolean(arg) {
        false => "=",
        true if arg.get_default_values() == ["true"] => "=false",
        true => "",
    };
    Some(format!("-{}{ending}", arg.get_long()?))
}

pub(super) fn describe(arg: &Arg) -> String {
    let help = arg.get_help().map_or_default(ToString::to_string);
    match arg.get_default_values().first().filter(|_| !is_boolean(arg)) {
        Some(default) => format!("{help} (default: {})", default.to_string_lossy()),
        None => help,
    }
}

fn table(rows: &[Row]) -> String {
    let column = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let indent = " ".repeat(column + 4);
    let row = |(name, text): &Row| {
        let first = format!("  {name:column$}  ");
        let layout =
            textwrap::Options::new(WIDTH).initial_indent(&first).subsequent_indent(&indent);
        textwrap::fill(text, layout) + "\n"
    };
    rows.iter().map(row).collect()
}

/// Says what is wrong with a command line.
pub(super) fn explain(error: &clap::Error, path: &[&str]) -> String {
    let get = |kind| error.get(kind).map_or_default(ToString::to_string);
    // clap spells a flag as `--name <VALUE>` or `--name[=<VALUE>]`.
    let name = |kind| match get(kind).strip_prefix('-') {
        Some(flag) => flag.split([' ', '[', '=']).next().unwrap_or_default().to_owned(),
        None => get(kind).replace(['<', '>'], ""),
    };
    let suggestion = |name: String| match name.is_empty() {
        true => name,
        false => format!(" Did you mean {name}?"),
    };
    let argument = name(ContextKind::InvalidArg);
    let problem = match error.kind() {
        ErrorKind::UnknownArgument if argument.starts_with('-') => {
            format!("There is no option {argument}.{}", suggestion(name(ContextKind::SuggestedArg)))
        }
        // The word is not repeated: it may be the second half of a secret that lacks its quotes.
        ErrorKind::UnknownArgument => {
            "There are too many arguments. To work in another folder, use -chdir.".into()
        }
        ErrorKind::InvalidSubcommand => {
            let nearest = suggestion(get(ContextKind::SuggestedSubcommand));
            format!("There is no command {:?}.{nearest}", get(ContextKind::InvalidSubcommand))
        }
        ErrorKind::ArgumentConflict => {
            format!("{argument} cannot be used with {}.", name(ContextKind::PriorArg))
        }
        ErrorKind::MissingRequiredArgument => format!("{argument} is needed."),
        ErrorKind::InvalidValue if get(ContextKind::InvalidValue).is_empty() => {
            format!("{argument} needs a value.")
        }
        ErrorKind::InvalidValue => {
            format!("{argument} must be one of {}.", get(ContextKind::ValidValue))
        }
        kind => match std::error::Error::source(error) {
            Some(cause) => format!("The value of {argument} is not valid: {cause}"),
            None => format!("{argument}: {kind}."),
        },
    };
    format!("{problem}\n\nFor the usage, run: {} -help", path.join(" "))
}
