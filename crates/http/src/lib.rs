//! A blocking HTTP client, as registries, state backends and cloud services need it.
//!
//! It trusts the system's certificates, honours proxies, retries with backoff, and never takes a
//! request's headers to another origin. It knows no protocol above HTTP, and an error status is a
//! response like any other.

mod activity;
mod client;
mod message;
mod proxy;
mod retry;
mod tls;
mod trust;
mod x509_v1;

pub use activity::{Activity, observe_thread, wait_before_retry};
pub use client::{Client, Options};
pub use message::{Error, Request, Response, basic_credentials, printable};
pub use retry::Retry;
pub use trust::{Identity, Tls, Verification};
pub use url::{Url, form_urlencoded};
