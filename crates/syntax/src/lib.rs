//! HCL, native and JSON: tokens, a tree with spans, diagnostics and the formatter. Never evaluates.

mod analysis;
mod body;
mod diagnostic;
mod escape;
mod expr;
mod file;
mod format;
mod identifier;
mod json;
mod lexer;
mod parser;
mod source;
mod traversal;

pub use body::{Attribute, Block, Body, BodySchema, Content, Label};
pub use diagnostic::{Diagnostic, DiagnosticCategory, DiagnosticData, Diagnostics, Severity};
pub use escape::quote;
pub use expr::{
    Access, AccessKind, Call, Expr, ExprKind, ForClause, ForExpr, JsonString, ObjectItem, Operator,
    TemplatePart,
};
pub use file::parse_file;
pub use format::format;
pub use identifier::{did_you_mean, find_closest_match, is_identifier};
pub use json::parse_json;
pub use parser::{MAX_NESTING, parse_expression, parse_template};
pub use source::{Position, SourceFile, Span};
pub use traversal::{Traversal, TraversalStep, parse_traversal};
