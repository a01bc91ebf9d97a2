//! The `resource` block that describes an imported object, for `-generate-config-out`.

use firma_model::{Attribute, Block, InstanceAddr, NestedBlock, Nesting};
use firma_syntax::{is_identifier, quote};
use firma_value::{Kind, Path, Step, Value, json};

use super::arguments::{is_legacy, parse_document};
use super::attributes::{each_object, is_single};

/// A formatted block that evaluates to `config`. `provider` is the text of a `provider` argument,
/// if one is needed.
pub(crate) fn generate_config(
    addr: &InstanceAddr,
    block: &Block,
    config: &Value,
    provider: Option<&str>,
) -> String {
    let mut items: Vec<Item> =
        provider.iter().map(|text| Item::Argument("provider".into(), text.to_string())).collect();
    let is_legacy_id =
        |item: &Item| is_legacy(block) && matches!(item, Item::Argument(name, _) if name == "id");
    items.extend(list_items(block, config).into_iter().filter(|item| !is_legacy_id(item)));
    let name = &addr.resource.name;
    format!("resource {} {} {}\n", quote(&name.type_name), quote(&name.name), braces(items))
}

enum Item {
    Argument(String, String),
    Block(String),
}

fn list_items(block: &Block, config: &Value) -> Vec<Item> {
    let mut items = Vec::new();
    for (name, attribute) in &block.attributes {
        if let Some(text) = config.get(name).and_then(|value| format_argument(attribute, value)) {
            items.push(Item::Argument(name.to_string(), text));
        }
    }
    for (name, nested) in &block.blocks {
        let is_set = |value: &&Value| !value.is_null() && **value != nested.empty_value();
        let Some(value) = config.get(name).filter(is_set) else { continue };
        each_object(nested, value, &mut Path::new(), |object, path| {
            let label = path.first().and_then(Step::name).map(|label| quote(label) + " ");
            let body = braces(list_items(&nested.block, object));
            items.push(Item::Block(format!("{name} {}{body}", label.unwrap_or_default())));
        });
    }
    items
}

/// `None` for an attribute that is better left out.
fn format_argument(attribute: &Attribute, value: &Value) -> Option<String> {
    if !attribute.is_argument() || (attribute.docs.deprecated && value.is_null()) {
        return None;
    }
    Some(match &attribute.nested {
        _ if attribute.sensitive => "null # sensitive".into(),
        _ if attribute.write_only => "null # write-only".into(),
        Some(nested) if !value.is_null() => format_nested(nested, value),
        _ => literal(value),
    })
}

fn format_nested(nested: &NestedBlock, value: &Value) -> String {
    let object = |object: &Value| match object.is_null() {
        true => "null".into(),
        false => braces(list_items(&nested.block, object)),
    };
    match nested.nesting {
        _ if is_single(nested) => object(value),
        Nesting::Map => entries(value, object),
        _ => elements(value, object),
    }
}

fn literal(value: &Value) -> String {
    match value.kind() {
        Kind::Null | Kind::Unknown(_) => "null".into(),
        Kind::Bool(value) => value.to_string(),
        Kind::Number(number) if number.is_infinite() => quote(&number.to_string()),
        Kind::Number(number) => number.to_string(),
        // A document reads better as an expression, but only one that gives the same bytes will do.
        Kind::String(text) => parse_document(text)
            .filter(|document| json::encode_untyped(document).is_ok_and(|again| again == **text))
            .map_or_else(|| quote(text), |document| format!("jsonencode({})", literal(&document))),
        Kind::List(_) | Kind::Set(_) | Kind::Tuple(_) => elements(value, literal),
        Kind::Map(_) | Kind::Object(_) => entries(value, literal),
    }
}

fn elements(value: &Value, write: impl Fn(&Value) -> String) -> String {
    let texts: Vec<_> = value.elements().unwrap_or_default().iter().map(write).collect();
    if !texts.iter().any(|text| text.contains('\n')) {
        return format!("[{}]", texts.join(", "));
    }
    format!("[\n{}]", texts.iter().map(|text| indent(&format!("{text},"))).collect::<String>())
}

fn entries(value: &Value, write: impl Fn(&Value) -> String) -> String {
    let item = |(key, value): &(firma_value::Str, Value)| {
        // A bare `for` would start a for expression.
        let bare = is_identifier(key) && &**key != "for";
        Item::Argument(if bare { key.to_string() } else { quote(key) }, write(value))
    };
    braces(value.entries().unwrap_or_default().iter().map(item).collect())
}

/// The items between braces, with the `=` of neighbouring one-line arguments aligned.
fn braces(items: Vec<Item>) -> String {
    if items.is_empty() {
        return "{}".into();
    }
    let width = |item: &Item| match item {
        Item::Argument(name, text) if !text.contains('\n') => Some(name.chars().count()),
        _ => None,
    };
    let mut body = String::new();
    for run in items.chunk_by(|a, b| width(a).is_some() && width(b).is_some()) {
        let width = run.iter().filter_map(width).max().unwrap_or(0);
        body.extend(run.iter().map(|item| match item {
            Item::Argument(name, text) => {
                let padding = " ".repeat(width.saturating_sub(name.chars().count()));
                indent(&format!("{name}{padding} = {text}"))
            }
            Item::Block(text) => indent(text),
        }));
    }
    format!("{{\n{body}}}")
}

fn indent(text: &str) -> String {
    text.lines().flat_map(|line| ["  ", line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use firma_value::Type;

    use super::super::extract_arguments;
    use super::super::fixture::{object, schema};
    use super::*;

    fn generated(block: &Block, value: &Value, provider: Option<&str>) -> String {
        generate_config(
            &"a_b.c".parse().unwrap(),
            block,
            &extract_arguments(block, value),
            provider,
        )
    }

    #[test]
    fn arguments_are_written_and_secrets_are_not() {
        let value = object(
            r#"{"id":"i","name":"${x}\n","zone":"{\"a\":[1]}","vault":{"k":"secret"},
            "tags":{"for":"{ }","a b":""},"map":{"k":{"port":1,"key":"secret"}},"rules":[{"id":"i"}]}"#,
        );
        let want = r#"resource "a_b" "c" {
  provider = a.west
  name     = "$${x}\n"
  rules = [
    {
      key   = null # sensitive
      mode  = null
      port  = null
      token = null # write-only
    },
  ]
  tags = {
    "a b" = ""
    "for" = "{ }"
  }
  vault = null # sensitive
  zone = jsonencode({
    a = [1]
  })
  map "k" {
    key   = null # sensitive
    mode  = null
    port  = 1
    token = null # write-only
  }
}
"#;
        assert_eq!(generated(&schema(), &value, Some("a.west")), want);
    }

    #[test]
    fn a_legacy_id_and_its_empty_strings_are_not_arguments() {
        let id = Attribute { computed: true, ..Attribute::optional(Type::String) };
        let block =
            Block::from_attributes([("id", id), ("note", Attribute::optional(Type::String))]);
        let value = Value::object([("id", Value::string("i")), ("note", Value::string(""))]);
        assert_eq!(generated(&block, &value, None), "resource \"a_b\" \"c\" {\n  note = null\n}\n");
    }
}
