//! Who the host is, and who the user is.

use std::sync::Arc;
use std::time::Duration;

use russh::client::{
    ChannelOpenHandle, Config, Handle, Handler, KeyboardInteractiveAuthResponse, Msg, Session,
};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{Channel, Preferred};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixStream;

use super::Failure;
use crate::provisioner::connection::{Connection, Host};

/// With these, a host that has gone silent is given up after two minutes.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);
const KEEPALIVES_UNANSWERED: usize = 12;
const MAX_PROMPT_ROUNDS: usize = 5;

/// Answers what a server asks of its client.
pub(super) struct Peer {
    name: String,
    /// Without one any host is accepted, since that of a new machine is rarely known.
    host_key: Option<PublicKey>,
    forwards_agent: bool,
}

impl Handler for Peer {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        shown: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let Some(trusted) = &self.host_key else { return Ok(true) };
        Ok(match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => key.key_data() == trusted.key_data(),
            PublicKeyOrCertificate::Certificate(certificate) => {
                let names = certificate.valid_principals();
                certificate.public_key() == trusted.key_data()
                    || (certificate.cert_type().is_host()
                        && certificate.critical_options().is_empty()
                        && (names.is_empty() || names.contains(&self.name))
                        && certificate.validate([&trusted.fingerprint(HashAlg::Sha256)]).is_ok())
            }
        })
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        // A reply that is dropped refuses the channel.
        if let Some(socket) = std::env::var_os("SSH_AUTH_SOCK").filter(|_| self.forwards_agent)
            && let Ok(mut agent) = UnixStream::connect(socket).await
        {
            reply.accept().await;
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut agent).await
            });
        }
        Ok(())
    }
}

pub(super) async fn log_in(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    host: &Host<'_>,
    connection: &Connection<'_>,
    forwards_agent: bool,
) -> Result<Handle<Peer>, Failure> {
    let mut config = Config::default();
    config.preferred = algorithms(host.host_key.as_ref());
    config.keepalive_interval = Some(KEEPALIVE_INTERVAL);
    config.keepalive_max = KEEPALIVES_UNANSWERED;
    let (address, user) = (host.address(), host.user);
    let peer = Peer { name: host.name.to_owned(), host_key: host.host_key.clone(), forwards_agent };
    let mut handle =
        russh::client::connect_stream(Arc::new(config), stream, peer).await.map_err(|error| {
            match error {
                russh::Error::UnknownKey => {
                    format!("{address} does not have the host key that the connection block names.")
                }
                error => format!("The SSH handshake with {address} failed: {error}."),
            }
        })?;
    match authenticate(&mut handle, host, connection).await {
        Ok(true) => Ok(handle),
        Ok(false) => {
            Err(format!("{address} accepts none of the keys or passwords for the user {user}.")
                .into())
        }
        Err(error) => Err(format!("Logging in to {address} as {user} failed: {error}.").into()),
    }
}

/// A host has keys of several kinds, so it is asked for the kind that is known, or for a
/// certificate.
fn algorithms(host_key: Option<&PublicKey>) -> Preferred {
    let Some(known) = host_key.map(PublicKey::algorithm) else { return Preferred::DEFAULT };
    let mut kinds = Preferred::DEFAULT.key.to_vec();
    kinds.sort_by_key(|kind| {
        *kind != known && !matches!((kind, &known), (Algorithm::Rsa { .. }, Algorithm::Rsa { .. }))
    });
    Preferred {
        key: kinds.clone().into(),
        host_key_certificates: kinds.into(),
        ..Preferred::DEFAULT
    }
}

async fn authenticate(
    handle: &mut Handle<Peer>,
    host: &Host<'_>,
    connection: &Connection<'_>,
) -> Result<bool, Failure> {
    let user = host.user;
    if handle.authenticate_none(user).await?.success() {
        return Ok(true);
    }
    let rsa_hash = handle.best_supported_rsa_hash().await?.flatten();
    if let Some(key) = &host.private_key {
        let key = PrivateKeyWithHashAlg::new(key.clone(), rsa_hash);
        let answer = match &host.certificate {
            Some(certificate) => {
                handle.authenticate_openssh_cert(user, key, certificate.clone()).await?
            }
            None => handle.authenticate_publickey(user, key).await?,
        };
        if answer.success() {
            return Ok(true);
        }
    }
    if let Some(password) = host.password
        && with_password(handle, user, password).await?
    {
        return Ok(true);
    }
    Ok(connection.agent && with_agent(handle, user, connection.agent_identity, rsa_hash).await?)
}

/// Many servers take a password only as the answer to a prompt.
async fn with_password(
    handle: &mut Handle<Peer>,
    user: &str,
    password: &str,
) -> Result<bool, Failure> {
    if handle.authenticate_password(user, password).await?.success() {
        return Ok(true);
    }
    let mut answer = handle.authenticate_keyboard_interactive_start(user, None).await?;
    for _ in 0..MAX_PROMPT_ROUNDS {
        let KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } = answer else { break };
        answer = handle
            .authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()])
            .await?;
    }
    Ok(matches!(answer, KeyboardInteractiveAuthResponse::Success))
}

/// A server allows only a few tries, so the `preferred` identity goes first. It is a comment, or
/// the path of a key.
async fn with_agent(
    handle: &mut Handle<Peer>,
    user: &str,
    preferred: Option<&str>,
    rsa_hash: Option<HashAlg>,
) -> Result<bool, Failure> {
    let mut agent = AgentClient::connect_env()
        .await
        .map_err(|error| format!("ssh-agent cannot be reached ({error})"))?;
    let mut identities = agent.request_identities().await?;
    if let Some(name) = preferred {
        let key =
            russh::keys::load_public_key(format!("{}.pub", name.trim_end_matches(".pub"))).ok();
        let has_key = |it: &AgentIdentity| {
            key.as_ref().is_some_and(|key| key.key_data() == it.public_key().key_data())
        };
        identities
            .sort_by_key(|identity| !has_key(identity) && !identity.comment().ends_with(name));
    }
    for identity in identities {
        let hash = rsa_hash.filter(|_| identity.public_key().algorithm().is_rsa());
        let answer = match identity {
            AgentIdentity::PublicKey { key, .. } => {
                handle.authenticate_publickey_with(user, key, hash, &mut agent).await?
            }
            AgentIdentity::Certificate { certificate, .. } => {
                handle.authenticate_certificate_with(user, certificate, hash, &mut agent).await?
            }
        };
        if answer.success() {
            return Ok(true);
        }
    }
    Ok(false)
}
