//! The key of a schema cache entry.
//!
//! A schema can depend on any environment variable: keycloak's `url` is required unless
//! `KEYCLOAK_URL` is set. No provider declares which variables it reads, so the key covers them all.
//! Many hold secrets. The key is therefore an HMAC under the kernel's random boot ID, which the
//! cache does not contain, so that no guess of a secret can be tested against a copy of the cache.

use std::collections::BTreeMap;
use std::ffi::OsString;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A shell rewrites these by itself, to track its directory, its depth and its last command.
const SHELL_VARIABLES: [&str; 4] = ["_", "OLDPWD", "PWD", "SHLVL"];

/// The key for a binary that inherits this process's environment. `None` if there is no boot ID.
pub(super) fn compute_key(binary_sha256: &str) -> Option<String> {
    let boot_id = read_boot_id().ok().filter(|id| !id.is_empty())?;
    authenticate_inputs(&boot_id, binary_sha256, std::env::vars_os().collect())
}

#[cfg(target_os = "linux")]
fn read_boot_id() -> std::io::Result<Vec<u8>> {
    std::fs::read("/proc/sys/kernel/random/boot_id")
}

#[cfg(not(target_os = "linux"))]
fn read_boot_id() -> std::io::Result<Vec<u8>> {
    let mut command = std::process::Command::new("/usr/sbin/sysctl");
    Ok(command.args(["-n", "kern.bootsessionuuid"]).output()?.stdout)
}

fn authenticate_inputs(
    boot_id: &[u8],
    binary_sha256: &str,
    mut environment: BTreeMap<OsString, OsString>,
) -> Option<String> {
    environment.retain(|name, _| !SHELL_VARIABLES.iter().any(|ignored| name == ignored));
    let mut mac = Hmac::<Sha256>::new_from_slice(boot_id).ok()?;
    mac.update(binary_sha256.as_bytes());
    // Neither a name nor a value can contain a NUL.
    for text in environment.iter().flat_map(|(name, value)| [name, value]) {
        mac.update(b"\0");
        mac.update(text.as_encoded_bytes());
    }
    Some(hex::encode(mac.finalize().into_bytes()))
}

#[test]
fn the_key_depends_on_every_input_except_the_variables_of_the_shell() {
    let compute = |boot_id: &str, sha256, variables: &[(&str, &str)]| {
        let environment = variables.iter().map(|(name, value)| (name.into(), value.into()));
        authenticate_inputs(boot_id.as_bytes(), sha256, environment.collect()).unwrap()
    };
    let keys = [
        compute("boot", "aa", &[("BETA", "true")]),
        compute("other boot", "aa", &[("BETA", "true")]),
        compute("boot", "bb", &[("BETA", "true")]),
        compute("boot", "aa", &[("BETA", "false")]),
        compute("boot", "aa", &[("BETAt", "rue")]),
        compute("boot", "aa", &[("BETA", "")]),
        compute("boot", "aa", &[]),
    ];
    assert_eq!(std::collections::BTreeSet::from_iter(&keys).len(), keys.len());
    assert_eq!(compute("boot", "aa", &[("OLDPWD", "/srv"), ("BETA", "true")]), keys[0]);
}
