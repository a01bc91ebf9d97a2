//! Sending a request: attempts, redirects, and reading the answer.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Body, http};
use url::Url;

use crate::activity::{ActivityLayer, wait_before_retry};
use crate::proxy::Proxies;
use crate::tls::TlsLayer;
use crate::{Error, Request, Response, Retry, Tls, printable};

const MOST_REDIRECTS: usize = 10;

/// The settings of a [`Client`].
#[derive(Clone)]
pub struct Options {
    pub tls: Tls,
    pub retry: Retry,
    /// For looking up a name, and for connecting.
    pub connect_timeout: Duration,
    /// How long a server may be silent. A transfer that makes progress has no time limit.
    pub idle_timeout: Duration,
    /// The most bytes that an answer may have, in memory or in a file.
    pub body_limit: u64,
    /// Otherwise a redirect is returned as the answer. A write follows only 307 and 308.
    pub follow_redirects: bool,
    /// Instead of `HTTP_PROXY`.
    pub http_proxy: Option<String>,
    /// Instead of `HTTPS_PROXY`.
    pub https_proxy: Option<String>,
    /// Instead of `NO_PROXY`.
    pub no_proxy: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tls: Tls::default(),
            retry: Retry::default(),
            connect_timeout: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(120),
            body_limit: 4 << 30,
            follow_redirects: true,
            http_proxy: None,
            https_proxy: None,
            no_proxy: None,
        }
    }
}

/// A client with a pool of connections, which threads may share. Making one reads no file.
pub struct Client {
    agent: Agent,
    proxies: Proxies,
    options: Options,
}

/// firma's name, and then what `TF_APPEND_USER_AGENT` adds.
fn user_agent() -> String {
    let added = std::env::var("TF_APPEND_USER_AGENT").unwrap_or_default();
    format!("firma/{} {}", env!("CARGO_PKG_VERSION"), added.trim()).trim_end().into()
}

impl Client {
    /// Fails if a certificate or key in the options is not usable.
    pub fn new(options: Options) -> Result<Self, Error> {
        let config = Agent::config_builder()
            .user_agent(user_agent())
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(0)
            .proxy(None)
            .timeout_resolve(Some(options.connect_timeout))
            .timeout_connect(Some(options.connect_timeout))
            .timeout_per_read(Some(options.idle_timeout))
            .timeout_per_write(Some(options.idle_timeout))
            .build();
        let connector =
            ().chain(ConnectProxyConnector::default())
                .chain(TcpConnector::default())
                .chain(ActivityLayer)
                .chain(TlsLayer(options.tls.client_config()?));
        let agent = Agent::with_parts(config, connector, DefaultResolver::default());
        Ok(Self { agent, proxies: Proxies::new(&options), options })
    }

    /// Sends a request and reads the whole answer, with the client's retries.
    pub fn send(&self, request: &Request<'_>) -> Result<Response, Error> {
        self.send_with(request, self.options.retry)
    }

    /// Like [`Client::send`], with other retries.
    pub fn send_with(&self, request: &Request<'_>, retry: Retry) -> Result<Response, Error> {
        repeat(retry, || {
            let (response, body) = self.follow(request)?;
            self.in_memory(response, body)
        })
    }

    /// Like [`Client::send`], but the body of a successful answer replaces the contents of `file`.
    /// `progress` gets the bytes so far and, if known, the total.
    pub fn download(
        &self,
        request: &Request<'_>,
        mut file: &File,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<Response, Error> {
        repeat(self.options.retry, || {
            let (response, body) = self.follow(request)?;
            if !response.is_success() {
                return self.in_memory(response, body);
            }
            file.set_len(0).and_then(|()| file.rewind()).map_err(unwritable)?;
            self.receive(&response.url, body, &mut file, progress)?;
            file.rewind().map_err(unwritable)?;
            Ok(response)
        })
    }

    fn in_memory(&self, mut response: Response, body: Body) -> Result<Response, Error> {
        self.receive(&response.url, body, &mut response.body, &|_, _| ())?;
        Ok(response)
    }

    fn receive(
        &self,
        url: &Url,
        body: Body,
        sink: &mut dyn Write,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<(), Error> {
        let (total, limit) = (body.content_length(), self.options.body_limit);
        let (mut reader, mut buffer, mut received) = (body.into_reader(), vec![0; 1 << 16], 0);
        loop {
            let count = match reader.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(count) => count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => {
                    let expected = total.map_or_default(|total| format!(" of {total}"));
                    let url = printable(url);
                    return Err(Error::transient(format!(
                        "the answer from {url} was cut off after {received}{expected} bytes: {error}"
                    )));
                }
            };
            received += count as u64;
            if received > limit {
                return Err(Error::permanent(format!(
                    "the answer from {} is over {limit} bytes",
                    printable(url)
                )));
            }
            sink.write_all(&buffer[..count]).map_err(unwritable)?;
            progress(received, total);
        }
    }

    /// One attempt, up to the start of the final answer's body.
    fn follow(&self, original: &Request<'_>) -> Result<(Response, Body), Error> {
        let mut request = original.clone();
        for _ in 0..=MOST_REDIRECTS {
            let (response, body) = self.exchange(&request)?;
            // A write that is sent on to a login page would seem to have succeeded.
            let is_read = matches!(&*request.method, "GET" | "HEAD");
            let redirected = self.options.follow_redirects
                && (matches!(response.status, 307 | 308)
                    || is_read && matches!(response.status, 301..=303));
            let Some(location) = response.header("location").filter(|_| redirected) else {
                return Ok((response, body));
            };
            let refuse = |why: &str| {
                Error::permanent(format!("{} redirects {why}", printable(&request.url)))
            };
            let next =
                request.url.join(location).map_err(|_| refuse("to something that is not a URL"))?;
            if next.scheme() != "https" && next.scheme() != request.url.scheme() {
                return Err(refuse(&format!("to {}, which is not HTTPS", printable(&next))));
            }
            if next.origin() != request.url.origin() {
                if !request.body.is_empty() {
                    return Err(refuse(&format!(
                        "to {}, and data is not sent on to another host",
                        printable(&next)
                    )));
                }
                request.headers.clear();
            }
            (request.url, request.exact_path) = (next, None);
        }
        Err(Error::permanent(format!(
            "{} redirects more than {MOST_REDIRECTS} times",
            printable(&original.url)
        )))
    }

    fn exchange(&self, request: &Request<'_>) -> Result<(Response, Body), Error> {
        let url = &request.url;
        let invalid =
            |what: &str| Error::permanent(format!("the request to {} has {what}", printable(url)));
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid("a scheme other than http or https"));
        }
        let uri: http::Uri = request.target().parse().map_err(|_| invalid("an invalid URL"))?;
        let proxy = self.proxies.for_url(url, &uri)?;
        let mut builder = http::Request::builder().method(request.method.as_str()).uri(uri);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let head = builder.body(()).map_err(|_| invalid("an invalid method or header"))?;
        let head = self.agent.configure_request(head).proxy(proxy).build();
        let answer = if request.body.is_empty()
            && matches!(request.method.as_str(), "GET" | "HEAD" | "DELETE")
        {
            self.agent.run(head)
        } else {
            self.agent.run(head.map(|()| request.body))
        };
        let (head, body) = answer.map_err(|error| unanswered(url, &error))?.into_parts();
        Ok((
            Response {
                status: head.status.as_u16(),
                url: url.clone(),
                headers: head.headers,
                body: Vec::new(),
            },
            body,
        ))
    }
}

fn repeat(
    retry: Retry,
    mut attempt: impl FnMut() -> Result<Response, Error>,
) -> Result<Response, Error> {
    for number in 0..retry.retries {
        let outcome = attempt();
        let wait = match &outcome {
            Ok(response) => retry.after(response, number),
            Err(error) => error.is_transient().then(|| retry.backoff(number)),
        };
        let Some(wait) = wait else { return outcome };
        let error = outcome.as_ref().map_or_else(ToString::to_string, |response| {
            format!("the server answered {}", response.status_line())
        });
        if !wait_before_retry(&error, wait) {
            return outcome;
        }
    }
    attempt()
}

fn unwritable(error: io::Error) -> Error {
    Error::permanent(format!("the download cannot be stored: {error}"))
}

fn unanswered(url: &Url, error: &ureq::Error) -> Error {
    let text =
        |cause: &dyn std::fmt::Display| format!("no answer from {}: {cause}", printable(url));
    match error {
        ureq::Error::Io(cause) => {
            match cause.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
                Some(rustls::Error::InvalidCertificate(
                    rustls::CertificateError::UnknownIssuer,
                )) => Error::permanent(text(
                    &"no trusted authority issued its certificate (SSL_CERT_FILE can name a file of authorities)",
                )),
                Some(tls) => Error::permanent(text(&format!("TLS failed: {tls}"))),
                None => Error::transient(text(cause)),
            }
        }
        ureq::Error::Timeout(_)
        | ureq::Error::HostNotFound
        | ureq::Error::ConnectionFailed
        | ureq::Error::ConnectProxyFailed(_) => Error::transient(text(error)),
        ureq::Error::BadUri(_) => Error::permanent(text(&"the URL is not valid")),
        other => Error::permanent(text(other)),
    }
}
