//! Bodies, decoded by a schema.

use firma_config::{Bound, Decoded, Place, decode};
use firma_eval::{Host, Read, Resolved, Scope};
use firma_model::{Attribute, Block, NestedBlock, Nesting};
use firma_syntax::{Diagnostic, Diagnostics, Span};
use firma_value::{Marks, Step, Type, Value, json};

use crate::load;

fn schema() -> Block {
    let text = || Attribute::optional(Type::String);
    let leaf = || Block::from_attributes([("a", text()), ("b", text())]);
    let mut rule = leaf();
    rule.blocks.insert("port".into(), NestedBlock::new(Nesting::List, leaf()));
    let nested = Block::from_attributes([
        ("need", Attribute::required(Type::Number)),
        ("b", text()),
        ("id", Attribute::computed(Type::String)),
    ]);
    let mut schema = Block::from_attributes([
        ("name", text()),
        ("count", text()),
        ("id", Attribute::computed(Type::String)),
        ("tags", Attribute::optional(Type::map(Type::String))),
        ("route", Attribute::optional(Type::list(leaf().ty().clone()))),
        (
            "disks",
            Attribute {
                optional: true,
                ..Attribute::nested(NestedBlock::new(Nesting::List, nested))
            },
        ),
    ]);
    schema.blocks.extend([
        ("rule".into(), NestedBlock { max_items: 2, ..NestedBlock::new(Nesting::List, rule) }),
        ("member".into(), NestedBlock::new(Nesting::Set, leaf())),
        ("env".into(), NestedBlock::new(Nesting::Map, leaf())),
        ("timeouts".into(), NestedBlock::new(Nesting::Single, leaf())),
    ]);
    schema
}

/// `var.later` is unknown, `var.secret` is a sensitive list, and any other variable is its own name.
struct Variables(Host);

impl Scope for Variables {
    fn resolve(&self, _: &str, steps: &[Step], _: &Span) -> Result<Resolved, Diagnostic> {
        let value = match &**steps[0].name().unwrap() {
            "later" => Value::unknown(Type::Dynamic),
            "secret" => Value::tuple(vec![Value::string("s")]).marked(Marks::SENSITIVE),
            name => Value::string(name),
        };
        Ok(Resolved { value, used: 1 })
    }

    fn host(&self) -> &Host {
        &self.0
    }
}

fn bind_story(story: &str) -> Result<Bound, Diagnostics> {
    decode::bind(&load(story).module.resources.values().next().unwrap().body, &schema())
}

fn bind(body: &str) -> Result<Bound, Diagnostics> {
    bind_story(&format!("resource \"x_y\" \"r\" {{\n{body}\n}}"))
}

fn decoded(body: &str) -> Result<Decoded, Diagnostics> {
    bind(body)?.evaluate(&Variables(Host::default()))
}

fn attribute(body: &str, name: &str) -> String {
    let value = decoded(body).unwrap().value;
    assert!(value.ty().conforms_to(schema().ty()));
    json::encode_untyped(value.get(name).unwrap()).unwrap().replace('"', "")
}

fn dynamic(name: &str, for_each: &str, content: &str) -> String {
    format!("dynamic \"{name}\" {{\nfor_each = {for_each}\ncontent {{\n{content}\n}}\n}}\n")
}

#[test]
fn an_empty_body_has_the_schemas_empty_value() {
    assert_eq!(decoded("").unwrap().value, schema().empty_value());
}

#[test]
fn written_and_dynamic_blocks_keep_their_order_and_inner_ones_see_outer_iterators() {
    let ports = dynamic("port", "rule.value", "a = \"${rule.key}${port.key}${port.value}\"");
    let body = format!("{}rule {{ a = 1 }}", dynamic("rule", "{ k = [\"x\"] }", &ports));
    assert_eq!(
        attribute(&body, "rule"),
        "[{a:null,b:null,port:[{a:k0x,b:null}]},{a:1,b:null,port:[]}]"
    );
    assert!(bind(&body).unwrap().traversals().is_empty());
}

#[test]
fn labelled_blocks_form_a_map() {
    let body = "env \"one\" {}\ndynamic \"env\" {\nfor_each = [\"two\"]\niterator = it\nlabels = [it.value]\ncontent { a = it.key }\n}";
    assert_eq!(attribute(body, "env"), "{one:{a:null,b:null},two:{a:0,b:null}}");
}

#[test]
fn an_unknown_for_each_makes_all_blocks_of_its_type_unknown_and_keeps_their_reads() {
    let content = dynamic("rule", "var.later", "a = var.name\nb = var.name.no_such_attribute");
    let Decoded { value, reads, .. } = decoded(&format!("rule {{}}\n{content}")).unwrap();
    assert!(!value.get("rule").unwrap().is_known());
    assert!(reads.len() >= 2 && reads.iter().all(|(path, _)| path.to_string() == "rule"));
}

#[test]
fn a_sensitive_for_each_marks_all_that_its_blocks_set() {
    let value = decoded(&dynamic("rule", "var.secret", "a = \"constant\"")).unwrap().value;
    assert_eq!(
        value.marked_paths(Marks::SENSITIVE).iter().map(|it| it.to_string()).collect::<Vec<_>>(),
        ["rule[0].a"]
    );
}

#[test]
fn a_list_of_objects_may_be_written_as_blocks_and_is_null_without_any() {
    assert_eq!(attribute("route { a = 1 }", "route"), "[{a:1,b:null}]");
    assert_eq!(attribute(&dynamic("route", "[1]", "b = route.value"), "route"), "[{a:null,b:1}]");
    assert_eq!(attribute(&dynamic("route", "[]", ""), "route"), "null");
    assert_eq!(attribute("route = []", "route"), "[]");
}

#[test]
fn a_nested_attribute_may_leave_out_what_is_not_required() {
    assert_eq!(attribute("disks = [{ need = \"1\" }]", "disks"), "[{b:null,id:null,need:1}]");
}

#[test]
fn the_escaping_block_sets_an_argument_with_the_name_of_a_meta_argument() {
    assert_eq!(attribute("count = 1\n_ { count = \"many\" }", "count"), "many");
}

#[test]
fn json_and_overrides_decode_like_native_blocks() {
    let story = r#"resource "x_y" "r" {
          name = "kept"
          rule { a = "replaced" }
        }
        -- override.tf.json --
        {"resource": {"x_y": {"r": {"dynamic": {"rule": {"for_each": ["j"], "content": {"a": "${rule.value}"}}}}}}}"#;
    let value = bind_story(story).unwrap().evaluate(&Variables(Host::default())).unwrap().value;
    assert_eq!(value, decoded("name = \"kept\"\nrule { a = \"j\" }").unwrap().value);
}

#[test]
fn reads_are_filed_as_deep_as_blocks_have_addresses() {
    let body = "name = var.n\nmember { a = var.m }\nrule {}\nrule {\nport { b = var.p }\n}";
    let reads = decoded(body).unwrap().reads.into_iter().map(|(path, read)| match read {
        Read::Reference { span, .. } | Read::Call { span, .. } => format!("{path} {}", span.text()),
    });
    assert_eq!(
        reads.collect::<Vec<_>>(),
        ["name var.n", "member var.m", "rule[1].port[0].b var.p"]
    );
}

#[test]
fn a_path_leads_to_the_nearest_place_in_the_source() {
    let bound = bind("rule {}\nrule { a = \"here\" }").unwrap();
    let at = |index| {
        bound
            .span_of(&[Step::Attr("rule".into()), Step::Index(index), Step::Attr("a".into())])
            .unwrap()
    };
    assert_eq!([at(0).to_string().as_str(), at(1).text()], ["main.tf:2", "\"here\""]);
    assert!(bound.span_of(&[Step::Attr("name".into())]).is_none());
}

#[test]
fn what_does_not_fit_the_schema_is_named() {
    for (body, words) in [
        ("nmae = 1".to_owned(), "Did you mean \"name\"?"),
        ("tags { a = 1 }".to_owned(), "tags = {"),
        ("name = []".to_owned(), "\"name\" does not fit"),
        ("id = \"x\"".to_owned(), "\"id\" cannot be set"),
        ("disks = [{ need = 1, id = \"x\" }]".to_owned(), "\"id\" cannot be set"),
        ("disks = [{}]".to_owned(), "need"),
        ("timeouts {}\ntimeouts {}".to_owned(), "at most 1"),
        ("env \"a\" {}\nenv \"a\" {}".to_owned(), "Duplicate env"),
        (dynamic("rule", "[1, 2, 3]", ""), "at most 2"),
        (dynamic("rule", "null", ""), "It is null"),
        (dynamic("rule", "\"text\"", ""), "a list, a set or a map"),
        (dynamic("lifecycle", "[]", ""), "no block of type \"lifecycle\""),
    ] {
        let said = decoded(&body).unwrap_err().to_string();
        assert!(said.contains(words), "{body}: {said}");
    }
}

#[test]
fn references_in_a_body_are_checked_once_its_iterators_are_known() {
    let config = load(&format!(
        "resource \"x_y\" \"r\" {{\n{}}}",
        dynamic("rule", "[]", &dynamic("port", "[rule.value, each.key]", "a = var.dormant"))
    ));
    let resource = config.module.resources.values().next().unwrap();
    let said =
        config.check_body(&decode::bind(&resource.body, &schema()).unwrap(), Place::of(resource));
    assert_eq!(
        said.iter().map(|it| it.summary.as_str()).collect::<Vec<_>>(),
        ["There is no each here"]
    );
}

#[test]
fn escaped_blocks_join_the_others_of_their_type() {
    let body = "rule { a = 1 }\n_ {\nrule { a = 2 }\n}";
    assert_eq!(attribute(body, "rule"), "[{a:1,b:null,port:[]},{a:2,b:null,port:[]}]");
}
