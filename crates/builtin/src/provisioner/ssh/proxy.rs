//! A tunnel through an HTTP proxy.

use std::io;

use firma_http::basic_credentials;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::provisioner::connection::Proxy;

const MAX_HEAD_BYTES: usize = 16 << 10;

pub(super) async fn tunnel(proxy: &Proxy<'_>, address: &str) -> io::Result<TcpStream> {
    if address.contains(char::is_whitespace) {
        return Err(io::Error::other("that is not a host name"));
    }
    let mut stream = TcpStream::connect((proxy.name, proxy.port))
        .await
        .map_err(|error| io::Error::other(format!("the proxy does not answer: {error}")))?;
    let authorization = proxy.credentials.map(|(user, password)| {
        format!("Proxy-Authorization: {}\r\n", basic_credentials(&format!("{user}:{password}")))
    });
    let request = format!(
        "CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n{}\r\n",
        authorization.unwrap_or_default()
    );
    stream.write_all(request.as_bytes()).await?;
    // Byte by byte, since whatever follows the head belongs to SSH.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    match head.lines().next().and_then(|line| line.split_once(' ')) {
        Some((_, status)) if status.starts_with('2') => Ok(stream),
        other => {
            Err(io::Error::other(format!("the proxy answers {:?}", other.unwrap_or_default().1)))
        }
    }
}
