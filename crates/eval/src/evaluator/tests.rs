//! What the conformance suite cannot see: the record of reads, messages and limits.

use std::cell::{Cell, RefCell};

use firma_syntax::{Diagnostic, Diagnostics, Expr, SourceFile, Span, parse_expression, parse_file};
use firma_value::{Marks, Path, Step, Type, Value};

use super::loops::MAX_PRODUCED;
use crate::{Evaluator, Host, Read, Resolved, Scope, constant, type_constraint};

/// A scope with a few variables, which notes what it is asked for.
#[derive(Default)]
struct Variables {
    host: Host,
    asked: RefCell<Vec<String>>,
}

impl Scope for Variables {
    fn resolve(&self, root: &str, steps: &[Step], span: &Span) -> Result<Resolved, Diagnostic> {
        self.asked.borrow_mut().push(address(root, steps));
        let fixed = |text| constant(&parse(text)).unwrap();
        let value = match steps.first().and_then(Step::name).map(|name| &**name) {
            Some("yes") => Value::bool(true),
            Some("one") => Value::number(1),
            Some("later") => Value::unknown(Type::Bool),
            Some("servers") => fixed(r#"[{ name = "a" }, { name = "b" }]"#),
            Some("secret") => fixed(r#"{ hunter2 = "hunter2" }"#).marked(Marks::SENSITIVE),
            _ => return Err(Diagnostic::error("Undeclared", "").at(span)),
        };
        Ok(Resolved { value, used: 1 })
    }

    fn host(&self) -> &Host {
        &self.host
    }
}

fn address(root: &str, steps: &[Step]) -> String {
    format!("{root}.{}", Path(steps.to_vec()))
}

fn parse(text: &str) -> Expr {
    parse_expression(&SourceFile::new("test", text)).unwrap()
}

fn evaluate(text: &str) -> Result<Value, Diagnostics> {
    Evaluator::new(&Variables::default()).evaluate(&parse(text))
}

fn reads(text: &str) -> Vec<String> {
    let scope = Variables::default();
    let mut evaluator = Evaluator::new(&scope);
    evaluator.evaluate(&parse(text)).unwrap();
    let name = |read| match read {
        Read::Reference { root, steps, each, .. } if each.is_empty() => address(&root, &steps),
        Read::Reference { root, steps, each, .. } => {
            address(&root, &steps) + &address("[*]", &each)
        }
        Read::Call { name, .. } => format!("{name}()"),
    };
    evaluator.take_reads().into_iter().map(name).collect()
}

#[test]
fn the_scope_gets_computed_keys_unless_they_are_marked() {
    assert_eq!(reads("var.servers[var.one].name"), ["var.one", "var.servers[1].name"]);
    let scope = Variables::default();
    let name = Evaluator::new(&scope).evaluate(&parse("var.servers[sensitive(1)].name"));
    assert_eq!(name, Ok(Value::string("b").marked(Marks::SENSITIVE)));
    assert_eq!(*scope.asked.borrow(), ["var.servers"]);
}

#[test]
fn only_what_the_result_rests_on_is_read() {
    assert_eq!(reads("var.yes ? var.one : length(timestamp())"), ["var.yes", "var.one"]);
    assert_eq!(reads("var.yes || var.later"), ["var.yes"]);
    assert_eq!(reads("var.later ? var.one : length(uuid())"), ["var.later", "var.one", "uuid()"]);
    assert_eq!(reads("try(var.servers[2], var.one, var.yes)"), ["var.servers[2]", "var.one"]);
}

#[test]
fn a_splat_reads_one_attribute_of_each() {
    assert_eq!(reads("var.servers[*].name"), ["var.servers[*].name"]);
}

#[test]
fn a_loop_records_each_read_once() {
    assert_eq!(
        reads("[for n in range(100) : var.servers[n % 2]]"),
        ["var.servers[0]", "var.servers[1]"]
    );
}

#[test]
fn a_template_reports_the_functions_that_it_calls() {
    assert_eq!(reads(r#"templatestring("$${timestamp()}", {})"#), ["timestamp()"]);
}

#[test]
fn a_template_may_render_itself_until_a_condition_ends_it() {
    let template = r#"$${n > 0 ? \"$${n}$${templatestring(t, { t = t, n = n - 1 })}\" : \".\"}"#;
    let text = format!("[for t in [\"{template}\"] : templatestring(t, {{ t = t, n = 6 }})][0]");
    assert_eq!(evaluate(&text), Ok(Value::string("654321.")));
}

#[test]
fn nothing_hides_an_error_of_the_scope() {
    for text in ["try(var.typo, 1)", "can(var.typo)", "true ? 1 : var.typo", "true || var.typo"] {
        assert_eq!(evaluate(text).unwrap_err()[0].summary, "Undeclared", "{text}");
    }
}

#[test]
fn an_error_has_the_place_the_values_and_the_nearest_name() {
    let errors = evaluate("[for server in var.servers : server.nmae]").unwrap_err();
    assert_eq!(errors.len(), 1);
    assert_eq!(errors[0].span.as_ref().unwrap().text(), ".nmae");
    assert!(errors[0].detail.ends_with("Did you mean \"name\"?"));
    assert_eq!(errors[0].values, [("server".into(), "is an object with 1 attribute".into())]);
    assert!(evaluate("uper(1)").unwrap_err()[0].detail.ends_with("Did you mean \"upper\"?"));
}

#[test]
fn no_message_shows_a_secret() {
    for text in [
        "var.secret.hunter",
        "var.secret[\"hunter\"]",
        "values(var.secret)[0] + 1",
        "{ a = 1 }[keys(var.secret)[0]]",
        "true ? var.secret : { other = [] }",
        "[for key, value in var.secret : -value]",
        "[for key in keys(var.secret) : file(key)]",
        "[for key in keys(var.secret) : {}[key]]",
        "[for key in keys(var.secret) : try(!key)]",
        "{ for n in [1, 2] : keys(var.secret)[0] => n }",
        "convert(var.secret, map(number))",
        "templatestring(\"$${-hunter}\", var.secret)",
        "templatestring(\"$${-a}\", { a = keys(var.secret)[0] })",
    ] {
        let errors = evaluate(text).unwrap_err();
        assert!(!format!("{errors:?}").contains("hunter2"), "{text}: {errors:?}");
    }
}

#[test]
fn a_json_string_is_text_in_a_constant_and_a_template_elsewhere() {
    let file = SourceFile::new("a.json", r#"{"a": "${var.one}", "b": {"k": 1, "k": -2.5e1}}"#);
    let attributes = parse_file(&file).0.just_attributes().0;
    assert_eq!(constant(&attributes[0].expr), Ok(Value::string("${var.one}")));
    let scope = Variables::default();
    assert_eq!(Evaluator::new(&scope).evaluate(&attributes[0].expr), Ok(Value::number(1)));
    assert_eq!(constant(&attributes[1].expr).unwrap_err()[0].summary, "Duplicate object attribute");
}

#[test]
fn a_constant_has_no_names_and_no_functions() {
    assert_eq!(constant(&parse("a")).unwrap_err()[0].summary, "Variables not allowed");
    assert_eq!(constant(&parse("upper(1)")).unwrap_err()[0].summary, "Function calls not allowed");
}

#[test]
fn defaults_keep_marks_and_unknowns() {
    let constraint =
        type_constraint(&parse("object({ a = optional(bool, true), b = optional(number, 2) })"));
    let given = Value::object([("a", Value::unknown(Type::Bool))]).marked(Marks::SENSITIVE);
    let filled = given.with_attribute("b", Value::number(2));
    assert_eq!(constraint.unwrap().apply(&given), Ok(filled));
}

#[test]
fn a_wrong_type_says_how_to_write_it() {
    for (text, advice) in [
        ("strnig", "Did you mean \"string\"?"),
        ("list", "list(string)"),
        ("\"string\"", "without quotes"),
        ("list(optional(string))", "attribute of an object"),
        ("object({ a = bool, a = bool })", "listed twice"),
        ("object({ a = optional(number, []) })", "does not fit"),
    ] {
        let errors = type_constraint(&parse(text)).unwrap_err();
        assert!(errors[0].detail.contains(advice), "{text}: {errors}");
    }
}

#[test]
fn runaway_growth_is_refused() {
    let run = || {
        let doubled = (0..40).fold("[\"x\"]".to_owned(), |inner, _| {
            format!("[for s in {inner} : \"${{s}}${{s}}\"]")
        });
        assert_eq!(
            evaluate(&format!("try({doubled}, 1)")).unwrap_err()[0].summary,
            "String is too long"
        );
        let endless = |open: &str, close: &str| {
            let template = format!("$${{{open}templatestring(t, {{ t = t }}){close}}}");
            evaluate(&format!("[for t in [\"{template}\"] : templatestring(t, {{ t = t }})]"))
                .unwrap_err()
        };
        assert_eq!(endless("", "")[0].summary, "Template recursion is too deep");
        assert_eq!(
            endless(&"upper(".repeat(30), &")".repeat(30))[0].summary,
            "Nesting is too deep"
        );
        assert_eq!(evaluate(&"+1".repeat(20_000)[1..]), Ok(Value::number(20_000)));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_loop_stops_as_soon_as_its_result_is_too_large() {
    // The last element would fail with another error.
    let text =
        r#"[for s in [format("%2000000s", "")] : [for n in range(1000) : [s, 0 / (999 - n)]]]"#;
    let scope = Variables::default();
    let errors = Evaluator::new(&scope).evaluate(&parse(text)).unwrap_err();
    assert_eq!(errors[0].summary, "The value is too large");
    assert_eq!(errors[0].span.as_ref().unwrap().text(), "[s, 0 / (999 - n)]");
}

#[test]
fn a_type_may_be_no_deeper_than_a_value() {
    let nested = |depth| format!("{}bool{}", "list(".repeat(depth), ")".repeat(depth));
    let run = move || {
        assert!(type_constraint(&parse(&nested(200))).is_ok());
        assert!(type_constraint(&parse(&nested(201))).unwrap_err()[0].detail.contains("200"));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_key_from_a_secret_collection_is_not_recorded() {
    assert_eq!(reads("[for n in sensitive([1]) : var.servers[n].name]"), ["var.servers"]);
}

#[test]
fn an_error_that_ends_a_secret_template_does_not_show_it() {
    let errors = evaluate(r#"templatestring(sensitive("hunter2 $${1e999999}"), {})"#).unwrap_err();
    assert!(errors[0].span.as_ref().unwrap().file().is_sensitive());
}

#[test]
fn instances_share_a_result_only_while_its_inputs_are_the_same() {
    let scope = Variables::default();
    let with = |expr: &Expr, all: &Value, key: &str| {
        let mut evaluator = Evaluator::new(&scope);
        let inside =
            |it: &mut Evaluator| it.with_binding("all", all.clone(), |it| it.evaluate(expr));
        evaluator.with_binding("key", Value::string(key), inside).unwrap()
    };
    let servers = |name: &str| {
        let server = Value::object([("a", Value::string(name)), ("b", Value::string("other"))]);
        Value::tuple(vec![server; 200])
    };
    let ends = |list: Value| format!("{:?}", [0, 200].map(|at| list.child(&Step::Index(at))));
    let (all, padded) = (servers("one"), parse("concat(all[*].a, [key])"));
    let first = with(&padded, &all, "x");
    assert!(with(&padded, &all, "x").is_identical(&first));
    assert_eq!(ends(with(&padded, &all, "y")), r#"[Some("one"), Some("y")]"#);
    assert_eq!(ends(with(&padded, &servers("two"), "y")), r#"[Some("two"), Some("y")]"#);
    assert_eq!(with(&padded, &all, "x"), first);
    assert_eq!(with(&padded, &all.marked(Marks::SENSITIVE), "x").marks(), Marks::SENSITIVE);

    let computed = parse("all[*][key]");
    assert_ne!(with(&computed, &all, "a"), with(&computed, &all, "b"));
    let rendered = parse("templatestring(key, { all = all })");
    assert_ne!(with(&rendered, &all, "${uuid()}"), with(&rendered, &all, "${uuid()}"));
    assert_eq!(with(&rendered, &all, "${length(all)}"), Value::number(200));
}

#[test]
fn instances_share_a_result_whose_other_inputs_are_literals() {
    let scope = Variables::default();
    let all = Value::object((0..1000).map(|n| (format!("key{n}"), Value::number(n))));
    for text in ["chunklist(keys(all), 2)", r#"merge(all, { x = "y", z = [0.5, {}, null] })"#] {
        let expr = parse(text);
        let instance =
            || Evaluator::new(&scope).with_binding("all", all.clone(), |it| it.evaluate(&expr));
        // Two results of this size are the same only if they are one.
        assert!(instance().unwrap().is_identical(&instance().unwrap()), "{text}");
    }
}

#[test]
fn no_message_shows_a_value_from_a_concealed_source() {
    for text in [r#""hunter2" + 1"#, r#"file("hunter2")"#, r#"{ a = 1 }["hunter2"]"#] {
        let expr = parse(text);
        let said =
            || Evaluator::new(&Variables::default()).evaluate(&expr).unwrap_err().to_string();
        assert!(said().contains("hunter2"), "{text}");
        expr.span().file().mark_sensitive();
        assert!(!said().contains("hunter2"), "{text}");
    }
}

#[test]
fn the_limits_hold_for_the_type_of_a_value_without_parts() {
    let error_after_repeating = |step: &str| {
        let (scope, step, mut value) = (Variables::default(), parse(step), Value::number(1));
        for _ in 0..250 {
            match Evaluator::new(&scope).with_binding("a", value, |it| it.evaluate(&step)) {
                Ok(next) => value = next,
                Err(errors) => return errors[0].summary.clone(),
            }
        }
        String::new()
    };
    let run = move || {
        for step in ["true ? null : [@]", "var.later ? [@] : null", "slice(tolist([[@]]), 0, 0)"] {
            let deep = error_after_repeating(&step.replace('@', "a"));
            assert_eq!(deep, "The value is nested too deeply", "{step}");
            let wide = error_after_repeating(&step.replace('@', &"a, ".repeat(1000)));
            assert_eq!(wide, "The value is too large", "{step}");
        }
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn the_loops_of_a_template_count_what_they_produce() {
    let is_stopped = |body: &str| {
        let scope = Variables::default();
        let mut evaluator = Evaluator::new(&scope);
        evaluator.produced = MAX_PRODUCED - 5;
        evaluator.value(&parse(&format!("\"%{{for n in range(10)}}{body}%{{endfor}}\"")));
        evaluator.fatal.is_some_and(|error| error.summary == "Too many elements")
    };
    assert!(is_stopped("") && is_stopped("x") && is_stopped("%{if n < 6}x%{endif}"));
    assert!(!is_stopped("%{if n < 5}x%{endif}"));
}

#[test]
fn no_answer_is_given_that_known_values_could_contradict() {
    let text = r#"(var.later ? "1" : "2")"#;
    let comparison = format!(r#"split(",", {text}) == tolist([jsondecode({text})])"#);
    assert!(!evaluate(&comparison).unwrap().is_known());

    let mixed =
        |text| evaluate(&format!(r#"tolist([tolist([1]), toset(["3", {text}])])"#)).unwrap();
    assert_eq!(mixed(text).ty(), mixed(r#""2""#).ty());
}

#[test]
fn a_set_of_no_type_joins_a_tuple_in_a_set() {
    let joined = evaluate("toset([toset([]), [1]])").unwrap();
    assert_eq!(joined.ty(), Type::set(Type::set(Type::Number)));
}

/// Each variable is a large list, but for `var.tag`.
struct Instance<'h> {
    host: &'h Host,
    list: &'h Value,
    tag: &'static str,
    lookups: Cell<usize>,
}

impl Scope for Instance<'_> {
    fn resolve(&self, _: &str, steps: &[Step], _: &Span) -> Result<Resolved, Diagnostic> {
        self.lookups.set(self.lookups.get() + 1);
        let is_tag = steps[0] == Step::Attr("tag".into());
        Ok(Resolved {
            value: if is_tag { Value::string(self.tag) } else { self.list.clone() },
            used: 1,
        })
    }

    fn host(&self) -> &Host {
        self.host
    }
}

#[test]
fn a_loop_runs_again_only_if_its_result_may_differ() {
    let (host, list) = (Host::default(), evaluate("range(500)").unwrap());
    let run = |expr: &Expr, tag| {
        let scope = Instance { host: &host, list: &list, tag, lookups: Cell::new(0) };
        let mut evaluator = Evaluator::new(&scope);
        (evaluator.evaluate(expr).unwrap(), evaluator.take_reads(), scope.lookups.get())
    };
    let tagged = parse(r#"[for n in var.list : "${var.tag}${n}"]"#);
    let (first, again, other) = (run(&tagged, "a"), run(&tagged, "a"), run(&tagged, "b"));
    assert_eq!((&again.0, &again.1, again.2), (&first.0, &first.1, 2));
    assert_eq!(other.0.elements().unwrap()[7], Value::string("b7"));

    let random = parse("[for n in var.list : uuid()]");
    assert_ne!(run(&random, "a").0, run(&random, "a").0);

    // The first run is in a branch that is left out, and so records no reads.
    let chosen = parse(r#"var.tag == "a" ? [] : [for n in var.list : n]"#);
    assert_eq!(["a", "b", "b", "a"].map(|tag| run(&chosen, tag).1.len()), [1, 2, 2, 1]);
}

#[test]
fn a_repeated_search_agrees_with_the_equality_operator() {
    let odd = r#"["7", 7, 0.1 + 0.2, 0.3, true, [7], tolist([7]), toset([7]), { a = null }, {}]"#;
    let absent = r#"["8", 0.30001, false, ["7"], tolist([]), { a = tostring(null) }, 500]"#;
    let lists = format!("[concat({odd}, [null], range(500), {odd}), concat(range(400), {odd})]");
    let table = |cell: &str| {
        let row = format!("[for it in concat({odd}, {absent}, [0, 450, 499]) : {cell}]");
        evaluate(&format!("[for list in {lists} : {row}]")).unwrap()
    };
    let matches = "[for index, element in list : index if element == it]";
    assert_eq!(table("try(index(list, it), -1)"), table(&format!("try({matches}[0], -1)")));
    assert_eq!(table("contains(list, it)"), table(&format!("length({matches}) > 0")));
}
