//! A safe face for libyaml's parser.
//!
//! OpenTofu reads YAML as libyaml does. Parsers of YAML 1.2 refuse common files that it takes,
//! such as a `]` in line with its key, and end a final block scalar with a line break it lacks.
#![expect(unsafe_code, reason = "libyaml-rs keeps the interface of the C library")]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as yaml;

#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain,
    Quoted,
    Block,
}

/// What may stand before a node.
pub(super) struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(super) enum Event {
    DocumentStart,
    Alias(String),
    Scalar(Properties, String, Style),
    SequenceStart(Properties),
    MappingStart(Properties),
    CollectionEnd,
    StreamEnd,
    Other,
}

pub(super) struct Parser<'a> {
    /// Boxed, because it points at itself. It is reached only through this pointer.
    raw: *mut yaml::yaml_parser_t,
    text: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let raw = Box::into_raw(Box::<yaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is valid for writes, and the text outlives it. Initialising cannot fail,
        // since the library aborts when it is out of memory.
        unsafe {
            let _ = yaml::yaml_parser_initialize(raw);
            yaml::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    /// The next event and its line, or else what is wrong.
    pub fn next(&mut self) -> Result<(Event, u64), String> {
        let mut slot = MaybeUninit::<yaml::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised, and its messages are static C strings. On success it
        // has filled the event, which is copied before it is deleted.
        unsafe {
            if !yaml::yaml_parser_parse(self.raw, slot.as_mut_ptr()).ok {
                let parser = &**self.raw;
                let problem = owned(parser.problem.cast()).unwrap_or_default();
                return Err(match parser.error {
                    yaml::YAML_READER_ERROR => {
                        format!("at byte {}, {problem}", parser.problem_offset)
                    }
                    _ => format!("on line {}, {problem}", parser.problem_mark.line + 1),
                });
            }
            let raw = slot.assume_init_mut();
            let event = (copy(raw), raw.start_mark.line + 1);
            yaml::yaml_event_delete(raw);
            Ok(event)
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` boxed and initialised it, and nothing else owns it.
        unsafe {
            yaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw));
        }
    }
}

/// # Safety
///
/// The event must be as the parser left it.
unsafe fn copy(event: &yaml::yaml_event_t) -> Event {
    // SAFETY: the type tells which member of the union is set. Names are null or C strings, and a
    // scalar has `length` bytes in an allocation of its own.
    unsafe {
        let named = |anchor, tag| Properties { anchor: owned(anchor), tag: owned(tag) };
        match event.type_ {
            yaml::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            yaml::YAML_ALIAS_EVENT => {
                Event::Alias(owned(event.data.alias.anchor).unwrap_or_default())
            }
            yaml::YAML_SCALAR_EVENT => {
                let scalar = event.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let style = match scalar.style {
                    yaml::YAML_PLAIN_SCALAR_STYLE => Style::Plain,
                    yaml::YAML_LITERAL_SCALAR_STYLE | yaml::YAML_FOLDED_SCALAR_STYLE => {
                        Style::Block
                    }
                    _ => Style::Quoted,
                };
                let text = String::from_utf8_lossy(bytes).into_owned();
                Event::Scalar(named(scalar.anchor, scalar.tag), text, style)
            }
            yaml::YAML_SEQUENCE_START_EVENT => {
                let start = event.data.sequence_start;
                Event::SequenceStart(named(start.anchor, start.tag))
            }
            yaml::YAML_MAPPING_START_EVENT => {
                let start = event.data.mapping_start;
                Event::MappingStart(named(start.anchor, start.tag))
            }
            yaml::YAML_SEQUENCE_END_EVENT | yaml::YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            yaml::YAML_STREAM_END_EVENT | yaml::YAML_NO_EVENT => Event::StreamEnd,
            _ => Event::Other,
        }
    }
}

/// # Safety
///
/// The pointer must be null, or lead to a C string.
unsafe fn owned(text: *const u8) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}
