//! Key derivation is slow by design, so these tests share keys where they can.

use firma_config::EarlyScope;
use firma_syntax::Diagnostics;

use super::*;

const METHODS: &str = r#"
  key_provider "pbkdf2" "k" {
    passphrase = var.passphrase
    iterations = 200000
  }
  method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
  method "unencrypted" "clear" {}
"#;

fn config(body: &str) -> String {
    let variable = r#"variable "passphrase" { default = "correct-horse-battery-staple" }"#;
    format!("{variable}\nterraform {{\nencryption {{\n{METHODS}\n{body}\n}}\n}}\n")
}

fn load(body: &str, environment: Option<&str>) -> Result<Encryption, Diagnostics> {
    let (module, inputs) = root_module(&config(body));
    let scope = EarlyScope::new(&module, &inputs, "default");
    Encryption::load(module.encryption.as_ref().map(|block| &block.body), environment, &scope)
}

#[test]
fn a_state_that_opentofu_sealed_with_a_chain_and_an_alias_is_read() {
    let mut directory = TestDirectory::new();
    directory.write(STATE, include_bytes!("../../fixtures/opentofu-1.11-encrypted.tfstate"));
    assert!(directory.load().unwrap_err().detail.contains("no encryption is configured"));

    let environment = r#"{
      "key_provider": {"pbkdf2": {"j": {
        "chain": "${key_provider.pbkdf2.k}", "encrypted_metadata_alias": "al"
      }}},
      "method": {"aes_gcm": {"m": {"keys": "${key_provider.pbkdf2.j}"}}},
      "state": {"method": "method.aes_gcm.m"}
    }"#;
    directory.encryption = load("state { enforced = true }", Some(environment)).unwrap();
    assert_eq!(names(&directory.load().unwrap().state), "a");
}

#[test]
fn a_fallback_brings_a_state_under_encryption_with_its_journal_and_backup() {
    let strict = "state { method = method.aes_gcm.m }";
    let migrating =
        "state {\nmethod = method.aes_gcm.m\nfallback { method = method.unencrypted.clear }\n}";
    let mut directory = TestDirectory::holding(&["a"]);
    directory.encryption = load(strict, None).unwrap();
    assert_eq!(directory.load().unwrap_err().summary, "The file is not encrypted");

    directory.encryption = load(migrating, None).unwrap();
    let (mut store, state) = directory.locked();
    let journal = store.begin_journal(&state).unwrap();
    journal.wait_until_durable(journal.append(created("b"))).unwrap();
    let killed = directory.killed();
    assert_eq!(killed.files().len(), 4);
    for name in killed.files() {
        assert!(!killed.text(&name).contains("secret-"), "{name}");
    }
    assert_eq!(names(&killed.load().unwrap().state), "a b");

    store.save(&state_of(&["a", "b"])).unwrap();
    drop(store);
    directory.write("main.tf", config(strict));
    assert_eq!(directory.tofu("state list"), (true, "terraform_data.a\nterraform_data.b\n".into()));

    directory.write(
        STATE,
        directory.text(STATE).replace("\"encrypted_data\":\"", "\"encrypted_data\":\"AAAA"),
    );
    assert!(directory.load().unwrap_err().detail.contains("no configured method opens it"));
}

#[test]
fn each_kind_of_file_has_its_own_method() {
    let body = r#"
      plan { method = var.passphrase != "" ? method.aes_gcm.m : method.unencrypted.clear }
      remote_state_data_sources {
        default { method = method.aes_gcm.m }
        remote_state_data_source "open" { method = method.unencrypted.clear }
      }"#;
    let encryption = load(body, None).unwrap();
    let takes_clear = |cipher: &crate::Cipher| cipher.open("file", b"{}".to_vec()).is_ok();
    assert!(takes_clear(encryption.state()) && !takes_clear(encryption.plan()));
    assert!(takes_clear(encryption.remote_state(Some("open"))));
    assert!(!takes_clear(encryption.remote_state(Some("other"))));
}

#[test]
fn mistakes_are_named_and_no_line_with_a_passphrase_is_shown() {
    let state = "state { method = method.aes_gcm.m }";
    let with_key = |argument: &str| format!("key_provider \"pbkdf2\" \"k\" {{\n{argument}\n}}");
    let unenforce = "state {\nenforced = false\nmethod = method.unencrypted.clear\n}";
    for (body, environment, expected) in [
        (r#"key_provider "gcp_kms" "k" {}"#, String::new(), "no \"gcp_kms\" key provider"),
        (r#"method "external" "e" {}"#, String::new(), "no \"external\" encryption method"),
        (r#"method "unencrypted" "clear" {}"#, String::new(), "already declared"),
        ("state { enforced = true }", String::new(), "names no method"),
        ("state { enforced = true }", unenforce.to_owned(), "While it is enforced"),
        ("state { method = method.aes_gcm.n }", String::new(), "method.aes_gcm.n is not declared"),
        (state, with_key("passphrase = \"short\""), "at least 16 characters"),
        (state, with_key("iterations = 1000"), "from 200000"),
        (state, with_key("key_length = 20"), "16, 24 or 32"),
        (state, with_key("hash_function = \"sha1\""), "\"sha256\" or \"sha512\""),
        (state, with_key("passphrase = null\nchain = key_provider.pbkdf2.k"), "has no end"),
    ] {
        let errors = load(body, Some(&environment)).err().unwrap();
        assert!(errors[0].detail.contains(expected), "{errors}");
        assert!(errors[0].span.as_ref().unwrap().file().is_sensitive());
    }
}
