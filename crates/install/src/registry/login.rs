//! Obtains a host's token, by OAuth's authorization code grant with PKCE, and forgets it again.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use firma_http::{Request, Url, form_urlencoded, printable};
use firma_syntax::Diagnostic;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::credentials::{Store, in_environment};
use super::{Host, Registries, Service, Services, Token, parsed};
use crate::{CliConfig, system};

/// Browsers open connections ahead of time, and leave them silent.
const SILENT_CONNECTION: Duration = Duration::from_secs(2);
const LONGEST_REQUEST: u64 = 64 << 10;

/// The user's standing with one host.
pub struct Account<'a> {
    registries: Registries<'a>,
    host: Host,
    store: Store<'a>,
}

/// A login that waits for the user to visit a page.
pub struct Login<'a> {
    account: &'a Account<'a>,
    page: Url,
    flow: Flow,
}

enum Flow {
    Grant(Grant),
    /// The page shows a token, which can be checked at this API.
    Paste(Url),
}

struct Grant {
    listener: TcpListener,
    client: String,
    token_url: Url,
    redirect: String,
    state: String,
    verifier: String,
}

impl<'a> Account<'a> {
    /// Fails if the host's token is written in a file that only the user may edit.
    pub fn open(config: &'a CliConfig, host: &str) -> Result<Self, Diagnostic> {
        let access = &config.access;
        let host = Host::parse(host).map_err(|why| Diagnostic::error("Invalid host", why))?;
        let unusable =
            |why: String| Diagnostic::error(format!("The token for {host} cannot be changed"), why);
        if let Some((_, file)) = access
            .tokens
            .get(&host)
            .filter(|(_, file)| Some(file) != access.credentials_file.as_ref())
        {
            return Err(unusable(format!(
                "It is set in {}. Remove its credentials block there.",
                file.display()
            )));
        }
        let store = Store::of(access, &host).map_err(unusable)?;
        let store = store
            .ok_or_else(|| unusable("HOME is not set, so there is no place for it.".into()))?;
        Ok(Self { registries: Registries::new(access), host, store })
    }

    /// Where the token is kept, to end a sentence.
    pub fn place(&self) -> String {
        match &self.store {
            Store::File(path) => format!("{}, in plain text", path.display()),
            Store::Helper(_) => "your credentials helper".into(),
        }
    }

    /// A warning, if an environment variable will be used whatever is stored.
    pub fn overridden(&self) -> Option<Diagnostic> {
        let detail = format!("{} is set, and goes before any stored token.", self.host.variable());
        in_environment(&self.host)
            .map(|_| Diagnostic::warning("The environment has a token", detail))
    }

    /// Forgets the token. The host is not told.
    pub fn log_out(&self) -> Result<(), Diagnostic> {
        self.store.set(&self.host, None).map_err(|why| Diagnostic::error("Logout failed", why))
    }

    /// Asks the host how to log in. An old token is not sent, since it may have expired.
    pub fn log_in(&'a self) -> Result<Login<'a>, Diagnostic> {
        let host = &self.host;
        let begun = self.registries.discover_with(host, || Ok(None)).and_then(|services| {
            match (services.offered.get("login.v1"), services.url(services.offered.get("tfe.v2"))) {
                (Some(settings), _) if settings.get("authz").is_some() => {
                    Grant::begin(&services, settings)
                }
                (_, Some(api)) => {
                    Ok((host.url("/app/settings/tokens?source=terraform-login")?, Flow::Paste(api)))
                }
                _ => Err(format!(
                    "{host} offers no login by browser. Get a token from it, and set {}.",
                    host.variable()
                )),
            }
        });
        begun.map(|(page, flow)| Login { account: self, page, flow }).map_err(failed)
    }
}

impl Login<'_> {
    /// The address for the user's browser.
    pub fn page(&self) -> &str {
        self.page.as_str()
    }

    /// Waits for the browser, or where the page only shows a token calls `ask`. Stores the token.
    pub fn finish(
        self,
        ask: impl FnOnce() -> Result<String, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let Account { registries, host, store } = self.account;
        let token = match self.flow {
            Flow::Grant(grant) => grant.code().and_then(|code| grant.redeem(registries, &code)),
            Flow::Paste(base) => {
                let token = Token::new(&ask()?);
                let api =
                    Service { registries, host: host.clone(), base, token: Some(token.clone()) };
                let known = api.get(&["account", "details"]);
                known.and_then(|it| {
                    it.map(|_| token).ok_or(format!("{host} does not know this token."))
                })
            }
        };
        token.and_then(|token| store.set(host, Some(&token))).map_err(failed)
    }
}

impl Grant {
    fn begin(services: &Services, settings: &Json) -> Result<(Url, Flow), String> {
        let lacking = |name: &str| format!("The host's login.v1 service has no valid {name:?}.");
        let url = |name| {
            let url = services.url(settings.get(name));
            url.filter(|it| matches!(it.scheme(), "https" | "http")).ok_or_else(|| lacking(name))
        };
        let (mut page, token_url) = (url("authz")?, url("token")?);
        let client = settings["client"].as_str().ok_or_else(|| lacking("client"))?.to_owned();
        let port =
            |end: usize| settings["ports"][end].to_string().trim_matches('"').parse::<u16>().ok();
        let (first, last) = match settings.get("ports") {
            Some(_) => port(0).zip(port(1)).ok_or_else(|| lacking("ports"))?,
            None => (0, 0),
        };
        let listener =
            (first..=last).find_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok());
        let listener = listener
            .ok_or(format!("No port from {first} to {last} is free for the browser's answer."))?;
        let address = listener.local_addr().map_err(system)?;
        let redirect = format!("http://localhost:{}/login", address.port());
        let (state, verifier) = (unguessable()?, unguessable()?);
        let scopes: Vec<_> =
            settings["scopes"].as_array().into_iter().flatten().filter_map(Json::as_str).collect();
        page.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &client),
                ("redirect_uri", &redirect),
            ])
            .extend_pairs([("state", &*state), ("code_challenge_method", "S256")])
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .extend_pairs((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        Ok((page, Flow::Grant(Self { listener, client, token_url, redirect, state, verifier })))
    }

    /// Waits for the request that the host's page sends the browser to. Any other is turned away.
    fn code(&self) -> Result<String, String> {
        loop {
            let (mut browser, _) = self.listener.accept().map_err(system)?;
            let mut query = query_of(&browser).unwrap_or_default();
            let is_awaited = query.get("state") == Some(&self.state);
            let (status, text) = match is_awaited {
                true => (
                    "200 OK",
                    "firma has the host's answer. Close this page, and return to the terminal.",
                ),
                false => ("400 Bad Request", "This is not the login that firma waits for."),
            };
            let head = format!(
                "Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close",
                text.len()
            );
            // The login holds even if the page was closed too early to show this.
            drop(write!(browser, "HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}"));
            if is_awaited {
                let reason = query.remove("error").unwrap_or_default();
                return query
                    .remove("code")
                    .ok_or(format!("The host did not grant access: {reason:?}."));
            }
        }
    }

    fn redeem(&self, registries: &Registries, code: &str) -> Result<Token, String> {
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("grant_type", "authorization_code"),
                ("code", code),
                ("client_id", &self.client),
            ])
            .extend_pairs([("redirect_uri", &self.redirect), ("code_verifier", &self.verifier)])
            .finish();
        let request = Request::new("POST", self.token_url.clone())
            .header("Content-Type", "application/x-www-form-urlencoded")
            .header("Accept", "application/json")
            .body(form.as_bytes());
        let response = registries.send(&request)?;
        let answer: Json = parsed(&response).unwrap_or_default();
        answer["access_token"]
            .as_str()
            .filter(|_| response.is_success())
            .map(Token::new)
            .ok_or_else(|| {
                let reason =
                    answer["error"].as_str().map_or_else(|| response.status_line(), str::to_owned);
                format!("{} gives no token: {reason}.", printable(&self.token_url))
            })
    }
}

/// The query of the request on this connection.
fn query_of(browser: &TcpStream) -> Option<BTreeMap<String, String>> {
    browser.set_read_timeout(Some(SILENT_CONNECTION)).ok()?;
    let lines = BufReader::new(browser.take(LONGEST_REQUEST)).lines();
    let head: Vec<_> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (_, query) = head.first()?.split(' ').nth(1)?.split_once('?')?;
    Some(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
}

fn unguessable() -> Result<String, String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| format!("The system gives no random numbers: {error}."))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

fn failed(why: String) -> Diagnostic {
    Diagnostic::error("Login failed", why)
}
