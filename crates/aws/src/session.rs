//! Signed calls, with their retries, and credentials that are renewed before they expire.

use std::sync::Arc;
use std::time::Duration;

use firma_http::{
    Client, Options, Request, Response, Retry, Tls, Url, Verification, printable, wait_before_retry,
};
use parking_lot::Mutex;
use reqsign_aws_v4::{Credential, RequestSigner};
use reqsign_core::{SignRequest, SigningCredential};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::config::{read_file, variable};
use crate::host::{header_pairs, signing_context};
use crate::profiles::Profiles;
use crate::{Config, Error, credentials, endpoint};

/// A service that takes and gives JSON.
#[derive(Clone, Copy)]
pub enum JsonService {
    DynamoDb,
    Kms,
}

/// One identity in one region. Clones share their credentials and connections.
#[derive(Clone)]
pub struct Session {
    pub(crate) config: Arc<Config>,
    pub(crate) client: Arc<Client>,
    profiles: Arc<Profiles>,
    region: String,
    credential: Arc<Mutex<Kept>>,
}

#[derive(Default)]
enum Kept {
    #[default]
    Nothing,
    Credential(Credential),
    /// AWS has said that the last ones have expired.
    Expired,
}

impl Session {
    /// Reads the shared files. Credentials are not looked for until the first call.
    pub fn new(config: Config) -> Result<Self, Error> {
        let profiles = Profiles::read(&config)?;
        let region = (config.region.clone())
            .or_else(|| variable("AWS_REGION"))
            .or_else(|| variable("AWS_DEFAULT_REGION"))
            .or_else(|| profiles.setting("region"))
            .ok_or_else(|| Error::new("no AWS region is set. Set region, or AWS_REGION"))?;
        let bundle = config.custom_ca_bundle.clone().or_else(|| profiles.setting("ca_bundle"));
        let read = |path: String| {
            read_file(&path).map_err(|error| Error::new(format!("the CA bundle {path}: {error}")))
        };
        let ca_pem = bundle.map(read).transpose()?;
        let client = Client::new(Options {
            tls: Tls {
                ca_pem,
                identity: None,
                verification: Verification::unless(config.insecure),
            },
            // A signature is for one host.
            follow_redirects: false,
            http_proxy: config.http_proxy.clone(),
            https_proxy: config.https_proxy.clone(),
            no_proxy: config.no_proxy.clone(),
            ..Options::default()
        })?;
        Ok(Self {
            config: Arc::new(config),
            client: Arc::new(client),
            profiles: Arc::new(profiles),
            region,
            credential: Arc::default(),
        })
    }

    /// Calls an action such as `GetItem`.
    pub fn call(
        &self,
        service: JsonService,
        action: &str,
        input: &serde_json::Value,
    ) -> Result<serde_json::Value, Error> {
        let (name, target, version) = match service {
            JsonService::DynamoDb => ("dynamodb", "DynamoDB_20120810", "1.0"),
            JsonService::Kms => ("kms", "TrentService", "1.1"),
        };
        let body = input.to_string();
        let request = Request::new("POST", self.endpoint(name)?)
            .header("content-type", format!("application/x-amz-json-{version}"))
            .header("x-amz-target", format!("{target}.{action}"))
            .body(body.as_bytes());
        let response = self.send(name, &request)?;
        serde_json::from_slice(&response.body).map_err(|_| malformed(&response))
    }

    pub(crate) fn endpoint(&self, service: &str) -> Result<Url, Error> {
        endpoint::resolve(&self.config, &self.profiles, service, self.region_of(service))
    }

    fn region_of(&self, service: &str) -> &str {
        self.config.sts_region.as_deref().filter(|_| service == "sts").unwrap_or(&self.region)
    }

    /// Any answer but a success is an error.
    pub(crate) fn send(&self, service: &str, request: &Request) -> Result<Response, Error> {
        let attempt = || self.attempt(service, request, Some(&self.credential()?));
        let backoff = Retry { longest_wait: Duration::from_secs(20), ..Retry::default() };
        for number in 0..self.config.max_retries.unwrap_or(5) {
            match attempt() {
                Err(error)
                    if error.is_passing() && wait_before_retry(&error, backoff.backoff(number)) => {
                }
                outcome => return outcome,
            }
        }
        attempt()
    }

    fn credential(&self) -> Result<Credential, Error> {
        let mut kept = self.credential.lock();
        let credential = match &*kept {
            Kept::Credential(credential) if credential.is_valid() => return Ok(credential.clone()),
            Kept::Nothing => credentials::obtain(self)?,
            // A source that has worked is set up, so it may well work again.
            _ => credentials::obtain(self).map_err(Error::of_renewal)?,
        };
        *kept = Kept::Credential(credential.clone());
        Ok(credential)
    }

    pub(crate) fn attempt(
        &self,
        service: &str,
        request: &Request,
        credential: Option<&Credential>,
    ) -> Result<Response, Error> {
        let mut request = request.clone();
        if let Some(credential) = credential {
            request.headers = self.signed_headers(service, &request, credential)?;
        }
        let response = self.client.send_with(&request, Retry::NEVER)?;
        if response.is_success() {
            return Ok(response);
        }
        let error = Error::of(&response);
        // The lock is held already where this is a step in obtaining credentials.
        if error.is_expiry() && service != "sts" {
            *self.credential.lock() = Kept::Expired;
        }
        Err(error)
    }

    fn signed_headers(
        &self,
        service: &str,
        request: &Request,
        credential: &Credential,
    ) -> Result<Vec<(String, String)>, Error> {
        let start = http::Request::builder()
            .method(request.method.as_str())
            .uri(request.target())
            .header("x-amz-content-sha256", hex::encode(Sha256::digest(request.body)));
        let built = request.headers.iter().fold(start, |it, (name, value)| it.header(name, value));
        let invalid = |error| Error::new(format!("a request to {service} is invalid: {error}"));
        let (mut head, ()) = built.body(()).map_err(invalid)?.into_parts();
        let (signer, context) =
            (RequestSigner::new(service, self.region_of(service)), signing_context());
        pollster::block_on(signer.sign_request(&context, &mut head, Some(credential), None))?;
        Ok(header_pairs(&head.headers))
    }
}

pub(crate) fn from_xml<T: DeserializeOwned>(response: &Response) -> Result<T, Error> {
    quick_xml::de::from_reader(&*response.body).map_err(|_| malformed(response))
}

/// The parser's own words are left out, since they may quote a key.
pub(crate) fn malformed(response: &Response) -> Error {
    Error::new(format!("the answer from {} is not what AWS would give", printable(&response.url)))
}
