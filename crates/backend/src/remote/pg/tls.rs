//! What libpq's `ssl` parameters ask for.

use firma_http::{Identity, Tls, Verification};

use super::parameters::Parameters;

const NO_ROOT_FILE: &str = "sslmode=verify-ca requires a root certificate file, since a public \
    authority issues a certificate to anyone. Set sslrootcert, create ~/.postgresql/root.crt, or \
    use sslmode=verify-full, which checks the host name against the system's authorities";

/// Leaves only an `sslmode` that the driver knows.
pub(super) fn take_tls(all: &mut Parameters) -> Result<Tls, String> {
    let [root, certificate, key] = ["sslrootcert", "sslcert", "sslkey"].map(|it| all.remove(it));
    let is_socket = all.get("host").is_some_and(|host| host.starts_with('/'));
    let is_system = root.as_deref() == Some("system");
    // OpenTofu's default is stricter than libpq's.
    let (mode, verification) = match all.get("sslmode").map_or("require", String::as_str) {
        mode if is_socket || mode == "disable" => {
            all.insert("sslmode".into(), "disable".into());
            return Ok(Tls::default());
        }
        "allow" | "prefer" => ("prefer", Verification::Off),
        "require" if root.is_none() => ("require", Verification::Off),
        // A public authority issues a certificate to anyone, so only the name proves anything.
        "require" | "verify-ca" if is_system => ("require", Verification::Full),
        "require" | "verify-ca" => ("require", Verification::Issuer),
        "verify-full" => ("require", Verification::Full),
        other => return Err(format!("there is no sslmode {other:?}")),
    };
    all.insert("sslmode".into(), mode.into());
    let identity = match file("sslcert", certificate, "postgresql.crt")? {
        Some(certificate_pem) => {
            let key = file("sslkey", key, "postgresql.key")?;
            Some(Identity { certificate_pem, private_key_pem: key.ok_or("sslcert needs sslkey")? })
        }
        None => None,
    };
    let ca_pem = match is_system || verification == Verification::Off {
        true => None,
        false => file("sslrootcert", root, "root.crt")?,
    };
    if verification == Verification::Issuer && ca_pem.is_none() {
        return Err(NO_ROOT_FILE.into());
    }
    Ok(Tls { ca_pem, identity, verification })
}

/// The file that a parameter names, or else the usual one in `~/.postgresql`, if that exists.
fn file(parameter: &str, given: Option<String>, usual: &str) -> Result<Option<Vec<u8>>, String> {
    let usual = std::env::home_dir().map(|home| home.join(".postgresql").join(usual));
    let path = given.map(Into::into).or(usual.filter(|path| path.exists()));
    let read = |path: std::path::PathBuf| {
        std::fs::read(&path).map_err(|error| format!("{parameter} {}: {error}", path.display()))
    };
    path.map(read).transpose()
}
