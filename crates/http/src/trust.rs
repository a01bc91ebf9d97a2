//! Whom a client trusts, and who it says that it is.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::Error;
use crate::x509_v1::Version1;

/// Settings for TLS. The default trusts the system's certificates, or those that `SSL_CERT_FILE`
/// and `SSL_CERT_DIR` name.
#[derive(Clone, Default)]
pub struct Tls {
    /// Certificates in PEM form to trust instead of the system's.
    pub ca_pem: Option<Vec<u8>>,
    /// The client certificate to present.
    pub identity: Option<Identity>,
    pub verification: Verification,
}

/// What a server's certificate has to prove.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verification {
    /// That a trusted authority issued it, for this host.
    #[default]
    Full,
    /// That a trusted authority issued it, for whichever host.
    Issuer,
    Off,
}

impl Verification {
    /// For a setting that turns verification off.
    pub fn unless(is_off: bool) -> Self {
        if is_off { Self::Off } else { Self::Full }
    }
}

/// A client certificate with its key.
#[derive(Clone)]
pub struct Identity {
    pub certificate_pem: Vec<u8>,
    pub private_key_pem: Vec<u8>,
}

impl Tls {
    /// A rustls configuration with these settings, for any protocol over TLS.
    pub fn client_config(&self) -> Result<Arc<ClientConfig>, Error> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but needs no cmake to build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let trusted = match &self.ca_pem {
            Some(pem) => OnceLock::from(Trusted::new(certificates(pem, "CA certificate")?)),
            None => OnceLock::new(),
        };
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::permanent(format!("TLS cannot be set up: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                trusted,
                algorithms,
                verification: self.verification,
            }));
        let Some(identity) = &self.identity else {
            return Ok(Arc::new(builder.with_no_client_auth()));
        };
        let resolver = SingleCertAndKey::from(identity.certified_key(&provider)?);
        Ok(Arc::new(builder.with_client_cert_resolver(Arc::new(resolver))))
    }
}

impl Identity {
    fn certified_key(&self, provider: &CryptoProvider) -> Result<CertifiedKey, Error> {
        let key = PrivateKeyDer::from_pem_slice(&self.private_key_pem).map_err(|_| {
            Error::permanent("the client's private key is not an unencrypted key in PEM form")
        })?;
        let chain = certificates(&self.certificate_pem, "client certificate")?;
        let certified = match chain.first().and_then(Version1::parse) {
            // The server judges whether the two fit, since rustls cannot read this one.
            Some(_) => {
                provider.key_provider.load_private_key(key).map(|key| CertifiedKey::new(chain, key))
            }
            None => CertifiedKey::from_der(chain, key, provider),
        };
        certified.map_err(|error| {
            Error::permanent(format!("the client certificate cannot be used with its key: {error}"))
        })
    }
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let parsed = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    parsed
        .filter(|all| !all.is_empty())
        .ok_or_else(|| Error::permanent(format!("the {what} is not in PEM form")))
}

#[derive(Debug)]
struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

/// The usual verification, which also accepts a server whose own certificate is a trusted one.
/// `openssl req -x509` marks such a certificate as an authority, and rustls alone would refuse it.
#[derive(Debug)]
struct Verifier {
    /// The system's certificates are read at the first handshake, since many runs need none.
    trusted: OnceLock<Trusted>,
    algorithms: WebPkiSupportedAlgorithms,
    verification: Verification,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.verification == Verification::Off {
            return Ok(ServerCertVerified::assertion());
        }
        let trusted = self
            .trusted
            .get_or_init(|| Trusted::new(rustls_native_certs::load_native_certs().certs));
        if let Some(old) = Version1::parse(presented) {
            old.verify_issuer(&trusted.certificates, now, &self.algorithms)?;
            return match self.verification {
                Verification::Full => Err(CertificateError::NotValidForName.into()),
                _ => Ok(ServerCertVerified::assertion()),
            };
        }
        let parsed = ParsedCertificate::try_from(presented)?;
        let chain = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &trusted.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        match chain {
            // Both objections are raised only after the dates of validity have passed their check.
            Err(rustls::Error::InvalidCertificate(objection))
                if lacks_only_an_issuer(&objection) =>
            {
                if !trusted.certificates.contains(presented) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            other => other?,
        }
        if self.verification == Verification::Full {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match Version1::parse(certificate) {
            Some(old) => old.verify_tls12_signature(message, signature, &self.algorithms),
            None => verify_tls12_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match Version1::parse(certificate) {
            Some(old) => old.verify_tls13_signature(message, signature, &self.algorithms),
            None => verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn lacks_only_an_issuer(objection: &CertificateError) -> bool {
    match objection {
        CertificateError::Other(other) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        other => *other == CertificateError::UnknownIssuer,
    }
}
