//! What the conformance suite cannot see: messages, limits, refinements and the apply's functions.

use std::io::Read;

use firma_syntax::{Diagnostic, SourceFile, Span, parse_expression};
use firma_value::{Step, Type, Value};

use super::gzip;
use crate::{Evaluator, Host, Resolved, Scope};

/// A scope in which every name is an unknown string.
struct Unknowns(Host);

impl Scope for Unknowns {
    fn resolve(&self, _: &str, _: &[Step], _: &Span) -> Result<Resolved, Diagnostic> {
        Ok(Resolved { value: Value::unknown(Type::String), used: 0 })
    }

    fn host(&self) -> &Host {
        &self.0
    }
}

fn evaluate(source: &str) -> Result<Value, String> {
    let expr = parse_expression(&SourceFile::new("test", source)).unwrap();
    let result = Evaluator::new(&Unknowns(Host::default())).evaluate(&expr);
    result.map_err(|errors| errors.iter().map(|error| error.detail.as_str()).collect())
}

fn text(source: &str) -> String {
    evaluate(source).unwrap().as_str().unwrap().to_owned()
}

#[test]
fn an_error_quotes_an_argument_unless_it_is_sensitive() {
    for call in [
        "file(@)",
        "lookup({}, @)",
        "parseint(@, 2)",
        "cidrhost(@, 1)",
        "regex(\"x\", @)",
        "regex(\"(${@}\", \"\")",
        "timeadd(@, \"1h\")",
        "textencodebase64(\"\", @)",
        "format(\"%${@}\")",
        "yamldecode(\"!${@} 1\")",
        "transpose({ (@) = 1 })",
        "templatestring(\"$${${@}}\", {})",
    ] {
        let plain = evaluate(&call.replace('@', "\"hunter2\"")).unwrap_err();
        assert!(plain.contains("hunter2"), "{call}: {plain}");
        let secret = evaluate(&call.replace('@', "sensitive(\"hunter2\")")).unwrap_err();
        assert!(!secret.contains("hunter2"), "{call}: {secret}");
    }
}

#[test]
fn a_small_expression_cannot_ask_for_all_the_memory() {
    let doubling: String = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\\n", n - 1)).collect();
    for (call, limit) in [
        ("format(\"%99999999999999999999999d\", 1)", "256 MiB"),
        ("format(\"%.9999999999f\", 1)", "256 MiB"),
        ("formatlist(\"%150000000s\", range(1024))", "256 MiB"),
        ("indent(1e12, \"a\\nb\")", "256 MiB"),
        ("replace(format(\"%099999d\", 0), \"0\", format(\"%099999d\", 0))", "256 MiB"),
        ("range(1e18)", "1024"),
        ("setproduct(range(1000), range(1000), range(1000))", "4194304"),
        (&format!("yamldecode(\"- &a0 1\\n{doubling}\")"), "4194304"),
        (&format!("yamldecode(\"{}1\")", "- ".repeat(5000)), "200 deep"),
        (&format!("fileset(\".\", \"{}\")", "{a,b}".repeat(30)), "65536 alternatives"),
        ("split(\"\", format(\"%70000000s\", \"\"))", "1 GiB"),
        (&format!("regexall(\"{}\", format(\"%700000s\", \"\"))", "()".repeat(100)), "1 GiB"),
        ("parseint(format(\"%0131073d\", 1), 10)", "131072 digits"),
        ("1e40000", "2^131072"),
    ] {
        let error = evaluate(call).unwrap_err();
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
fn an_unknown_result_keeps_what_is_certain() {
    for (call, ty) in [
        ("regexall(\"(a)\", later)", Type::list(Type::tuple([Type::String]))),
        ("lookup({ a = 1 }, later, 0)", Type::Dynamic),
        ("element(split(\",\", later), 0)", Type::String),
        ("zipmap([later], range(1))", Type::map(Type::Number)),
        ("jsondecode(\"12${later}\")", Type::Number),
    ] {
        assert_eq!(evaluate(call).unwrap().ty(), ty, "{call}");
    }
    let formatted = evaluate("format(\"arn:%s\", later)").unwrap();
    assert_eq!(formatted.refinements().unwrap().prefix.as_deref(), Some("arn:"));
}

#[test]
fn chance_and_the_clock_give_values_during_an_apply() {
    let hash = text("bcrypt(\"password\", 4)");
    assert!(hash.starts_with("$2a$04$") && bcrypt::verify("password", &hash).unwrap(), "{hash}");
    assert_ne!(text("uuid()"), text("uuid()"));
    let now = text("timestamp()");
    assert_eq!(now.parse::<jiff::Timestamp>().unwrap().to_string(), now);
}

#[test]
fn gzip_unpacks_to_its_input_across_blocks_and_windows() {
    let mut state = 1u32;
    for (length, alphabet) in [(1, 1), (300, 1), (70_000, 1), (140_000, 3), (40_000, 256)] {
        let data: Vec<u8> = std::iter::repeat_with(|| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            ((state >> 16) % alphabet) as u8
        })
        .take(length)
        .collect();
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(&gzip::compress(&data)[..])
            .read_to_end(&mut unpacked)
            .unwrap();
        assert!(unpacked == data, "{length} bytes of {alphabet} kinds");
    }
}

#[test]
fn rsadecrypt_takes_a_key_in_each_usual_format() {
    use base64::Engine;
    use rsa::pkcs1::EncodeRsaPrivateKey;
    use rsa::pkcs8::{EncodePrivateKey, LineEnding};

    // The two largest primes of 512 bits make a key at once, and need no key file.
    let prime = |below: u16| {
        let number = (dashu_int::UBig::ONE << 512) - below;
        rsa::BoxedUint::from_be_slice(&number.to_be_bytes(), 512).unwrap()
    };
    let key = rsa::PrivateKey::from_p_q(prime(569), prime(629), 65537u32.into()).unwrap();
    let message = key.as_public_key().pkcs1v15_encrypt(b"hello").unwrap();
    let message = base64::prelude::BASE64_STANDARD.encode(message);
    let openssh = ssh_key::PrivateKey::from(ssh_key::private::RsaKeypair::try_from(&key).unwrap());
    for pem in [
        key.to_pkcs1_pem(LineEnding::CRLF).unwrap(),
        key.to_pkcs8_pem(LineEnding::LF).unwrap(),
        openssh.to_openssh(ssh_key::LineEnding::LF).unwrap(),
    ] {
        let pem = firma_syntax::quote(&pem);
        assert_eq!(text(&format!("rsadecrypt(\"{message}\", {pem})")), "hello");
    }
}
