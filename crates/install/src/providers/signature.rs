//! Verifies the OpenPGP signature on a release's list of checksums.

use std::time::{Duration, SystemTime};

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};

/// Who made a signature.
#[derive(Debug, PartialEq)]
pub(super) struct Signer {
    /// Of the primary key, in hex.
    pub key_id: String,
    pub has_expired: bool,
}

/// Finds the one among the armored keys that signed `document`. An error is a sentence.
pub(super) fn signer(
    document: &[u8],
    signature: &[u8],
    armored_keys: &[&str],
) -> Result<Signer, String> {
    let signatures: Vec<_> = DetachedSignature::from_reader_many(signature)
        .map_or_default(|(all, _)| all.map_while(Result::ok).collect());
    if signatures.is_empty() {
        return Err("The signature on its checksums is not an OpenPGP signature.".into());
    }
    let keys: Vec<_> = armored_keys
        .iter()
        .filter_map(|armor| SignedPublicKey::from_string_many(armor).ok())
        .flat_map(|(keys, _)| keys.map_while(Result::ok))
        .collect();
    let found =
        keys.iter().find_map(|key| signatures.iter().find_map(|it| made_by(key, it, document)));
    found.ok_or_else(|| {
        let ids: Vec<_> = keys.iter().map(key_id).collect();
        format!(
            "The signature on its checksums is not valid for any unrevoked key that the registry \
             lists ({}). The release may have been altered: tell the provider's publisher.",
            if ids.is_empty() { "none can be read".into() } else { ids.join(", ") }
        )
    })
}

fn made_by(
    key: &SignedPublicKey,
    signature: &DetachedSignature,
    document: &[u8],
) -> Option<Signer> {
    let is_over_a_document =
        matches!(signature.signature.typ(), Some(SignatureType::Binary | SignatureType::Text));
    let is_revoked =
        key.details.revocation_signatures.iter().any(|it| it.verify_key(&key.primary_key).is_ok());
    if is_revoked || !is_over_a_document {
        return None;
    }
    let own_id = key.legacy_key_id();
    let certifications = key.details.users.iter().flat_map(|user| &user.signatures);
    let own = certifications.filter(|it| it.issuer_key_id().iter().all(|id| **id == own_id));
    let mut has_expired = expired(key.created_at(), own.chain(&key.details.direct_signatures));
    if signature.verify(key, document).is_err() {
        let subkey =
            key.public_subkeys.iter().find(|it| signature.verify(*it, document).is_ok())?;
        let is_revoked =
            subkey.signatures.iter().any(|it| it.typ() == Some(SignatureType::SubkeyRevocation));
        let is_bound =
            |it: &Signature| it.verify_subkey_binding(&key.primary_key, &subkey.key).is_ok();
        if is_revoked || !subkey.signatures.iter().any(is_bound) {
            return None;
        }
        has_expired |= expired(subkey.created_at(), subkey.signatures.iter());
    }
    Some(Signer { key_id: key_id(key), has_expired })
}

/// A key's lifetime is in its latest self-signature, and zero means for ever.
fn expired<'a>(created: Timestamp, signatures: impl Iterator<Item = &'a Signature>) -> bool {
    let latest = signatures.max_by_key(|it| it.created().map(Timestamp::as_secs));
    let lifetime = latest
        .and_then(Signature::key_expiration_time)
        .and_then(|it| it.as_secs())
        .filter(|it| *it > 0);
    lifetime.is_some_and(|seconds| {
        SystemTime::from(created) + Duration::from_secs(seconds.into()) < SystemTime::now()
    })
}

fn key_id(key: &SignedPublicKey) -> String {
    hex::encode_upper(key.legacy_key_id())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// GnuPG made each key, and signed the word `checksums` with it.
    fn check(name: &str, document: &str) -> Result<Signer, String> {
        let path = format!("{}/tests/keys/{name}", env!("CARGO_MANIFEST_DIR"));
        let key = std::fs::read_to_string(format!("{path}.asc")).unwrap();
        signer(
            document.as_bytes(),
            &std::fs::read(format!("{path}.sig")).unwrap(),
            &["not a key", &key],
        )
    }

    #[test]
    fn every_kind_of_key_vouches_for_the_signed_document_alone() {
        for name in ["rsa-subkey", "dsa", "ed25519", "expired"] {
            assert_eq!(check(name, "checksums").unwrap().has_expired, name == "expired");
            assert!(check(name, "checksumz").unwrap_err().contains("not valid"));
        }
    }

    #[test]
    fn a_revoked_key_vouches_for_nothing() {
        assert!(check("revoked", "checksums").unwrap_err().contains("not valid"));
    }
}
