//! A state, its objects, and its outputs.

use std::io::{self, Write};

use firma_model::Schemas;
use firma_state::State;
use firma_value::Marks;

use super::change::{opening, revealed};
use super::diff::{Drawing, Spot};
use crate::diff;
use crate::look::{BOLD, Look};
use crate::page::Page;
use crate::stored::Stored;

/// The text of `show` for a state.
pub fn state(out: &mut dyn Write, state: &State, schemas: &Schemas, look: Look) -> io::Result<()> {
    let mut page = Page::new(look);
    if state.resources.is_empty() && state.outputs.is_empty() {
        return page.put("The state is empty.").end_line().flush_to(out);
    }
    objects(out, state, schemas, look)?;
    if !state.outputs.is_empty() {
        page.end_line().paint(BOLD, "Outputs:").end_line().end_line();
    }
    for (name, output) in &state.outputs {
        let value = revealed(
            &output.redacted_value().marked(if output.sensitive {
                Marks::SENSITIVE
            } else {
                Marks::NONE
            }),
            look,
        );
        let diff = diff::of_value(Some(&value), Some(&value));
        Drawing::new(&mut page, false).entry(name, 0, &diff, Spot::top(true));
    }
    page.flush_to(out)
}

/// The text of `output`: each name with its value.
pub fn outputs(out: &mut dyn Write, state: &State, look: Look) -> io::Result<()> {
    let mut page = Page::new(look);
    for (name, output) in &state.outputs {
        page.put(name).put(" = ");
        if output.sensitive && !look.show_sensitive {
            page.put("<sensitive>");
        } else {
            page.put(super::value(&revealed(&output.redacted_value(), look)));
        }
        page.end_line().flush_to(out)?;
    }
    Ok(())
}

/// The text of `state show`: the objects of a state, without its outputs.
pub fn objects(
    out: &mut dyn Write,
    state: &State,
    schemas: &Schemas,
    look: Look,
) -> io::Result<()> {
    let mut page = Page::new(look);
    for (position, stored) in Stored::all(state, schemas).enumerate() {
        if position > 0 {
            page.end_line();
        }
        page.put(format_args!("# {}:", stored.addr));
        if let Some(key) = stored.deposed {
            page.put(format_args!(" {}", key.label()));
        } else if stored.object.tainted {
            page.put(" (tainted)");
        }
        opening(page.end_line(), &stored.addr);
        let (value, schema) = stored.decode();
        let value = revealed(&value, look);
        let diff = diff::of_object(schema, &value, &value, &[]);
        Drawing::new(&mut page, false).value(&diff, Spot::top(true));
        page.end_line().flush_to(out)?;
    }
    Ok(())
}
