//! Blocking gRPC calls over one Unix socket. Only this folder knows of tokio.

mod exchange;

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use h2::client::SendRequest;
use prost::Message;
use prost::bytes::Bytes;
use tokio::net::UnixStream;
use tokio::runtime::{Builder, Runtime};

use crate::process::Address;
use crate::wire::{Method, Protocol, StdioData};
use exchange::Exchange;
pub(crate) use exchange::Failure;

/// Lets a large answer arrive without a wait for window updates.
const WINDOW_BYTES: u32 = 16 << 20;

/// One thread moves the bytes for all providers. Messages are encoded and decoded around it.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("provider wire").enable_all().build()
});

/// Clones share the socket.
#[derive(Clone)]
pub(crate) struct Connection {
    pub protocol: Protocol,
    sender: SendRequest<Bytes>,
    runtime: &'static Runtime,
}

impl Connection {
    pub(crate) fn open(address: &Address) -> io::Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))?;
        let (sender, traffic) = runtime.block_on(async {
            let socket = UnixStream::connect(&address.socket).await?;
            let mut builder = h2::client::Builder::new();
            builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES);
            builder.handshake(socket).await.map_err(io::Error::other)
        })?;
        // If it fails, so does each call, with the same cause.
        runtime.spawn(traffic);
        Ok(Self { protocol: address.protocol, sender, runtime })
    }

    pub(crate) fn call<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
    ) -> Result<R, Failure> {
        self.runtime.block_on(async {
            self.begin(method.path(self.protocol), request).await?.only_answer().await
        })
    }

    /// The first `limit` messages of a stream, or those that came before an error or the end of
    /// `patience`.
    pub(crate) fn collect<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
        limit: usize,
        patience: Duration,
    ) -> Vec<R> {
        let mut messages = Vec::new();
        let receive = async {
            let mut exchange = self.begin(method.path(self.protocol), request).await.ok()?;
            while messages.len() < limit {
                messages.push(exchange.next().await.ok()??);
            }
            Some(())
        };
        self.runtime.block_on(async { tokio::time::timeout(patience, receive).await.ok() });
        messages
    }

    /// Sends an empty request, and waits for no answer.
    pub(crate) fn notify(&self, path: &'static str) {
        let connection = self.clone();
        self.runtime
            .spawn(async move { connection.begin(path, ()).await?.only_answer::<()>().await });
    }

    /// Reads what the provider prints through its plugin library, for as long as it lives.
    /// Unread, that stream fills up, and the provider hangs in its next print.
    pub(crate) fn drain_stdio(&self, sink: impl Fn(&[u8]) + Send + 'static) {
        let connection = self.clone();
        self.runtime.spawn(async move {
            // Older providers lack the service.
            let Ok(mut exchange) = connection.begin("/plugin.GRPCStdio/StreamStdio", ()).await
            else {
                return;
            };
            while let Ok(Some(StdioData { data, .. })) = exchange.next().await {
                sink(&data);
            }
        });
    }

    async fn begin(&self, path: &'static str, request: impl Message) -> Result<Exchange, Failure> {
        Exchange::begin(self.sender.clone(), path, request).await
    }
}
