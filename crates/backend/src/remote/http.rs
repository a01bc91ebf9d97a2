//! The `http` backend: a state at one URL, and perhaps a lock at another.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_http::{
    Client, Identity, Options, Request, Response, Retry, Tls, Url, Verification, basic_credentials,
    printable,
};
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;

use super::{Attempt, Fault, Service, Slot, Unlocker};
use crate::lock_info::LockInfo;
use crate::{DEFAULT_WORKSPACE, Settings};

#[derive(Clone)]
struct Call {
    method: String,
    url: Url,
}

#[derive(Clone)]
pub(super) struct Http {
    client: Arc<Client>,
    headers: Vec<(String, String)>,
    update: Call,
    lock: Option<Call>,
    unlock: Option<Call>,
    held: Option<LockInfo>,
}

fn argument(settings: &Settings, name: &str) -> Option<String> {
    settings.text_or_variable(name, "TF_HTTP_")
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let call = |address: &str, method: &str, usual: &str| {
            let Some(text) = argument(settings, address) else { return Ok(None) };
            let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or_else(|| format!("{address} must be an http or https URL"))?;
            let method = argument(settings, method).unwrap_or_else(|| usual.to_owned());
            Ok::<_, String>(Some(Call { method, url }))
        };
        let update = call("address", "update_method", "POST")?;
        Ok(Self {
            update: update.ok_or("address must be set, or TF_HTTP_ADDRESS")?,
            lock: call("lock_address", "lock_method", "LOCK")?,
            unlock: call("unlock_address", "unlock_method", "UNLOCK")?,
            client: Arc::new(client(settings)?),
            headers: headers(settings)?,
            held: None,
        })
    }

    fn send(&self, method: &str, url: &Url, body: &[u8]) -> Result<Response, Fault> {
        let mut request = Request::new(method, url.clone()).body(body);
        request.headers.clone_from(&self.headers);
        if !url.username().is_empty() && !has_authorization(&self.headers) {
            let plain = |text| percent_decode_str(text).decode_utf8_lossy();
            let (user, password) = (url.username(), url.password().unwrap_or_default());
            request.headers.push(basic_authorization(&plain(user), &plain(password)));
        }
        if !body.is_empty() {
            request = request.header("Content-Type", "application/json");
            request = request.header("Content-MD5", BASE64.encode(Md5::digest(body)));
        }
        Ok(self.client.send(&request)?)
    }

    /// `None` if the lock is now `own`, and else its holder.
    fn ask(&self, call: &Call, own: &LockInfo) -> Result<Option<LockInfo>, Fault> {
        let response = self.send(&call.method, &call.url, own.to_json().as_bytes())?;
        match response.status {
            // After a lost answer, the second attempt meets the lock that the first took.
            409 | 423 => Ok(Some(LockInfo::parse(&response.body)).filter(|it| it.id != own.id)),
            _ => accepted(&response).map(|()| None),
        }
    }

    fn release(&self, holder: &LockInfo) -> Result<(), Fault> {
        let Some(call) = &self.unlock else { return Ok(()) };
        accepted(&self.send(&call.method, &call.url, holder.to_json().as_bytes())?)
    }
}

fn client(settings: &Settings) -> Result<Client, String> {
    let number = |name, usual: u32| {
        let wrong = |_| format!("{name} must be a whole number");
        argument(settings, name).map_or(Ok(usual), |text| text.parse().map_err(wrong))
    };
    let pem = |name| argument(settings, name).map(String::into_bytes);
    let identity = match (pem("client_certificate_pem"), pem("client_private_key_pem")) {
        (Some(certificate_pem), Some(private_key_pem)) => {
            Some(Identity { certificate_pem, private_key_pem })
        }
        (None, None) => None,
        _ => return Err("client_certificate_pem and client_private_key_pem go together".into()),
    };
    let verification = Verification::unless(settings.is_on("skip_cert_verification"));
    let options = Options {
        tls: Tls { ca_pem: pem("client_ca_certificate_pem"), identity, verification },
        retry: Retry {
            retries: number("retry_max", 2)?,
            first_wait: Duration::from_secs(number("retry_wait_min", 1)?.into()),
            longest_wait: Duration::from_secs(number("retry_wait_max", 30)?.into()),
        },
        ..Options::default()
    };
    Client::new(options).map_err(|error| error.to_string())
}

fn headers(settings: &Settings) -> Result<Vec<(String, String)>, String> {
    let mut headers = settings.pairs("headers");
    let is_reserved = |name: &str| matches!(&*name.to_lowercase(), "content-type" | "content-md5");
    if let Some((name, _)) = headers.iter().find(|(name, _)| is_reserved(name)) {
        return Err(format!("headers may not have {name}, which describes what firma sends"));
    }
    if let Some(user) = argument(settings, "username") {
        if has_authorization(&headers) {
            return Err("username excludes an Authorization header".into());
        }
        let password = argument(settings, "password").unwrap_or_default();
        headers.push(basic_authorization(&user, &password));
    }
    Ok(headers)
}

fn has_authorization(headers: &[(String, String)]) -> bool {
    headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}

fn basic_authorization(user: &str, password: &str) -> (String, String) {
    ("Authorization".into(), basic_credentials(&format!("{user}:{password}")))
}

/// The body of a refusal is left out, since a server may echo the state in it.
fn accepted(response: &Response) -> Result<(), Fault> {
    let hint = match response.status {
        200..=299 => return Ok(()),
        301..=303 => ". Check the address, and whether a login has expired",
        401 | 403 => ". Check username, password and headers",
        _ => "",
    };
    let why = format!("the server answered {}{hint}", response.status_line());
    Err(Fault::new(response.is_passing(), why))
}

fn only_one_workspace() -> Fault {
    Fault::Lasting("the http backend has only the default workspace".into())
}

impl Service for Http {
    fn workspaces(&self) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        match workspace {
            DEFAULT_WORKSPACE => Ok(Box::new(self.clone())),
            _ => Err(only_one_workspace()),
        }
    }
}

impl Slot for Http {
    fn location(&self) -> String {
        let url = &self.update.url;
        // A query may name the state, and may as well hold a token.
        let query =
            url.query().map(|query| format!("?({:08x})", crc32fast::hash(query.as_bytes())));
        printable(url) + &query.unwrap_or_default()
    }

    fn get(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let response = self.send("GET", &self.update.url, &[])?;
        if matches!(response.status, 204 | 404) {
            return Ok(None);
        }
        accepted(&response)?;
        let is_spoiled = |sum: &str| sum.trim() != BASE64.encode(Md5::digest(&response.body));
        if response.header("content-md5").is_some_and(is_spoiled) {
            return Err(Fault::Passing("what the server sent does not fit its Content-MD5".into()));
        }
        Ok(Some(response.body))
    }

    fn put(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        let mut url = self.update.url.clone();
        if let Some(held) = &self.held {
            url.query_pairs_mut().append_pair("ID", &held.id);
        }
        let response = self.send(&self.update.method, &url, bytes)?;
        match response.status {
            409 | 423 if self.held.is_some() => Err(Fault::LostLock),
            _ => accepted(&response),
        }
    }

    fn delete(&mut self) -> Result<(), Fault> {
        Err(only_one_workspace())
    }

    fn lock(&mut self, own: &LockInfo) -> Result<Attempt, Fault> {
        let Some(call) = &self.lock else { return Ok(Attempt::Taken) };
        let attempt = match self.ask(call, own)? {
            None => Attempt::Taken,
            Some(dead) if dead.is_dead() => {
                // A server refuses this if another has taken over first, and then names that one.
                let _ = self.release(&dead);
                self.ask(call, own)?.map_or(Attempt::TakenOver(dead), Attempt::Held)
            }
            Some(holder) => Attempt::Held(holder),
        };
        self.held = (!matches!(attempt, Attempt::Held(_))).then(|| own.clone());
        Ok(attempt)
    }

    fn unlock(&mut self) -> Result<(), Fault> {
        self.held.take().map_or(Ok(()), |held| self.release(&held))
    }

    fn create_unlocker(&self) -> Option<Unlocker> {
        let mut slot = self.clone();
        Some(Box::new(move || slot.unlock()))
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        match self.unlock {
            Some(_) => self.release(&LockInfo { id: id.to_owned(), ..LockInfo::default() }),
            None => Err(Fault::Lasting("the backend has no unlock_address".into())),
        }
    }
}
