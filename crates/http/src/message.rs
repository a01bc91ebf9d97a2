//! Requests, responses, and the error for a request that got no answer.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ureq::http::{HeaderMap, StatusCode};
use url::{Position, Url};

/// A request. It has no `Debug`, because headers and bodies hold secrets.
#[derive(Clone)]
pub struct Request<'a> {
    pub method: String,
    pub url: Url,
    /// Sent in place of the URL's path, which cannot hold a `.` or `..` as a part. Already escaped.
    pub exact_path: Option<String>,
    /// They go to the origin of `url` alone: a redirect elsewhere drops them all.
    pub headers: Vec<(String, String)>,
    pub body: &'a [u8],
}

impl<'a> Request<'a> {
    /// A request with any method, such as `PUT` or `LOCK`.
    pub fn new(method: &str, url: Url) -> Self {
        Self { method: method.to_owned(), url, exact_path: None, headers: Vec::new(), body: &[] }
    }

    /// A `GET` request.
    pub fn get(url: Url) -> Self {
        Self::new("GET", url)
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// Sets the body.
    #[must_use]
    pub fn body(self, body: &'a [u8]) -> Self {
        Self { body, ..self }
    }

    /// The address as it is sent.
    pub fn target(&self) -> String {
        let url = &self.url;
        let path = self.exact_path.as_deref().unwrap_or(url.path());
        [&url[..Position::BeforePath], path, &url[Position::AfterPath..Position::AfterQuery]]
            .concat()
    }
}

/// The value of an `Authorization` or `Proxy-Authorization` header, from `USER:PASSWORD`.
pub fn basic_credentials(login: &str) -> String {
    format!("Basic {}", BASE64.encode(login))
}

/// An answer, whatever its status.
pub struct Response {
    pub status: u16,
    /// Where the answer came from, after redirects.
    pub url: Url,
    pub body: Vec<u8>,
    pub(crate) headers: HeaderMap,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the same request may get a better answer later.
    pub fn is_passing(&self) -> bool {
        matches!(self.status, 408 | 429 | 500 | 502..=599)
    }

    /// The first header of that name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(|value| std::str::from_utf8(value.as_bytes()).ok())
    }

    /// The status for a message, as in `404 Not Found`.
    pub fn status_line(&self) -> String {
        StatusCode::from_u16(self.status)
            .map_or_else(|_| self.status.to_string(), |status| status.to_string())
    }
}

/// Why there is no complete answer. Its text holds no secret.
#[derive(Debug)]
pub struct Error {
    message: String,
    transient: bool,
}

impl Error {
    pub(crate) fn permanent(message: impl Into<String>) -> Self {
        Self { message: message.into(), transient: false }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self { message: message.into(), transient: true }
    }

    /// Whether the network failed, so that the server may or may not have acted on the request.
    pub fn is_transient(&self) -> bool {
        self.transient
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A URL for a message: without the user, password and query, which may be secret.
pub fn printable(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}
