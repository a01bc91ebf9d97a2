//! The provider registry protocol. Every error is a sentence.

use firma_http::Url;
use firma_model::{OPENTOFU_HOST, ProviderSource, Version};
use firma_syntax::{Diagnostic, Diagnostics};
use serde::Deserialize;

use super::origin::Query;
use super::package::{Authority, Location, Package};
use super::signature;
use crate::registry::Registries;

const SERVICE: &str = "providers.v1";

#[derive(Deserialize)]
struct Listing {
    versions: Option<Vec<Listed>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Listed {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    protocols: Option<Vec<String>>,
    os: String,
    arch: String,
    filename: String,
    download_url: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    shasum: String,
    signing_keys: Option<Keys>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

/// None if the registry does not know the provider.
pub(super) fn versions(
    registries: &Registries,
    source: &ProviderSource,
    warnings: &mut Diagnostics,
) -> Result<Vec<Version>, String> {
    let service = registries.service(&source.host, SERVICE)?;
    let Some((listing, _)) =
        service.json::<Listing>(&[&source.namespace, &source.name, "versions"])?
    else {
        return Ok(Vec::new());
    };
    let summary = format!("The registry has a note on {}", source.to_short_string());
    warnings.extend(
        listing.warnings.into_iter().flatten().map(|note| Diagnostic::warning(&summary, note)),
    );
    Ok(listing.versions.iter().flatten().filter_map(|it| it.version.parse().ok()).collect())
}

/// Where a package is, and the checksums that its publisher signed.
pub(super) fn package(
    query: &Query,
    version: &Version,
    retries: Option<u32>,
) -> Result<Option<Package>, String> {
    let Query { registries, source, platform, .. } = *query;
    let (os, arch) = platform.split_once('_').unwrap_or_default();
    let path = [&source.namespace, &source.name, &*version.to_string(), "download", os, arch];
    let Some((download, base)) =
        registries.service(&source.host, SERVICE)?.json::<Download>(&path)?
    else {
        return Ok(None);
    };
    if (&*download.os, &*download.arch) != (os, arch) {
        return Err(format!(
            "The registry offers a package for {}_{} instead.",
            download.os, download.arch
        ));
    }
    let protocols = download.protocols.as_deref().unwrap_or_default();
    if !protocols.is_empty()
        && !protocols.iter().any(|it| matches!(it.split('.').next(), Some("5" | "6")))
    {
        return Err(format!(
            "It speaks plugin protocol {}, and firma speaks 5 and 6. Choose another version.",
            protocols.join(" and ")
        ));
    }
    let sums = registries.document(&resolve(&base, &download.shasums_url)?)?;
    let key_id = signing_key(registries, source, &download, &base, &sums)?;
    let sums = String::from_utf8_lossy(&sums);
    let listed: Vec<_> = sums.lines().filter_map(checksum_line).collect();
    let zh = format!("zh:{}", download.shasum.to_lowercase());
    if !listed.contains(&(zh.clone(), &download.filename)) {
        return Err(format!(
            "The registry's checksum for {:?} is not the one in the release's list of checksums.",
            download.filename
        ));
    }
    let release = listed.into_iter().map(|(zh, _)| zh).collect();
    Ok(Some(Package {
        location: Location::Remote { url: resolve(&base, &download.download_url)?, retries },
        authority: Authority::Registry { zh, release, key_id },
    }))
}

/// The key that signed the checksums. OpenTofu's registry lacks the keys of many providers, and it
/// alone may offer a package without one.
fn signing_key(
    registries: &Registries,
    source: &ProviderSource,
    download: &Download,
    base: &Url,
    sums: &[u8],
) -> Result<Option<String>, String> {
    let keys = download.signing_keys.iter().flat_map(|it| &it.gpg_public_keys).flatten();
    let keys: Vec<_> = keys.map(|key| &*key.ascii_armor).collect();
    if keys.is_empty() {
        let is_excused = &*source.host == OPENTOFU_HOST && !registries.access.requires_signatures;
        return is_excused
            .then_some(None)
            .ok_or("The registry lists no key to check its signature with.".into());
    }
    let url =
        download.shasums_signature_url.as_deref().ok_or("The registry has no signature for it.")?;
    let signer = signature::signer(sums, &registries.document(&resolve(base, url)?)?, &keys)?;
    if signer.has_expired && registries.access.refuses_expired_keys {
        return Err(format!(
            "Its key {} has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set.",
            signer.key_id
        ));
    }
    Ok(Some(signer.key_id))
}

/// The `zh:` checksum and the file's name in a line that `sha256sum` prints.
fn checksum_line(line: &str) -> Option<(String, &str)> {
    let (sha256, name) = line.trim().split_once(char::is_whitespace)?;
    let is_valid = sha256.len() == 64 && sha256.bytes().all(|it| it.is_ascii_hexdigit());
    is_valid.then(|| {
        (format!("zh:{}", sha256.to_lowercase()), name.trim_start().trim_start_matches('*'))
    })
}

pub(super) fn resolve(base: &Url, reference: &str) -> Result<Url, String> {
    base.join(reference)
        .map_err(|error| format!("The server gives an invalid URL for it: {error}."))
}
