//! Certificates of X.509 version 1, which rustls refuses to read.
//!
//! `openssl x509 -req` made them until OpenSSL 3.2, so many databases have one. They have no
//! extensions: they name no host, and put no limit on their use.

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, DigitallySignedStruct, Error};
use webpki::RawPublicKeyEntity;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, Version};

pub(crate) struct Version1(Certificate);

impl Version1 {
    /// `None` for any other certificate.
    pub fn parse(der: &CertificateDer<'_>) -> Option<Self> {
        let certificate = Certificate::from_der(der).ok()?;
        (certificate.tbs_certificate().version() == Version::V1).then_some(Self(certificate))
    }

    /// Passes if it is valid now, and is one of `trusted` or was signed directly by one.
    pub fn verify_issuer(
        &self,
        trusted: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<(), Error> {
        let (content, signature) = (self.0.tbs_certificate(), self.0.signature());
        if now.as_secs() < content.validity().not_before.to_unix_duration().as_secs() {
            return Err(CertificateError::NotValidYet.into());
        }
        if now.as_secs() > content.validity().not_after.to_unix_duration().as_secs() {
            return Err(CertificateError::Expired.into());
        }
        let signed = content.to_der().map_err(|_| CertificateError::BadEncoding)?;
        let vouches = |authority: Certificate| {
            authority == self.0
                || authority.tbs_certificate().subject() == content.issuer()
                    && has_signed(&authority, algorithms.all, &signed, signature.raw_bytes())
        };
        match trusted.iter().filter_map(|der| Certificate::from_der(der).ok()).any(vouches) {
            true => Ok(()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    pub fn verify_tls12_signature(
        &self,
        message: &[u8],
        signature: &DigitallySignedStruct,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let mut fitting = algorithms.mapping.iter().filter(|(it, _)| *it == signature.scheme);
        match fitting.any(|(_, any)| has_signed(&self.0, any, message, signature.signature())) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    pub fn verify_tls13_signature(
        &self,
        message: &[u8],
        signature: &DigitallySignedStruct,
        algorithms: &WebPkiSupportedAlgorithms,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = key_of(&self.0).ok_or(CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key, signature, algorithms)
    }
}

fn key_of(certificate: &Certificate) -> Option<SubjectPublicKeyInfoDer<'static>> {
    certificate.tbs_certificate().subject_public_key_info().to_der().ok().map(Into::into)
}

fn has_signed(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let Some(key) = key_of(signer) else { return false };
    RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms.iter().any(|it| key.verify_signature(*it, message, signature).is_ok())
    })
}
