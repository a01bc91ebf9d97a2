//! Talks to the hosts of registries and mirrors: finds their services, and asks with their tokens.

mod credentials;
mod host;
mod login;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use firma_http::{Client, Options, Request, Response, Url, printable};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use crate::cli_config::Access;
use crate::download::{MOST_METADATA_BYTES, retrying, sentence, successful};
pub(crate) use credentials::Token;
pub(crate) use host::Host;
pub use login::{Account, Login};

const TIMEOUT_SECONDS: u32 = 10;

/// Each host is discovered once, and its token looked up once, however many threads ask.
/// Every error is a sentence.
pub(crate) struct Registries<'a> {
    pub access: &'a Access,
    client: OnceLock<Result<Client, String>>,
    services: Memo<Arc<Services>>,
    tokens: Memo<Option<Token>>,
}

/// What a host offers, and the address that relative ones start from.
struct Services {
    base: Url,
    offered: Map<String, Json>,
}

/// A base URL, with the token that goes with requests below it.
pub(crate) struct Service<'a> {
    registries: &'a Registries<'a>,
    host: Host,
    base: Url,
    token: Option<Token>,
}

struct Memo<T>(Mutex<BTreeMap<Host, Answer<T>>>);

type Answer<T> = Arc<OnceLock<Result<T, String>>>;

impl<T: Clone> Memo<T> {
    fn get(&self, host: &Host, find: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
        let slot = self.0.lock().entry(host.clone()).or_default().clone();
        slot.get_or_init(find).clone()
    }
}

impl<'a> Registries<'a> {
    pub(crate) fn new(access: &'a Access) -> Self {
        Self {
            access,
            client: OnceLock::new(),
            services: Memo(Mutex::default()),
            tokens: Memo(Mutex::default()),
        }
    }

    /// A service such as `providers.v1`, where the host says that it is.
    pub(crate) fn service(&self, host: &str, id: &str) -> Result<Service<'_>, String> {
        let host = Host::parse(host)?;
        let services = self.discover(&host)?;
        let base = services.url(services.offered.get(id));
        let base = base.ok_or_else(|| format!("{host} does not offer the service {id}."))?;
        // Only the user's own `host` block can send a token over plain HTTP.
        let is_safe = base.scheme() == "https" || self.access.services.contains_key(&host);
        Ok(Service { registries: self, token: self.token(&host)?.filter(|_| is_safe), host, base })
    }

    /// A service that needs no discovery, such as a network mirror.
    pub(crate) fn service_at(&self, base: &Url) -> Result<Service<'_>, String> {
        let host = Host::of(base);
        Ok(Service { registries: self, token: self.token(&host)?, host, base: base.clone() })
    }

    /// A small file, asked for with no token.
    pub(crate) fn document(&self, url: &Url) -> Result<Vec<u8>, String> {
        Ok(successful(self.send(&Request::get(url.clone()))?)?.body)
    }

    fn token(&self, host: &Host) -> Result<Option<Token>, String> {
        self.tokens.get(host, || credentials::find(self.access, host))
    }

    fn discover(&self, host: &Host) -> Result<Arc<Services>, String> {
        self.services.get(host, || self.discover_with(host, || self.token(host)).map(Arc::new))
    }

    fn discover_with(
        &self,
        host: &Host,
        token: impl FnOnce() -> Result<Option<Token>, String>,
    ) -> Result<Services, String> {
        let base = host.url("/.well-known/terraform.json")?;
        if let Some(offered) = self.access.services.get(host) {
            return Ok(Services { base, offered: offered.clone() });
        }
        let service = Service { registries: self, host: host.clone(), base, token: token()? };
        let absent = || format!("{host} is not a registry: it has no {}.", service.base.path());
        let (offered, base) = service.json(&[])?.ok_or_else(absent)?;
        Ok(Services { base, offered })
    }

    fn send(&self, request: &Request) -> Result<Response, String> {
        let client = self.client.get_or_init(|| {
            let seconds = self.access.registry_timeout_seconds.filter(|it| *it > 0);
            let timeout = Duration::from_secs(seconds.unwrap_or(TIMEOUT_SECONDS).into());
            let options = Options {
                connect_timeout: timeout,
                idle_timeout: timeout,
                body_limit: MOST_METADATA_BYTES,
                ..retrying(self.access.registry_retries)
            };
            Client::new(options).map_err(sentence)
        });
        client.as_ref().map_err(Clone::clone)?.send(request).map_err(sentence)
    }
}

impl Services {
    fn url(&self, reference: Option<&Json>) -> Option<Url> {
        self.base.join(reference?.as_str()?).ok()
    }
}

impl Service<'_> {
    /// The successful answer for a path below the service, or `None` if there is no such thing.
    pub(crate) fn get(&self, path: &[&str]) -> Result<Option<Response>, String> {
        let mut request = Request::get(self.base.clone()).header("Accept", "application/json");
        if let Ok(mut segments) = request.url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {}", token.reveal()));
        }
        let (response, host) = (self.registries.send(&request)?, &self.host);
        let advice = format!("Run \"firma login {host}\", or set {}.", host.variable());
        match (response.status, &self.token) {
            (404, _) => Ok(None),
            (401 | 403, Some(_)) => Err(format!(
                "{host} refuses your token ({}). It may have expired, or lack the right. {advice}",
                response.status_line()
            )),
            (401 | 403, None) => Err(format!(
                "{host} refuses the request ({}), and you have no token for it. {advice}",
                response.status_line()
            )),
            _ => successful(response).map(Some),
        }
    }

    /// Like [`Self::get`]: the parsed answer, and the address that it came from.
    pub(crate) fn json<T: DeserializeOwned>(
        &self,
        path: &[&str],
    ) -> Result<Option<(T, Url)>, String> {
        self.get(path)?.map(|response| Ok((parsed(&response)?, response.url))).transpose()
    }
}

/// The JSON in an answer. An error does not quote it, since it may hold a token or a signed URL.
pub(crate) fn parsed<T: DeserializeOwned>(response: &Response) -> Result<T, String> {
    let body = response.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&response.body);
    serde_json::from_slice(body).map_err(|error| {
        let (url, line, column) = (printable(&response.url), error.line(), error.column());
        format!("The answer from {url} is not the JSON that the protocol asks for (line {line}, column {column}).")
    })
}
