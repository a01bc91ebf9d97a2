//! Seals and opens one kind of file, by a method and its fallbacks.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{AeadInOut, KeyInit};
use aes_gcm::aes::{Aes128, Aes192, Aes256};
use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_state::State;
use firma_syntax::Diagnostic;
use serde::{Deserialize, Serialize, Serializer};

use super::key::{KeyProvider, Meta};
use crate::private_file::{Durability, replace};

const VERSION: &str = "v0";
const NONCE_LENGTH: usize = 12;

#[derive(Clone)]
pub(super) enum Method {
    Unencrypted,
    AesGcm(Arc<KeyProvider>),
}

/// An encrypted file. A state's serial and lineage stay readable, for the stores that check them.
#[derive(Serialize, Deserialize)]
struct Envelope<D> {
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    meta: Meta,
    /// The nonce, the ciphertext and its tag, in base64.
    encrypted_data: D,
    encryption_version: String,
}

/// Borrowed from the file, unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Encoded as it is written, so that a large state is not in memory once more.
struct InBase64<'a>(&'a [u8]);

impl Serialize for InBase64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0, &BASE64))
    }
}

impl<'a> Envelope<Text<'a>> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}');
        // A search is far quicker than to parse a large state in the clear.
        text.contains("\"encryption_version\"").then(|| serde_json::from_str(text).ok())?
    }
}

/// How one kind of file is protected. The default leaves it in the clear.
#[derive(Clone)]
pub struct Cipher {
    method: Method,
    fallbacks: Vec<Method>,
}

impl Default for Cipher {
    fn default() -> Self {
        Self::new(Method::Unencrypted, Vec::new())
    }
}

pub(crate) struct Unsealed<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// The file should be written again, by the first method.
    pub by_fallback: bool,
}

impl Cipher {
    pub(super) fn new(method: Method, fallbacks: Vec<Method>) -> Self {
        Self { method, fallbacks }
    }

    /// Encrypts by the first method.
    pub fn seal(&self, clear: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        self.seal_with(clear, None, None)
    }

    /// Decrypts by the first method that fits. `name` is what messages call the file.
    pub fn open(&self, name: &str, stored: Vec<u8>) -> Result<Vec<u8>, Diagnostic> {
        match self.unseal(name, &stored)?.bytes {
            Cow::Owned(clear) => Ok(clear),
            Cow::Borrowed(_) => Ok(stored),
        }
    }

    pub(crate) fn encrypts(&self) -> bool {
        matches!(self.method, Method::AesGcm(_))
    }

    /// Gets the key for sealing, so that its lack shows before there is anything to lose.
    pub(crate) fn prepare(&self) -> Result<(), Diagnostic> {
        let Method::AesGcm(keys) = &self.method else { return Ok(()) };
        keys.meta().map(drop).map_err(cannot_encrypt)
    }

    /// A state as it is to be stored.
    pub(crate) fn encode_state(
        &self,
        state: &State,
        lineage: &str,
        serial: u64,
    ) -> Result<Vec<u8>, Diagnostic> {
        let clear = firma_state::encode_with_serial(state, lineage, serial)?;
        self.seal_with(clear, Some(lineage.to_owned()), Some(serial))
    }

    /// Whether a rotation is in progress, so that older files may be encrypted with another key.
    pub(crate) fn has_encrypting_fallback(&self) -> bool {
        self.fallbacks.iter().any(|method| matches!(method, Method::AesGcm(_)))
    }

    /// A stored file as the first method would write it. It is borrowed if it is like that already,
    /// or if no method opens it.
    pub(crate) fn reseal<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, Diagnostic> {
        if !self.encrypts() && !self.has_encrypting_fallback() {
            return Ok(stored.into());
        }
        match Envelope::parse(stored) {
            None if self.encrypts() => self.seal(stored.to_vec()).map(Cow::Owned),
            Some(Envelope { lineage, serial, .. })
                if self.has_encrypting_fallback()
                    && let Ok(Unsealed { bytes, by_fallback: true }) = self.unseal("", stored) =>
            {
                self.seal_with(bytes.into_owned(), lineage, serial).map(Cow::Owned)
            }
            _ => Ok(stored.into()),
        }
    }

    /// Applies [`Self::reseal`] to a file, and keeps its time.
    pub(crate) fn reseal_file(&self, path: &Path) -> io::Result<()> {
        let (stored, modified) = (fs::read(path)?, fs::metadata(path)?.modified()?);
        let Cow::Owned(resealed) = self.reseal(&stored).map_err(io::Error::other)? else {
            return Ok(());
        };
        replace(path, &resealed, Durability::Immediate)?;
        fs::File::open(path)?.set_modified(modified)
    }

    fn seal_with(
        &self,
        clear: Vec<u8>,
        lineage: Option<String>,
        serial: Option<u64>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let Method::AesGcm(keys) = &self.method else { return Ok(clear) };
        let meta = keys.meta().map_err(cannot_encrypt)?;
        let key = keys.key(&meta).map_err(cannot_encrypt)?;
        let sealed = || {
            let mut nonce = [0; NONCE_LENGTH];
            getrandom::fill(&mut nonce).ok()?;
            let mut sealed = aes_gcm(Direction::Encrypt, &key?, nonce, clear)?;
            sealed.splice(..0, nonce);
            let encrypted_data = InBase64(&sealed);
            let encryption_version = VERSION.to_owned();
            let envelope = Envelope { serial, lineage, meta, encrypted_data, encryption_version };
            serde_json::to_vec(&envelope).ok()
        };
        sealed().ok_or_else(|| cannot_encrypt("the system gave no random numbers".into()))
    }

    pub(crate) fn unseal<'a>(
        &self,
        name: &str,
        stored: &'a [u8],
    ) -> Result<Unsealed<'a>, Diagnostic> {
        let methods = || std::iter::once(&self.method).chain(&self.fallbacks);
        let is_clear = |method: &Method| matches!(method, Method::Unencrypted);
        let Some(envelope) = Envelope::parse(stored) else {
            let place = methods().position(is_clear).ok_or_else(|| not_encrypted(name))?;
            return Ok(Unsealed { bytes: stored.into(), by_fallback: place > 0 });
        };
        let why = if methods().all(is_clear) {
            "no encryption is configured for it. Add the encryption block, or set TF_ENCRYPTION"
        } else if envelope.encryption_version != VERSION {
            "in a newer format than this firma reads"
        } else {
            let mut refusal = None;
            let open = |(place, method): (usize, &Method)| {
                let Method::AesGcm(keys) = method else { return None };
                let key = keys.key(&envelope.meta).map_err(|why| refusal = Some(why)).ok()??;
                let mut sealed = BASE64.decode(&*envelope.encrypted_data.0).ok()?;
                let nonce = *sealed.first_chunk::<NONCE_LENGTH>()?;
                sealed.drain(..NONCE_LENGTH);
                let clear = aes_gcm(Direction::Decrypt, &key, nonce, sealed)?;
                Some(Unsealed { bytes: clear.into(), by_fallback: place > 0 })
            };
            if let Some(unsealed) = methods().enumerate().find_map(open) {
                return Ok(unsealed);
            }
            if let Some(why) = refusal {
                let detail = format!("{name} is encrypted, and its key was not given: {why}.");
                return Err(Diagnostic::error("Decryption failed", detail));
            }
            let names: Vec<_> = envelope.meta.keys().map(|it| firma_syntax::quote(it)).collect();
            &format!(
                "no configured method opens it: a passphrase is wrong, a key provider was \
                 renamed, or the file is damaged. It was sealed with {}. After a change of key, \
                 keep the old method in a fallback block for one apply",
                names.join(" and ")
            )
        };
        Err(Diagnostic::error("Decryption failed", format!("{name} is encrypted, and {why}.")))
    }
}

fn cannot_encrypt(why: String) -> Diagnostic {
    Diagnostic::error("Encryption failed", format!("There is no key: {why}."))
}

fn not_encrypted(name: &str) -> Diagnostic {
    Diagnostic::error(
        "The file is not encrypted",
        format!(
            "{name} is in the clear, so anyone could have written it. To encrypt an existing \
             state, declare method \"unencrypted\" \"migrate\" {{}}, and name it in a fallback \
             block for one apply."
        ),
    )
}

#[derive(Clone, Copy)]
enum Direction {
    Encrypt,
    Decrypt,
}

/// `None` for a key of the wrong length, or a ciphertext that it does not authenticate.
fn aes_gcm(
    way: Direction,
    key: &[u8],
    nonce: [u8; NONCE_LENGTH],
    data: Vec<u8>,
) -> Option<Vec<u8>> {
    fn run<A: AeadInOut<NonceSize = U12> + KeyInit>(
        way: Direction,
        key: &[u8],
        nonce: [u8; NONCE_LENGTH],
        mut data: Vec<u8>,
    ) -> Option<Vec<u8>> {
        let cipher = A::new_from_slice(key).ok()?;
        let outcome = match way {
            Direction::Encrypt => cipher.encrypt_in_place(&nonce.into(), &[], &mut data),
            Direction::Decrypt => cipher.decrypt_in_place(&nonce.into(), &[], &mut data),
        };
        outcome.ok().map(|()| data)
    }
    match key.len() {
        16 => run::<AesGcm<Aes128, U12>>(way, key, nonce, data),
        24 => run::<AesGcm<Aes192, U12>>(way, key, nonce, data),
        _ => run::<AesGcm<Aes256, U12>>(way, key, nonce, data),
    }
}
