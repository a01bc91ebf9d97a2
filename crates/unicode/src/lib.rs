//! Character properties as Go 1.25 defines them, which is Unicode 15.0.
//!
//! The other engines are built with those tables, and the order of a set or the result of `upper`
//! can force a replacement. The standard library's tables change with the Rust toolchain, so every
//! property here is restricted to the characters that Unicode 15.0 assigns.

mod case;
mod category;

pub use case::{to_lowercase, to_titlecase, to_uppercase};
pub use category::{is_letter_or_digit, is_printable};
