//! The proxy that the environment names for a URL.

use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};
use url::{Host, Url};

use crate::{Error, Options};

/// The proxies of one client.
pub(crate) struct Proxies {
    http: Option<String>,
    https: Option<String>,
    /// Applies the exceptions: names, domains, addresses and address ranges.
    proxied: Matcher,
}

impl Proxies {
    pub(crate) fn new(options: &Options) -> Self {
        let setting = |given: &Option<String>, name: &str| {
            let variables =
                [name.to_owned(), name.to_lowercase()].map(|name| std::env::var(name).ok());
            [given.clone()].into_iter().chain(variables).flatten().find(|value| !value.is_empty())
        };
        let exceptions =
            setting(&options.no_proxy, "NO_PROXY").unwrap_or_default().replace("*.", ".");
        Self {
            http: setting(&options.http_proxy, "HTTP_PROXY"),
            https: setting(&options.https_proxy, "HTTPS_PROXY"),
            proxied: Matcher::builder().all("http://proxy.invalid").no(exceptions).build_lossy(),
        }
    }

    /// Loopback is always reached directly: through a proxy it would be another machine.
    pub(crate) fn for_url(&self, url: &Url, uri: &Uri) -> Result<Option<Proxy>, Error> {
        let setting = if url.scheme() == "https" { &self.https } else { &self.http };
        let loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            Some(Host::Domain(name)) => name == "localhost",
            None => false,
        };
        let Some(setting) =
            setting.as_ref().filter(|_| !loopback && self.proxied.intercept(uri).is_some())
        else {
            return Ok(None);
        };
        let variable = format!("{}_PROXY", url.scheme().to_uppercase());
        let invalid = || {
            Error::permanent(format!("the proxy in {variable} is not an http:// or https:// URL"))
        };
        parse(setting).map(Some).ok_or_else(invalid)
    }
}

fn parse(setting: &str) -> Option<Proxy> {
    let scheme = if setting.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{setting}")).ok()?;
    let protocol = match url.scheme() {
        "http" => ProxyProtocol::Http,
        "https" => ProxyProtocol::Https,
        _ => return None,
    };
    let mut proxy =
        Proxy::builder(protocol).host(url.host_str()?).port(url.port_or_known_default()?);
    if !url.username().is_empty() {
        proxy = proxy.username(&percent_decode_str(url.username()).decode_utf8_lossy());
        proxy = proxy
            .password(&percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy());
    }
    proxy.build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_and_exceptions_are_reached_directly() {
        let proxies = Proxies::new(&Options {
            https_proxy: Some("proxy.test:3128".into()),
            no_proxy: Some("corp.test, *.lab.test,10.0.0.0/8".into()),
            ..Options::default()
        });
        let port = |url: &str| {
            proxies.for_url(&url.parse().unwrap(), &url.parse().unwrap()).unwrap().map(|p| p.port())
        };
        assert_eq!(port("https://registry.test/"), Some(3128));
        for direct in
            ["127.0.0.1:8443", "localhost", "corp.test", "git.corp.test", "a.lab.test", "10.1.2.3"]
        {
            assert_eq!(port(&format!("https://{direct}/")), None, "{direct}");
        }
    }
}
