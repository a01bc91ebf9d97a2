//! The name of a registry's host.

use std::fmt;

use firma_http::Url;

/// A name and a port, in the one spelling that is compared: lower case, ASCII, and without `:443`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Host(String);

impl Host {
    /// An error is a sentence.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(&format!("https://{text}")).ok();
        url.filter(|_| !text.contains(['/', '\\', '@', '?', '#']))
            .map(|url| Self::of(&url))
            .ok_or_else(|| {
                "This is not a host's name, such as example.com or example.com:8443.".into()
            })
    }

    pub(super) fn of(url: &Url) -> Self {
        let port = url.port().map_or_default(|port| format!(":{port}"));
        Self(format!("{}{port}", url.host_str().unwrap_or_default()))
    }

    pub(super) fn url(&self, path: &str) -> Result<Url, String> {
        Url::parse(&format!("https://{self}{path}")).map_err(|error| format!("{self}: {error}."))
    }

    /// The environment variable for this host's token.
    pub(super) fn variable(&self) -> String {
        format!("TF_TOKEN_{}", self.0.replace('.', "_").replace('-', "__"))
    }

    /// The host whose token an environment variable holds.
    pub(super) fn from_variable(name: &str) -> Option<Self> {
        Self::parse(&name.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".")).ok()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[test]
fn every_spelling_of_a_variable_names_the_same_host() {
    let host = Host::parse("Café.fr:443").unwrap();
    for name in ["TF_TOKEN_xn--caf-dma.fr", "TF_TOKEN_xn--caf-dma_fr", "TF_TOKEN_xn____caf__dma_fr"]
    {
        assert_eq!(Host::from_variable(name).as_ref(), Some(&host));
    }
    assert_eq!(host.variable(), "TF_TOKEN_xn____caf__dma_fr");
    assert_ne!(Host::parse("café.fr:8443").unwrap(), host);
}
