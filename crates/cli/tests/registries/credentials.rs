//! Tokens: where they come from, where they go, and `login`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{LOCK, with_provider};
use crate::harness::{Run, Stack};

const FILE: &str = "home/.terraform.d/credentials.tfrc.json";

#[test]
fn a_token_goes_to_its_own_host_alone_and_an_expired_one_is_named() {
    let registry = with_provider();
    registry.folder.write("token", "s3cret");
    let mut stack = registry.requiring("1.0.0");
    stack.set_env("TF_TOKEN_127_0_0_1", "for-another-port");
    stack.firma("init").fails().says("you have no token");
    registry.configure("credentials \"HOST\" { token = \"0utdated\" }");
    stack.firma("init").fails().says("may have expired").says("firma login").never_says("0utdated");
    assert!(!stack.path(LOCK).exists());

    registry.requests();
    stack.set_env(&format!("TF_TOKEN_{}", registry.host().replace('.', "_")), "s3cret");
    stack.firma("init").succeeds();
    // The first request for a mirror at this address is redirected to the other host.
    registry
        .configure("provider_installation {\n network_mirror { url = \"https://HOST/moved/\" }\n}");
    stack.firma("init -upgrade").fails();
    let requests = registry.requests();
    assert!(requests.iter().any(|it| it.starts_with("storage GET /moved/")));
    for request in requests {
        let is_api = request.starts_with("registry") && !request.contains("GET /providers/");
        assert_eq!(request.ends_with("Bearer s3cret"), is_api, "{request}");
    }
}

/// Logs in, with a script in the browser's place.
fn log_in(stack: &mut Stack, host: &str, certificate: &std::path::Path) {
    // With no program to be found, no real browser can open.
    stack.set_env("PATH", "");
    let mut login = stack.start(&format!("login {host}"));
    login.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    let mut lines = BufReader::new(login.stdout.as_mut().unwrap()).lines();
    let page = lines.find(|line| line.as_ref().unwrap().contains("/authorize?")).unwrap().unwrap();
    let visit = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1]).read()";
    let mut browser = Command::new("python3");
    browser.args(["-c", visit, page.trim()]).env("SSL_CERT_FILE", certificate).env("no_proxy", "*");
    assert!(browser.status().unwrap().success());
    Run::of(login).succeeds().never_says("s3cret");
}

#[test]
fn login_keeps_a_token_in_a_private_file_until_logout() {
    let registry = with_provider();
    registry.folder.write("token", "s3cret");
    registry.folder.write(FILE, r#"{"credentials": {"other.test": {"token": "kept"}}}"#);
    let (mut stack, host) = (registry.requiring("1.0.0"), registry.host());
    stack.typing(&format!("login {host}"), "no\n").fails().says("Cancelled");
    log_in(&mut stack, &host, &registry.folder.path("certificate.pem"));
    assert_eq!(registry.folder.path(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    stack.firma("init").succeeds();
    stack.firma(&format!("logout {host}")).succeeds();
    stack.firma("init -upgrade").fails().says("you have no token");
    assert!(registry.folder.read(FILE).contains("kept"));

    registry.configure("credentials \"HOST\" { token = \"mine\" }");
    stack.firma(&format!("logout {host}")).fails().says("Remove its credentials block");
}

#[test]
fn a_helper_stores_gives_and_forgets_a_token() {
    let registry = with_provider();
    registry.folder.write("token", "s3cret");
    let helper = "home/.terraform.d/plugins/terraform-credentials-vault";
    let script = r#"#!/bin/sh
        case $2 in
          store) /bin/cat > "$HOME/$1-$3" ;;
          get) /bin/cat "$HOME/$1-$3" ;;
          forget) echo '{}' > "$HOME/$1-$3" ;;
        esac"#;
    registry.folder.write(helper, script);
    registry.shell(&format!("chmod +x ../{helper}"));
    registry.configure("credentials_helper \"vault\" { args = [\"safe\"] }");
    let (mut stack, host) = (registry.requiring("1.0.0"), registry.host());
    stack.firma("init").fails().says("The credentials helper \"vault\" failed");
    log_in(&mut stack, &host, &registry.folder.path("certificate.pem"));
    stack.firma("init").succeeds();
    stack.firma(&format!("logout {host}")).succeeds();
    stack.firma("init -upgrade").fails().says("you have no token");
    assert!(!registry.folder.path(FILE).exists());
}

#[test]
fn the_helper_with_the_highest_version_is_asked() {
    let registry = with_provider();
    registry.folder.write("token", "s3cret");
    for (ending, token) in [("", "oldest"), ("_v1.9.0", "older"), ("_v1.10.0_x4", "s3cret")] {
        let helper = format!("home/.terraform.d/plugins/terraform-credentials-vault{ending}");
        registry.folder.write(&helper, format!("#!/bin/sh\necho '{{\"token\": \"{token}\"}}'"));
        registry.shell(&format!("chmod +x ../{helper}"));
    }
    registry.configure("credentials_helper \"vault\" { args = [] }");
    registry.requiring("1.0.0").firma("init").succeeds();
}
