//! The change to one object: a heading that says what happens and why, and then its diff.

use anstyle::Style;
use firma_model::{
    Action, ActionReason, Change, ImportKey, InstanceAddr, InstanceKey, Mode, Schemas,
};
use firma_value::{Marks, Value};

use super::diff::{Drawing, Spot};
use super::escape::quoted;
use super::guard;
use crate::diff;
use crate::look::{BOLD, CYAN, GREEN, Look, RED, YELLOW};
use crate::page::Page;

/// A planned change, below an empty line.
pub(crate) fn planned(page: &mut Page, change: &Change, schemas: &Schemas) {
    let subject = match (&change.previous_addr, change.action) {
        (Some(previous), Action::NoOp) => previous,
        _ => &change.addr,
    };
    heading(page, subject, change);
    let fate = fate(change);
    match change.action {
        action if action.destroys() => page.paint(RED.bold(), fate),
        _ => page.put(fate),
    };
    page.end_line();
    if let Some(reason) = change.reason.and_then(|reason| because(reason, change)) {
        note(page, reason);
    }
    if change.deposed.is_some() {
        note(page, "left over from a replacement of this instance that did not finish");
    }
    if let Some(previous) = change.previous_addr.as_ref().filter(|_| change.action != Action::NoOp)
    {
        note(page, format_args!("moved from {previous}"));
    }
    if let Some(importing) = &change.importing {
        let key = match &importing.key {
            ImportKey::Id(id) => quoted(id),
            ImportKey::Identity(_) => "its identity".into(),
        };
        if change.metadata.adopted {
            note(page, format_args!("adopts {key} in the place of the object that vanished"));
        } else if change.action != Action::NoOp {
            note(page, format_args!("imported from {key}"));
        }
        if importing.generated_config.is_some() {
            note(page, "config will be generated");
        }
        if change.action.destroys() {
            page.paint(YELLOW, "  # Warning: this destroys the object that is imported").end_line();
        }
    }
    guard::notes(page, change);
    body(page, change, (&change.before.value, &change.after.value), schemas);
}

/// A change made outside firma, of which `after` is the part that matters.
pub(super) fn drifted(page: &mut Page, change: &Change, after: &Value, schemas: &Schemas) {
    match (&change.previous_addr, change.action) {
        (Some(previous), Action::NoOp) => heading(page, previous, change).put(fate(change)),
        (_, Action::Delete) => heading(page, &change.addr, change).put("has been deleted"),
        _ => heading(page, &change.addr, change).put("has changed"),
    };
    body(page.end_line(), change, (&change.before.value, after), schemas);
}

/// One line of explanation below a heading.
pub(super) fn note(page: &mut Page, text: impl std::fmt::Display) {
    page.put(format_args!("  # ({text})")).end_line();
}

/// `resource "type" "name" `, before the opening brace.
pub(super) fn opening(page: &mut Page, addr: &InstanceAddr) {
    let word = if addr.mode() == Mode::Managed { "resource" } else { addr.mode().name() };
    page.put(format_args!("{word} \"{}\" \"{}\" ", addr.type_name(), addr.resource.name.name));
}

/// A value as the user has asked to see it.
pub(super) fn revealed(value: &Value, look: Look) -> Value {
    if look.show_sensitive {
        value.without_marks(Marks::SENSITIVE | Marks::REDACTED)
    } else {
        value.clone()
    }
}

/// The three columns that stand for an action.
pub(super) fn symbol(page: &mut Page, action: Action) -> &mut Page {
    let symbol = match action {
        Action::NoOp => "   ",
        Action::Create => "  +",
        Action::Read => " <=",
        Action::Update => "  ~",
        Action::DeleteThenCreate => "-/+",
        Action::CreateThenDelete => "+/-",
        Action::Delete => "  -",
        Action::Forget => "  .",
        Action::ForgetThenCreate => "./+",
    };
    for sign in symbol.chars() {
        let style = match sign {
            '+' => GREEN,
            '-' | '.' => RED,
            '~' => YELLOW,
            '<' | '=' => CYAN,
            _ => Style::new(),
        };
        page.paint(style, sign);
    }
    page.spaces(1)
}

fn heading<'a>(page: &'a mut Page, subject: &InstanceAddr, change: &Change) -> &'a mut Page {
    page.end_line().paint(BOLD, format_args!("  # {subject}"));
    if let Some(key) = &change.deposed {
        page.paint(BOLD, format_args!(" {}", key.label()));
    }
    page.spaces(1)
}

/// What follows the address in the heading.
pub(crate) fn fate(change: &Change) -> String {
    let fate = match (change.action, change.reason) {
        (Action::NoOp, _) if change.previous_addr.is_some() => {
            return format!("has moved to {}", change.addr);
        }
        (Action::NoOp, _) if change.metadata.adopted => "will be adopted",
        (Action::NoOp, _) => "will be imported",
        (Action::Create, _) => "will be created",
        (Action::Read, _) => "will be read during apply",
        (Action::Update, _) => "will be updated in-place",
        (Action::Delete, _) => "will be destroyed",
        (Action::Forget, _) => "will be removed from the state but will not be destroyed",
        _ if change.metadata.undecided => "may be replaced",
        (Action::ForgetThenCreate, _) => {
            "must be replaced, and the old object will not be destroyed"
        }
        (_, Some(ActionReason::ReplaceBecauseTainted)) => "is tainted, so it must be replaced",
        (_, Some(ActionReason::ReplaceByRequest)) => "will be replaced, as requested",
        (_, Some(ActionReason::ReplaceByTriggers)) => {
            "will be replaced due to changes in replace_triggered_by"
        }
        _ => "must be replaced",
    };
    fate.into()
}

fn because(reason: ActionReason, change: &Change) -> Option<String> {
    let (addr, key) = (&change.addr, &change.addr.key);
    Some(match reason {
        ActionReason::DeleteBecauseNoResourceConfig => {
            format!("because {} is not in configuration", addr.resource.name)
        }
        ActionReason::DeleteBecauseNoModule => {
            format!("because {} is not in configuration", addr.module())
        }
        ActionReason::DeleteBecauseNoMoveTarget => {
            format!("because it was moved to {addr}, which is not in configuration")
        }
        ActionReason::DeleteBecauseCountIndex => {
            format!("because index {key} is out of range for count")
        }
        ActionReason::DeleteBecauseEachKey => format!("because key {key} is not in for_each map"),
        ActionReason::DeleteBecauseEnabledFalse => "because enabled is false".into(),
        ActionReason::DeleteBecauseWrongRepetition => match key {
            InstanceKey::None => "because resource uses count or for_each".into(),
            InstanceKey::Index(_) => "because resource does not use count".into(),
            InstanceKey::Name(_) => "because resource does not use for_each".into(),
        },
        ActionReason::ReadBecauseConfigUnknown => "its arguments are not all known yet".into(),
        ActionReason::ReadBecauseDependencyPending => {
            "it depends on something that is to change".into()
        }
        ActionReason::ReadBecauseCheckNested => "a check block needs it fresh".into(),
        ActionReason::ReplaceBecauseTainted
        | ActionReason::ReplaceByRequest
        | ActionReason::ReplaceByTriggers
        | ActionReason::ReplaceBecauseCannotUpdate => return None,
    })
}

fn body(page: &mut Page, change: &Change, (before, after): (&Value, &Value), schemas: &Schemas) {
    let addr = &change.addr;
    let schema = schemas.resource(&change.provider.source, addr.mode(), addr.type_name());
    // A forgotten object stays as it is.
    let after = if change.action == Action::Forget { before } else { after };
    let (before, after) = (revealed(before, page.look), revealed(after, page.look));
    let diff = diff::of_object(schema.map(|it| &*it.block), &before, &after, &change.replace_paths);
    opening(symbol(page, change.action), addr);
    let mut drawing = Drawing::new(page, true);
    if change.metadata.undecided {
        drawing.forces = "may force replacement";
    }
    drawing.value(&diff::Diff { forces: false, ..diff }, Spot::top(change.importing.is_some()));
    page.end_line();
}
