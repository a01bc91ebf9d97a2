//! The line with which a provider says where it listens.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::wire::Protocol;

/// What a provider expects in its environment before it will serve.
pub(crate) const ENVIRONMENT: [(&str, &str); 2] = [
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"),
    ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
];

/// Where a running provider can be reached.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub protocol: Protocol,
    pub socket: PathBuf,
}

impl Address {
    /// Reads a line such as `1|5|unix|PATH|grpc|`. An error is a sentence about the provider.
    pub(crate) fn parse(line: &str) -> Result<Self, String> {
        let fields: Vec<&str> = line.trim().split('|').collect();
        let ["1", version, network, socket, rest @ ..] = fields.as_slice() else {
            let start: String = line.trim().chars().take(200).collect();
            return Err(format!(
                "It printed {start:?} where a provider announces its address. Check that this file \
                 is a provider."
            ));
        };
        if rest.get(1).is_some_and(|certificate| !certificate.is_empty()) {
            return Err("It insists on TLS, which firma does not support for providers.".into());
        }
        Self::new(version.parse().unwrap_or(0), rest.first().unwrap_or(&"netrpc"), network, socket)
    }

    pub(crate) fn new(
        version: u32,
        transport: &str,
        network: &str,
        socket: &str,
    ) -> Result<Self, String> {
        let Some(protocol) = Protocol::from_number(version).filter(|_| transport == "grpc") else {
            return Err(format!(
                "It speaks protocol {version} over {transport}, and firma speaks 5 and 6 over \
                 grpc. Choose a release of the provider that was made for Terraform 0.12 or \
                 later."
            ));
        };
        if network != "unix" {
            return Err(format!(
                "It listens on {network}, where other users could reach it. firma supports Unix \
                 sockets only."
            ));
        }
        Ok(Self { protocol, socket: socket.into() })
    }

    /// To connect, another user must be able to enter every folder above the socket, and write to it.
    pub(super) fn is_open_to_others(&self) -> bool {
        let grants = |path: &Path, bits| path.metadata().is_ok_and(|it| it.mode() & bits != 0);
        self.socket.canonicalize().is_ok_and(|socket| {
            grants(&socket, 0o022) && socket.ancestors().skip(1).all(|dir| grants(dir, 0o011))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_lines_are_read() {
        let expected = |protocol| Ok(Address { protocol, socket: "/s".into() });
        assert_eq!(Address::parse("1|5|unix|/s|grpc\n"), expected(Protocol::V5));
        assert_eq!(Address::parse("1|6|unix|/s|grpc||false\r\n"), expected(Protocol::V6));
    }

    #[test]
    fn what_cannot_be_spoken_is_named() {
        for (line, cause) in [
            ("1|4|unix|/s", "protocol 4 over netrpc"),
            ("1|5|tcp|127.0.0.1:1|grpc|", "listens on tcp"),
            ("1|6|unix|/s|grpc|MIIC", "TLS"),
            ("usage: frob", "usage: frob"),
        ] {
            assert!(Address::parse(line).unwrap_err().contains(cause), "{line}");
        }
    }
}
