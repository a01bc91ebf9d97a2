//! Static analysis of native and JSON expressions, without evaluation.

use std::sync::Arc;

use crate::parser::SourceSlice;
use crate::{
    Access, AccessKind, Call, Expr, ExprKind, ForClause, ObjectItem, Span, TemplatePart, Traversal,
    TraversalStep, is_identifier,
};

impl Expr {
    /// Returns the text of a string literal, a bare key or any JSON string.
    pub fn as_str(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::String(text) | ExprKind::BareKey(text) => Some(text),
            ExprKind::JsonString(string) => Some(string.text()),
            _ => None,
        }
    }

    /// Returns the identifier, if the expression is a single identifier.
    pub fn as_keyword(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::Null => Some("null"),
            ExprKind::Bool(true) => Some("true"),
            ExprKind::Bool(false) => Some("false"),
            ExprKind::BareKey(name) => Some(name),
            ExprKind::Reference { root, steps } if steps.is_empty() => Some(root),
            ExprKind::JsonString(string) => {
                Some(string.text().trim()).filter(|text| is_identifier(text))
            }
            _ => None,
        }
    }

    /// Returns the expression as a traversal, if it is an identifier followed only by static steps.
    pub fn as_traversal(&self) -> Option<Traversal> {
        match self.kind() {
            ExprKind::Reference { root, steps } => Some(self.traversal_prefix(root, steps))
                .filter(|prefix| prefix.steps.len() == steps.len()),
            ExprKind::JsonString(_) => self.parse_as_expression()?.as_traversal(),
            _ => {
                let root = self.as_keyword()?.into();
                Some(Traversal { root, steps: Vec::new(), span: self.span().clone() })
            }
        }
    }

    /// Returns the elements, if the expression is a tuple constructor.
    pub fn as_list(&self) -> Option<&[Expr]> {
        if let ExprKind::Tuple(items) = self.kind() { Some(items) } else { None }
    }

    /// Returns the key-value pairs, if the expression is an object constructor.
    pub fn as_map(&self) -> Option<&[ObjectItem]> {
        if let ExprKind::Object(items) = self.kind() { Some(items) } else { None }
    }

    /// Returns the function call, if the expression is one.
    pub fn as_call(&self) -> Option<Call> {
        match self.kind() {
            ExprKind::Call(call) => Some(call.clone()),
            ExprKind::JsonString(_) => self.parse_as_expression()?.as_call(),
            _ => None,
        }
    }

    /// Parses the contents of a quoted or JSON string as an expression. Returns `None` on failure.
    pub fn parse_as_expression(&self) -> Option<Expr> {
        let source_slice = match self.kind() {
            ExprKind::JsonString(string) => string.source_slice(),
            ExprKind::String(text) => {
                let (file, start) = (self.span().file(), self.span().range().start + 1);
                SourceSlice { text, file, start, offset_map: &[] }
            }
            _ => return None,
        };
        source_slice.parse_expression().ok()
    }

    /// Returns the static traversal prefix of each reference to a free variable.
    pub fn traversals(&self) -> Vec<Traversal> {
        let mut traversals = Vec::new();
        self.walk(&mut |expr, bound_names| {
            if let ExprKind::Reference { root, steps } = expr.kind()
                && !bound_names.contains(&&**root)
            {
                traversals.push(expr.traversal_prefix(root, steps));
            }
        });
        traversals
    }

    /// Returns all function calls in the expression, in pre-order.
    pub fn function_calls(&self) -> Vec<Call> {
        let mut calls = Vec::new();
        self.walk(&mut |expr, _| {
            if let ExprKind::Call(call) = expr.kind() {
                calls.push(call.clone());
            }
        });
        calls
    }

    /// Calls `visit` on each subexpression in pre-order, with the loop variables in scope there.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr, &[&'a str])) {
        ExprWalker { visit, bound_names: Vec::new() }.walk_expr(self);
    }

    fn traversal_prefix(&self, root: &Arc<str>, accesses: &[Access]) -> Traversal {
        let steps: Vec<_> = accesses.iter().map_while(Access::as_traversal_step).collect();
        let start = self.span().range().start;
        let last = accesses.split_at(steps.len()).0.last();
        let end = last.map_or(start + root.len(), |last| last.span.range().end);
        Traversal { root: root.clone(), steps, span: Span::new(self.span().file(), start..end) }
    }
}

impl Access {
    /// Converts the access to a traversal step, if it needs no evaluation.
    pub fn as_traversal_step(&self) -> Option<TraversalStep> {
        match &self.kind {
            AccessKind::Attr(name) => Some(TraversalStep::Attr(name.clone())),
            AccessKind::Index(key) => match key.kind() {
                ExprKind::String(text) => Some(TraversalStep::Key(text.clone())),
                ExprKind::Number(text) => Some(TraversalStep::Index(text.clone())),
                _ => None,
            },
            AccessKind::Splat(_) => None,
        }
    }
}

struct ExprWalker<'a, 'v> {
    visit: &'v mut dyn FnMut(&'a Expr, &[&'a str]),
    bound_names: Vec<&'a str>,
}

impl<'a> ExprWalker<'a, '_> {
    fn walk_all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.walk_expr(expr));
    }

    fn walk_expr(&mut self, expr: &'a Expr) {
        use ExprKind::*;
        (self.visit)(expr, &self.bound_names);
        match expr.kind() {
            Null | Bool(_) | Number(_) | String(_) | BareKey(_) => {}
            // A template that does not parse is reported when it is evaluated.
            JsonString(string) => self.walk_all(string.template().ok()),
            Template(parts) => self.walk_template_parts(parts),
            Interpolation(inner) | Parenthesized(inner) | Not(inner) | Negate(inner) => {
                self.walk_expr(inner)
            }
            Tuple(items) => self.walk_all(items),
            Object(items) => self.walk_all(items.iter().flat_map(|item| [&item.key, &item.value])),
            Reference { steps, .. } => self.walk_steps(steps),
            Access { base, steps } => {
                self.walk_expr(base);
                self.walk_steps(steps);
            }
            // The second argument of `convert` is a type constraint, whose keywords are not
            // references.
            Call(call) if call.unqualified_name() == "convert" => {
                self.walk_all(call.arguments.first());
            }
            Call(call) => self.walk_all(&call.arguments),
            Operation { first, rest } => {
                self.walk_expr(first);
                self.walk_all(rest.iter().map(|(_, operand)| operand));
            }
            Conditional { condition, then_branch, else_branch } => {
                self.walk_all([condition, then_branch, else_branch])
            }
            For(for_expr) => self.walk_loop(&for_expr.head, |walker| {
                walker.walk_all(
                    for_expr.key.iter().chain([&for_expr.value]).chain(&for_expr.condition),
                );
            }),
        }
    }

    fn walk_steps(&mut self, steps: &'a [Access]) {
        for step in steps {
            match &step.kind {
                AccessKind::Attr(_) => {}
                AccessKind::Index(key) => self.walk_expr(key),
                AccessKind::Splat(element_steps) => self.walk_steps(element_steps),
            }
        }
    }

    fn walk_template_parts(&mut self, parts: &'a [TemplatePart]) {
        for part in parts {
            match part {
                TemplatePart::Text(_) => {}
                TemplatePart::Value(expr) => self.walk_expr(expr),
                TemplatePart::If { condition, then_branch, else_branch } => {
                    self.walk_expr(condition);
                    self.walk_template_parts(then_branch);
                    self.walk_template_parts(else_branch);
                }
                TemplatePart::For { head, body } => {
                    self.walk_loop(head, |walker| walker.walk_template_parts(body))
                }
            }
        }
    }

    fn walk_loop(&mut self, head: &'a ForClause, body: impl FnOnce(&mut Self)) {
        self.walk_expr(&head.collection);
        let outer_count = self.bound_names.len();
        self.bound_names.extend(head.key_name.as_deref());
        self.bound_names.push(&head.value_name);
        body(self);
        self.bound_names.truncate(outer_count);
    }
}
