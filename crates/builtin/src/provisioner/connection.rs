//! The `connection` block.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use firma_model::{Attribute, Block};
use firma_value::{Type, Value};
use russh::keys::{Certificate, PrivateKey, PublicKey};

use super::arguments::{flag, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// It has WinRM's arguments too, so that such a block is refused for its type and not for a detail.
pub(super) static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    let texts = "type user password timeout script_path target_platform private_key certificate \
                 host_key agent_identity bastion_host bastion_host_key bastion_user \
                 bastion_password bastion_private_key bastion_certificate proxy_scheme proxy_host \
                 proxy_user_name proxy_user_password cacert";
    let groups = [
        (texts, Type::String),
        ("port bastion_port proxy_port", Type::Number),
        ("agent https insecure use_ntlm", Type::Bool),
    ];
    let optional = groups.iter().flat_map(|(names, ty)| {
        names.split(' ').map(|name| (name, Attribute::optional(ty.clone())))
    });
    Arc::new(Block::from_attributes(optional.chain([("host", Attribute::required(Type::String))])))
});

/// A `connection` block, checked and with its defaults filled in.
pub(super) struct Connection<'a> {
    pub target: Host<'a>,
    pub bastion: Option<Host<'a>>,
    pub proxy: Option<Proxy<'a>>,
    pub timeout: Duration,
    /// Whether `ssh-agent` is asked for keys, and forwarded to the target.
    pub agent: bool,
    pub agent_identity: Option<&'a str>,
    pub windows: bool,
    script_path: Option<&'a str>,
}

/// One SSH server, and the ways to log in to it.
pub(super) struct Host<'a> {
    pub name: &'a str,
    pub port: u16,
    pub user: &'a str,
    pub password: Option<&'a str>,
    pub private_key: Option<Arc<PrivateKey>>,
    pub certificate: Option<Certificate>,
    /// The host's own key, or that of the authority that signed it.
    pub host_key: Option<PublicKey>,
}

/// An HTTP proxy, through which the first host is reached.
pub(super) struct Proxy<'a> {
    pub name: &'a str,
    pub port: u16,
    pub credentials: Option<(&'a str, &'a str)>,
}

impl<'a> Connection<'a> {
    /// An error is a sentence, and quotes no credential.
    pub(super) fn parse(block: &'a Value, warn: &dyn Fn(&str)) -> Result<Self, String> {
        if block.is_null() {
            return Err(
                "It needs a connection block, in the provisioner or in its resource.".into()
            );
        }
        if let Some(other) = text(block, "type").filter(|kind| *kind != "ssh") {
            return Err(format!(
                "firma does not support the connection type {other:?}. Use \"ssh\"."
            ));
        }
        let windows = match text(block, "target_platform") {
            None | Some("unix") => false,
            Some("windows") => true,
            Some(_) => return Err("target_platform must be \"unix\" or \"windows\".".into()),
        };
        // Configurations in use have timeouts without a unit, which OpenTofu passes over too.
        let timeout = text(block, "timeout").and_then(|given| {
            let parsed =
                given.parse::<jiff::SignedDuration>().ok().and_then(|it| it.try_into().ok());
            parsed.or_else(|| {
                warn("timeout is not a duration such as \"90s\", so 5 minutes apply.");
                None
            })
        });
        Ok(Self {
            target: Host::parse(block, "")?.ok_or("The connection's host is empty.")?,
            bastion: Host::parse(block, "bastion_")?,
            proxy: Proxy::parse(block)?,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            agent: flag(block, "agent")
                .unwrap_or_else(|| std::env::var_os("SSH_AUTH_SOCK").is_some()),
            agent_identity: text(block, "agent_identity"),
            windows,
            script_path: text(block, "script_path"),
        })
    }

    /// A fresh place for a script on the target.
    pub(super) fn script_path(&self) -> String {
        let default = if self.windows {
            "C:/windows/temp/terraform_%RAND%.cmd"
        } else {
            "/tmp/terraform_%RAND%.sh"
        };
        self.script_path
            .unwrap_or(default)
            .replace("%RAND%", &uuid::Uuid::new_v4().as_fields().0.to_string())
    }
}

impl<'a> Host<'a> {
    /// The bastion's arguments have a prefix. How to log in there defaults to how it is done on the
    /// target.
    fn parse(block: &'a Value, prefix: &str) -> Result<Option<Self>, String> {
        let own = |name: &str| text(block, &format!("{prefix}{name}"));
        let inherited = |name: &str| own(name).or_else(|| text(block, name));
        let Some(name) = own("host") else { return Ok(None) };
        let invalid =
            |name: &str, what: &str| format!("{prefix}{name} must be the text of {what}.");
        let private_key = inherited("private_key").map(|key| {
            let hint =
                "a private key that has no passphrase, not its path. Load any other into ssh-agent";
            russh::keys::decode_secret_key(&key.replace("\r\n", "\n"), None)
                .map_err(|_| invalid("private_key", hint))
        });
        let certificate = if own("private_key").is_some() {
            own("certificate")
        } else {
            inherited("certificate")
        };
        if certificate.is_some() && private_key.is_none() {
            return Err(format!("{prefix}certificate needs a {prefix}private_key."));
        }
        let certificate = certificate.map(|text| Certificate::from_openssh(text.trim()));
        let host_key = own("host_key").map(|text| PublicKey::from_openssh(text.trim()));
        Ok(Some(Self {
            name: name.trim_matches(['[', ']']),
            port: port(block, &format!("{prefix}port"))?.or(port(block, "port")?).unwrap_or(22),
            user: inherited("user").unwrap_or("root"),
            password: inherited("password"),
            private_key: private_key.transpose()?.map(Arc::new),
            certificate: certificate
                .transpose()
                .map_err(|_| invalid("certificate", "an OpenSSH certificate"))?,
            host_key: host_key
                .transpose()
                .map_err(|_| invalid("host_key", "a public key, as in a .pub file"))?,
        }))
    }

    /// `name:port`, with brackets around an IPv6 address.
    pub(super) fn address(&self) -> String {
        let Self { name, port, .. } = self;
        if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") }
    }
}

impl<'a> Proxy<'a> {
    fn parse(block: &'a Value) -> Result<Option<Self>, String> {
        let Some(name) = text(block, "proxy_host") else { return Ok(None) };
        if let Some(other) = text(block, "proxy_scheme").filter(|scheme| *scheme != "http") {
            return Err(format!(
                "firma does not support the proxy_scheme {other:?}. Use \"http\"."
            ));
        }
        let password = text(block, "proxy_user_password").unwrap_or_default();
        let credentials = text(block, "proxy_user_name").map(|user| (user, password));
        Ok(Some(Self { name, port: port(block, "proxy_port")?.unwrap_or(80), credentials }))
    }
}

/// Zero counts as unset.
fn port(block: &Value, name: &str) -> Result<Option<u16>, String> {
    let Some(number) = block.get(name).and_then(Value::as_number) else { return Ok(None) };
    let port: Option<u16> = number.as_i64().and_then(|whole| whole.try_into().ok());
    Ok(Some(port.ok_or_else(|| format!("{name} must be a whole number up to 65535."))?)
        .filter(|port| *port != 0))
}
