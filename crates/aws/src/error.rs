//! Why a call failed, and whether it is worth another attempt.

use std::fmt;

use firma_http::{Response, printable};
use serde::Deserialize;

/// The codes that AWS documents as passing, whatever status comes with them.
const PASSING_CODES: [&str; 17] = [
    "BandwidthLimitExceeded",
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "LimitExceededException",
    "OperationAborted",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "RequestTimeout",
    "RequestTimeoutException",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TransactionConflictException",
];

/// A failure. Its text is a clause without a full stop, and holds no secret.
#[derive(Debug)]
pub struct Error {
    /// Of the service's answer, if the call itself got one.
    pub status: Option<u16>,
    /// Such as `NoSuchKey`. Empty unless the service gave one.
    pub code: String,
    message: String,
    passing: bool,
}

/// The body of a refusal, in XML or JSON. STS wraps it in one more element.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    #[serde(rename = "Code", alias = "__type")]
    code: String,
    #[serde(rename = "Message", alias = "message")]
    message: String,
    #[serde(rename = "Error")]
    inner: Option<Box<Refusal>>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { status: None, code: String::new(), message: message.into(), passing: false }
    }

    pub(crate) fn of(response: &Response) -> Self {
        let outer: Refusal = serde_json::from_slice(&response.body)
            .or_else(|_| quick_xml::de::from_reader(&*response.body))
            .unwrap_or_default();
        let Refusal { code, message, .. } = outer.inner.as_deref().unwrap_or(&outer);
        let code = code.rsplit('#').next().unwrap_or_default().to_owned();
        let mut text = format!("{} answered {}", printable(&response.url), response.status_line());
        // A complaint about a signature goes on to quote the request, with its session token.
        let first_line = message.lines().next().unwrap_or_default().trim_end_matches('.');
        for part in [&code, first_line].into_iter().filter(|part| !part.is_empty()) {
            text = format!("{text}: {part}");
        }
        if let (301 | 400, Some(region)) = (response.status, response.header("x-amz-bucket-region"))
        {
            text += &format!(". The bucket's region is {region}");
        }
        let passing =
            matches!(response.status, 429 | 500 | 502..=504) || PASSING_CODES.contains(&&*code);
        Self { status: Some(response.status), code, message: text, passing }
    }

    /// The failure of a step before the call, whose status must not be taken for the call's own.
    pub(crate) fn during(self, step: &str) -> Self {
        Self { passing: self.is_passing(), ..Self::new(format!("{step}: {self}")) }
    }

    pub(crate) fn of_renewal(cause: Self) -> Self {
        Self { passing: true, ..cause.during("the credentials could not be renewed") }
    }

    /// Whether the same call may succeed later. If so, it may also have taken effect already.
    pub fn is_passing(&self) -> bool {
        self.passing || self.is_expiry()
    }

    pub(crate) fn is_expiry(&self) -> bool {
        matches!(&*self.code, "ExpiredToken" | "ExpiredTokenException" | "TokenRefreshRequired")
    }
}

impl From<firma_http::Error> for Error {
    fn from(error: firma_http::Error) -> Self {
        Self { passing: error.is_transient(), ..Self::new(error.to_string()) }
    }
}

impl From<reqsign_core::Error> for Error {
    fn from(error: reqsign_core::Error) -> Self {
        Self { passing: error.is_retryable(), ..Self::new(error.to_string()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
