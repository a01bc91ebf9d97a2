//! Reads the kinds of argument that the language itself defines, and collects what is wrong.

use firma_syntax::{
    Attribute, Block, Body, BodySchema, Content, Diagnostic, Diagnostics, Expr, ExprKind, Span,
    Traversal,
};
use firma_value::{Type, Value};

use crate::{Condition, Reference, Repetition, Subject};

/// Goes on after an error, so that one run reports all of them.
#[derive(Default)]
pub(crate) struct Reader {
    pub diagnostics: Diagnostics,
}

impl Reader {
    pub fn error(&mut self, span: &Span, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(summary, detail).at(span));
    }

    pub fn warning(&mut self, span: &Span, summary: &str, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary, detail).at(span));
    }

    pub fn duplicate(&mut self, what: &str, span: &Span, first: &Span) {
        let detail = format!("It already stands at {first}, and there may be only one.");
        self.error(span, format!("Duplicate {what}"), detail);
    }

    pub fn content(&mut self, body: &Body, schema: &BodySchema) -> Content {
        let (content, diagnostics) = body.content(schema);
        self.diagnostics.extend(diagnostics);
        content
    }

    pub fn attributes(&mut self, body: &Body) -> Vec<Attribute> {
        let (attributes, diagnostics) = body.just_attributes();
        self.diagnostics.extend(diagnostics);
        attributes
    }

    /// Parts the meta-arguments of `schema` from the rest. What stands in a block named `_` joins
    /// the rest, which is how an argument may have the name of a meta-argument.
    pub fn meta_arguments(&mut self, body: &Body, schema: BodySchema) -> (Content, Body) {
        let (content, rest, diagnostics) = body.partial_content(&schema.block("_", &[]));
        self.diagnostics.extend(diagnostics);
        let Some(escape) = self.only(&content.blocks, "_") else { return (content, rest) };
        let (plain, _) = rest.just_attributes();
        for escaped in escape.body.just_attributes().0 {
            if let Some(first) = plain.iter().find(|plain| plain.name == escaped.name) {
                let what = format!("argument \"{}\"", escaped.name);
                self.duplicate(&what, &escaped.name_span, &first.name_span);
            }
        }
        let rest = match rest.as_native().zip(escape.body.as_native()) {
            Some(((arguments, blocks), (escaped, escaped_blocks))) => Body::from_native(
                [arguments, escaped].concat(),
                [blocks, escaped_blocks].concat(),
                rest.span().clone(),
            ),
            None => rest.with_override(&escape.body),
        };
        (content, rest)
    }

    /// The block of a kind that may stand once.
    pub fn only<'a>(
        &mut self,
        blocks: impl IntoIterator<Item = &'a Block>,
        kind: &str,
    ) -> Option<&'a Block> {
        let mut blocks = blocks.into_iter().filter(|block| &*block.kind == kind);
        let first = blocks.next()?;
        blocks.for_each(|block| self.duplicate(&format!("{kind} block"), &block.span, &first.span));
        Some(first)
    }

    fn constant(&mut self, expr: &Expr, name: &str, ty: &Type, wanted: &str) -> Option<Value> {
        let value = self.diagnostics.collect_result(firma_eval::constant(expr))?;
        let value = value.convert(ty).ok().filter(|value| !value.is_null());
        if value.is_none() {
            self.error(expr.span(), format!("Invalid {name}"), format!("It must be {wanted}."));
        }
        value
    }

    pub fn text_of(&mut self, expr: &Expr, name: &str) -> Option<String> {
        self.constant(expr, name, &Type::String, "a string")?.as_str().map(str::to_owned)
    }

    /// The same where null stands for an argument that is not set.
    pub fn text_or_null(&mut self, expr: &Expr, name: &str) -> Option<String> {
        let is_null = firma_eval::constant(expr).is_ok_and(|value| value.is_null());
        if is_null { None } else { self.text_of(expr, name) }
    }

    /// A constant string, if the argument is set.
    pub fn text(&mut self, content: &Content, name: &str) -> Option<String> {
        self.text_of(&content.attribute(name)?.expr, name)
    }

    /// A constant bool, if the argument is set.
    pub fn flag(&mut self, content: &Content, name: &str) -> Option<bool> {
        self.constant(&content.attribute(name)?.expr, name, &Type::Bool, "true or false")?.as_bool()
    }

    /// The items of a list that is written out, if the argument is set.
    pub fn list<'a>(&mut self, content: &'a Content, name: &str) -> &'a [Expr] {
        let Some(Attribute { expr, .. }) = content.attribute(name) else { return &[] };
        expr.as_list().unwrap_or_else(|| {
            let detail = "It must be a list that is written out between [ and ].";
            self.error(expr.span(), format!("Invalid {name}"), detail);
            &[]
        })
    }

    /// What a string holds, where a reference or a keyword belongs. JSON has no other way to write
    /// one, and the native syntax had none before Terraform 0.12.
    pub fn unquoted(&mut self, expr: &Expr) -> Expr {
        let Some(inner) = expr.parse_as_expression() else { return expr.clone() };
        if let ExprKind::String(text) = expr.kind() {
            let detail = format!("Write {text} without the quotes.");
            self.warning(expr.span(), "Quoted references and keywords are deprecated", detail);
        }
        inner
    }

    pub fn traversal(&mut self, expr: &Expr, name: &str) -> Option<Traversal> {
        let traversal = expr.as_traversal();
        if traversal.is_none() {
            let detail = "Only a plain reference may stand here: names with dots between them, \
                          and constant keys.";
            self.error(expr.span(), format!("Invalid {name}"), detail);
        }
        traversal
    }

    /// The meaning of a keyword argument, if it is set.
    pub fn keyword<T: Copy>(
        &mut self,
        content: &Content,
        name: &str,
        choices: [(&str, T); 2],
    ) -> Option<T> {
        let expr = self.unquoted(&content.attribute(name)?.expr);
        let choice = choices.iter().find(|(word, _)| expr.as_keyword() == Some(word));
        if choice.is_none() {
            let [(one, _), (other, _)] = choices;
            let detail = format!("It must be {one} or {other}.");
            self.error(expr.span(), format!("Invalid {name}"), detail);
        }
        choice.map(|(_, meaning)| *meaning)
    }

    pub fn depends_on(&mut self, content: &Content) -> Vec<Reference> {
        let items = self.list(content, "depends_on");
        items.iter().filter_map(|item| self.dependency(item)).collect()
    }

    fn dependency(&mut self, item: &Expr) -> Option<Reference> {
        let item = self.unquoted(item);
        let traversal = self.traversal(&item, "depends_on")?;
        let reference = self.diagnostics.collect_result(Reference::parse(&traversal))?;
        let has_key = !reference.rest.is_empty() && reference.attribute().is_none();
        let allowed_steps = match &reference.subject {
            Subject::Variable(_) | Subject::Local(_) | Subject::SelfObject => 0,
            Subject::Resource(_) => usize::from(has_key),
            Subject::Call { .. } => usize::from(has_key) + 1,
            Subject::Count | Subject::Each | Subject::Path | Subject::Terraform => 1,
        };
        if reference.rest.len() > allowed_steps {
            let detail = format!("It takes whole objects. Write {} alone.", reference.subject);
            self.error(&reference.span, "Invalid depends_on", detail);
        }
        Some(reference)
    }

    /// The blocks of `kind`, each with a condition and a message.
    pub fn conditions(&mut self, content: &Content, kind: &str) -> Vec<Condition> {
        let schema = BodySchema::new().required("condition").required("error_message");
        let blocks = content.blocks.iter().filter(|block| &*block.kind == kind);
        let conditions = blocks.filter_map(|block| {
            let content = self.content(&block.body, &schema);
            let condition = content.attribute("condition")?.expr.clone();
            if condition.traversals().is_empty() {
                let detail = "It refers to nothing, so its result is always the same.";
                self.error(condition.span(), format!("Invalid {kind} condition"), detail);
            }
            let error_message = content.attribute("error_message")?.expr.clone();
            Some(Condition { condition, error_message, span: block.span.clone() })
        });
        conditions.collect()
    }

    /// Reads `count`, `for_each` and the `enabled` of `lifecycle`. `None` if none is set.
    pub fn repetition(&mut self, own: &Content, lifecycle: Option<&Content>) -> Option<Repetition> {
        let forms = [
            (own.attribute("count"), Repetition::Count as fn(Expr) -> Repetition),
            (own.attribute("for_each"), Repetition::ForEach),
            (lifecycle.and_then(|lifecycle| lifecycle.attribute("enabled")), Repetition::Enabled),
        ];
        let mut written = forms.into_iter().filter_map(|(argument, form)| Some((argument?, form)));
        let (first, form) = written.next()?;
        for (other, _) in written {
            let summary = format!("Both {} and {} are set", first.name, other.name);
            let detail = "Each decides how many instances there are. Keep one of them.";
            self.error(&other.name_span, summary, detail);
        }
        Some(form(first.expr.clone()))
    }
}
