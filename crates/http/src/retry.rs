//! When to try again, and how long to wait.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::Response;

/// A server may ask for a longer wait than the backoff, but not for ever.
const LONGEST_REQUESTED_WAIT: Duration = Duration::from_secs(120);

/// The policy for network failures and for the statuses 408, 429 and 5xx other than 501.
/// It applies to every method: use [`Retry::NEVER`] for a request that must not be repeated.
#[derive(Clone, Copy, Debug)]
pub struct Retry {
    /// How many attempts follow the first.
    pub retries: u32,
    /// The wait before the first retry. Each further one doubles it.
    pub first_wait: Duration,
    /// Where the doubling ends.
    pub longest_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            retries: 3,
            first_wait: Duration::from_millis(250),
            longest_wait: Duration::from_secs(30),
        }
    }
}

impl Retry {
    /// One attempt only.
    pub const NEVER: Self =
        Self { retries: 0, first_wait: Duration::ZERO, longest_wait: Duration::ZERO };

    /// The wait after attempt number `attempt`, counted from 0. Up to a quarter is added at random,
    /// so that clients which failed together do not return together.
    pub fn backoff(&self, attempt: u32) -> Duration {
        let wait = self.first_wait.saturating_mul(2_u32.saturating_pow(attempt));
        let jitter = (wait / 1024).saturating_mul(getrandom::u32().unwrap_or(0) % 256);
        wait.saturating_add(jitter).min(self.longest_wait)
    }

    /// How long to wait before repeating a request that got this answer, if it is worth repeating.
    pub(crate) fn after(&self, response: &Response, attempt: u32) -> Option<Duration> {
        let requested = response.header("retry-after").and_then(requested_wait);
        response.is_passing().then(|| {
            requested.map_or_else(|| self.backoff(attempt), |wait| wait.min(LONGEST_REQUESTED_WAIT))
        })
    }
}

/// `Retry-After` holds seconds or a date.
fn requested_wait(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_its_limit() {
        let retry = Retry::default();
        assert!((1000..=1250).contains(&retry.backoff(2).as_millis()));
        assert_eq!(retry.backoff(u32::MAX), retry.longest_wait);
    }

    #[test]
    fn a_server_asks_in_seconds_or_with_a_date() {
        assert_eq!(requested_wait("7"), Some(Duration::from_secs(7)));
        assert_eq!(requested_wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert_eq!(requested_wait("soon"), None);
    }
}
