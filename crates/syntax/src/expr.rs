//! The abstract syntax tree of an expression.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{Diagnostic, Span};

/// An expression, in either syntax. Cheap to clone.
#[derive(Clone)]
pub struct Expr(Arc<(ExprKind, Span)>);

/// The kinds of expression. Operator chains and access chains are flat lists, so only brackets and
/// conditionals increase the tree depth, which the parser limits.
#[derive(Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    /// The source text of a number literal.
    Number(Arc<str>),
    /// A quoted string or heredoc without template sequences, after unescaping.
    String(Arc<str>),
    /// A JSON string: a literal where a constant is expected, and a template elsewhere.
    JsonString(Box<JsonString>),
    /// An unquoted identifier used as an object key. It is a literal, not a reference.
    BareKey(Arc<str>),
    /// A template with interpolations or directives. It always evaluates to a string.
    Template(Vec<TemplatePart>),
    /// `"${x}"`, which evaluates to `x` without conversion to a string.
    Interpolation(Expr),
    Parenthesized(Expr),
    Tuple(Vec<Expr>),
    Object(Vec<ObjectItem>),
    /// An identifier followed by zero or more access steps.
    Reference {
        root: Arc<str>,
        steps: Vec<Access>,
    },
    /// Access steps applied to an expression that is not an identifier.
    Access {
        base: Expr,
        steps: Vec<Access>,
    },
    Call(Call),
    Not(Expr),
    Negate(Expr),
    /// A left-associative chain of binary operations.
    Operation {
        first: Expr,
        rest: Vec<(Operator, Expr)>,
    },
    Conditional {
        condition: Expr,
        then_branch: Expr,
        else_branch: Expr,
    },
    For(Box<ForExpr>),
}

/// A JSON string, which is a literal, a template or an expression depending on its context.
#[derive(Debug)]
pub struct JsonString {
    pub(crate) text: Arc<str>,
    pub(crate) span: Span,
    pub(crate) offset_map: Vec<(usize, usize)>,
    pub(crate) template: OnceLock<Result<Expr, Diagnostic>>,
}

/// One attribute, index or splat access.
#[derive(Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub span: Span,
}

/// The kinds of access step.
#[derive(Debug)]
pub enum AccessKind {
    /// `.name`
    Attr(Arc<str>),
    /// `[key]` or `.0`
    Index(Expr),
    /// `[*]` or `.*`, with the steps that apply to each element.
    Splat(Vec<Access>),
}

/// `key = value` in an object.
#[derive(Clone, Debug)]
pub struct ObjectItem {
    pub key: Expr,
    pub value: Expr,
}

/// A function call.
#[derive(Clone, Debug)]
pub struct Call {
    /// The fully qualified name, such as `provider::aws::arn_parse`.
    pub name: Arc<str>,
    pub name_span: Span,
    pub arguments: Vec<Expr>,
    /// Whether `...` follows the last argument.
    pub expands_last_argument: bool,
}

impl Call {
    /// Returns the name without the optional `core::` namespace of built-in functions.
    pub fn unqualified_name(&self) -> &str {
        self.name.strip_prefix("core::").unwrap_or(&self.name)
    }
}

/// `for key, value in collection`, in an expression or a template.
#[derive(Debug)]
pub struct ForClause {
    pub key_name: Option<Arc<str>>,
    pub value_name: Arc<str>,
    pub collection: Expr,
}

/// A `for` expression. It builds an object if it has a `key`, and otherwise a tuple.
#[derive(Debug)]
pub struct ForExpr {
    pub head: ForClause,
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether `...` follows the value, which groups the values by key.
    pub is_grouping: bool,
    pub condition: Option<Expr>,
}

/// A literal, interpolation or directive in a template.
#[derive(Debug)]
pub enum TemplatePart {
    Text(String),
    Value(Expr),
    If { condition: Expr, then_branch: Vec<TemplatePart>, else_branch: Vec<TemplatePart> },
    For { head: ForClause, body: Vec<TemplatePart> },
}

/// A binary operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

impl Expr {
    /// Creates an expression, such as the constant default for an omitted argument.
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self(Arc::new((kind, span)))
    }

    /// The kind of the expression.
    pub fn kind(&self) -> &ExprKind {
        &self.0.0
    }

    /// The source span of the expression.
    pub fn span(&self) -> &Span {
        &self.0.1
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.span().text())
    }
}
