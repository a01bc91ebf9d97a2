//! Where root variables get their values, and what becomes of a value.

use firma_config::{Assignment, Inputs, Loader, Module};
use firma_syntax::{Diagnostic, Diagnostics};
use firma_value::{Marks, Type, Value, json};

use crate::{load, on_disk};

/// Flags with `=` are `-var`, and the others `-var-file`.
fn collect(story: &str, environment: &[(&str, &str)], flags: &[&str]) -> (Module, Inputs) {
    let root = on_disk(story);
    let environment = environment.iter().map(|(name, text)| (name.to_string(), text.to_string()));
    let flags = flags.iter().map(|flag| match flag.contains('=') {
        true => Assignment::Variable(flag.to_string()),
        false => Assignment::File(flag.into()),
    });
    let inputs = Inputs::collect(root.path(), environment, &flags.collect::<Vec<_>>()).unwrap();
    (Loader::new(root.path()).root().0, inputs)
}

/// The JSON of `var.v`, or all that was said about it.
fn value(story: &str, environment: &[(&str, &str)], flags: &[&str]) -> Result<String, Diagnostics> {
    let (module, inputs) = collect(story, environment, flags);
    let (mut values, said) = inputs.values(&module);
    let (value, span) = said.into_result(values.remove("v"))?.map(|it| (it.value, it.span)).unzip();
    let value = module.variables["v"].prepare(value, span.flatten().as_ref())?;
    Ok(json::encode_untyped(&value.unmarked_deep()).unwrap())
}

#[test]
fn each_source_overrides_the_one_before_it() {
    let mut story = r#"variable "v" { default = 0 }"#.to_owned();
    assert_eq!(value(&story, &[("v", "1")], &[]).unwrap(), "0");
    let environment = [("TF_VAR_v", "env")];
    assert_eq!(value(&story, &environment, &[]).unwrap(), r#""env""#);
    for name in ["terraform.tfvars", "terraform.tfvars.json", "a.auto.tfvars.json", "b.auto.tfvars"]
    {
        let text = if name.ends_with("json") {
            format!("{{\"v\": {name:?}}}")
        } else {
            format!("v = {name:?}")
        };
        story += &format!("\n-- {name} --\n{text}");
        assert_eq!(value(&story, &environment, &[]).unwrap(), format!("{name:?}"));
    }
    story += "\n-- piped --\n{\"v\": \"file\"}";
    assert_eq!(value(&story, &[], &["v=flag", "piped"]).unwrap(), r#""file""#);
    assert_eq!(value(&story, &[], &["piped", "v=flag"]).unwrap(), r#""flag""#);
}

#[test]
fn text_is_literal_for_a_primitive_type_or_none_and_an_expression_for_the_others() {
    for (declaration, text, wanted) in [
        ("", "v=[1]", r#""[1]""#),
        ("type = string", "v=a=b", r#""a=b""#),
        ("type = number", "v=1.50", "1.5"),
        ("type = any", "v=[1]", "[1]"),
        ("type = object({ a = optional(number, 2) })", "v={}", r#"{"a":2}"#),
    ] {
        assert_eq!(
            value(&format!("variable \"v\" {{ {declaration} }}"), &[], &[text]).unwrap(),
            wanted
        );
    }
    assert!(value(r#"variable "v" { type = list }"#, &[], &["v=range(2)"]).is_err());
}

#[test]
fn an_undeclared_name_is_an_error_in_a_flag_a_warning_in_a_file_and_nothing_in_the_environment() {
    let story = "variable \"size\" {}\n-- extra.tfvars --\nsiez = 1";
    let said = |environment, flags| {
        let (module, inputs) = collect(story, environment, flags);
        assert_eq!(inputs.missing(&module).len(), 1);
        inputs.values(&module).1.iter().map(Diagnostic::is_error).collect::<Vec<_>>()
    };
    assert_eq!(said(&[], &["siez=1"]), [true]);
    assert_eq!(said(&[], &["extra.tfvars"]), [false]);
    assert!(said(&[("TF_VAR_siez", "1")], &[]).is_empty());
}

#[test]
fn no_message_shows_a_secret() {
    let secret =
        "variable \"v\" {\ntype = map(number)\nsensitive = true\n}\n-- terraform.tfvars --\n";
    for (file, flags) in [
        ("v = hunter2", &[][..]),
        ("v = \"hunter2", &[]),
        ("v = { hunter2 = \"x\" }", &[]),
        ("", &["v={hunter2"]),
        ("", &["v={hunter2=true}"]),
    ] {
        let said = value(&format!("{secret}{file}"), &[], flags).unwrap_err();
        assert!(!said.to_string().contains("hunter2"), "{said}");
        for source in said.iter().filter_map(|error| Some(error.span.as_ref()?.file())) {
            assert!(source.is_sensitive() || !source.text().contains("hunter2"), "{said}");
        }
    }
}

#[test]
fn null_gives_way_to_the_default_only_where_it_is_not_allowed() {
    let null = |body: &str| {
        load(&format!("variable \"v\" {{\n{body}\n}}")).module.variables["v"]
            .prepare(Some(Value::null(Type::Dynamic)), None)
    };
    assert!(null("default = \"d\"").unwrap().is_null());
    assert_eq!(null("default = \"d\"\nnullable = false").unwrap(), Value::string("d"));
    assert!(null("nullable = false").is_err());
}

#[test]
fn only_an_ephemeral_variable_takes_an_ephemeral_value() {
    let module =
        load("variable \"plain\" { sensitive = true }\nvariable \"brief\" { ephemeral = true }")
            .module;
    let prepare = |name: &str, marks| {
        module.variables[name].prepare(Some(Value::bool(true).marked(marks)), None)
    };
    assert_eq!(prepare("plain", Marks::NONE).unwrap().marks(), Marks::SENSITIVE);
    assert_eq!(
        prepare("brief", Marks::SENSITIVE).unwrap().marks(),
        Marks::SENSITIVE | Marks::EPHEMERAL
    );
    assert!(prepare("plain", Marks::EPHEMERAL).is_err());
}
