//! TLS to PostgreSQL and to an `http` backend.

use super::objects;
use super::remote::Remote;
use crate::harness::Stack;

/// A folder with the files of `certificates.py`.
struct Certificates(Stack);

impl Certificates {
    fn new() -> Self {
        let folder = Stack::new("");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/testbed/certificates.py");
        folder.run("python3", &format!("'{script}' .")).succeeds();
        Self(folder)
    }

    fn path(&self, name: &str) -> String {
        self.0.path(name).display().to_string()
    }

    fn argument(&self, argument: &str, name: &str) -> String {
        format!("\n{argument} = {:?}", self.0.read(name))
    }
}

/// With no complaint, an apply has to work. Otherwise `init` fails with it.
#[track_caller]
fn reaches(stack: &Stack, complaint: Option<&str>) {
    let init = stack.firma("init");
    if let Some(complaint) = complaint {
        init.fails().says(complaint);
    } else {
        init.succeeds();
        stack.apply();
    }
}

#[test]
fn pg_checks_as_much_as_sslmode_asks() {
    let certificates = Certificates::new();
    for server in ["named", "elsewhere", "bare"] {
        let mut remote = Remote::pg_with(&[&certificates.path(server)]);
        assert!(remote.sql("CREATE ROLE client LOGIN SUPERUSER"));
        let usual = remote.arguments.clone();
        let misnamed = (server != "named").then_some("certificate");
        for (parameters, complaint) in [
            ("channel_binding=require&sslsni=0&statement_timeout=1%20min", None),
            ("sslmode=require&sslrootcert=DIR/root.crt", None),
            ("sslmode=require&sslrootcert=DIR/stranger.crt", Some("certificate")),
            ("sslmode=verify-ca&sslrootcert=DIR/root.crt", None),
            ("sslmode=verify-ca&sslrootcert=DIR/stranger.crt", Some("certificate")),
            ("sslmode=verify-ca", Some("verify-ca requires a root certificate file")),
            ("sslmode=verify-full&sslrootcert=DIR/root.crt", misnamed),
            ("sslrootcert=system", Some("certificate")),
            ("sslrootcert=DIR/absent.crt", Some("absent.crt")),
            ("user=client&sslcert=DIR/client.crt&sslkey=DIR/client.key", None),
            ("user=client", Some("client certificate")),
            ("no_such_setting=1", Some("no_such_setting")),
        ] {
            let parameters = parameters.replace("DIR/", &certificates.path(""));
            remote.arguments = usual.replace("sslmode=disable", &parameters);
            let mut stack = remote.folder(&objects("a"));
            stack.set_env("HOME", &certificates.path(""));
            reaches(&stack, complaint);
        }

        remote.arguments = usual.replace("sslmode=disable", "user=client&sslmode=verify-ca");
        let mut stack = remote.folder(&objects("a"));
        for (usual, own) in [
            ("root.crt", "root.crt"),
            ("postgresql.crt", "client.crt"),
            ("postgresql.key", "client.key"),
        ] {
            stack.write(&format!(".postgresql/{usual}"), certificates.0.read(own));
        }
        stack.set_env("HOME", stack.path("").to_str().unwrap());
        reaches(&stack, None);
    }
}

#[test]
fn pg_without_tls_is_refused_unless_sslmode_allows_it() {
    let mut remote = Remote::pg();
    remote.arguments = remote.arguments.replace("sslmode=disable", "sslmode=prefer");
    reaches(&remote.folder(""), None);
    remote.arguments = remote.arguments.replace("sslmode=prefer", "");
    reaches(&remote.folder(""), Some("does not support TLS"));
}

#[test]
fn http_checks_the_server_and_presents_its_own_certificate() {
    let certificates = Certificates::new();
    let own = certificates.argument("client_certificate_pem", "client.crt")
        + &certificates.argument("client_private_key_pem", "client.key");
    let trusting = |name| certificates.argument("client_ca_certificate_pem", name);
    for server in ["named", "elsewhere", "bare"] {
        let mut remote = Remote::http_with(&[&certificates.path(server)]);
        let usual = remote.arguments.replace("http://", "https://");
        for (more, complaint) in [
            (trusting("root.crt") + &own, (server != "named").then_some("certificate")),
            (trusting("stranger.crt") + &own, Some("certificate")),
            (own.clone(), Some("no trusted authority")),
            ("\nskip_cert_verification = true".to_owned(), Some("no answer")),
            ("\nskip_cert_verification = true".to_owned() + &own, None),
        ] {
            remote.arguments = usual.clone() + &more;
            reaches(&remote.folder(&objects("a")), complaint);
        }
        let shared = remote.initialized(&objects("a"));
        shared.tofu("plan -detailed-exitcode").succeeds();
    }
}
