//! A TCP proxy that breaks connections as a NAT gateway does: the server does not notice.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::backends::remote::Remote;

pub struct Proxy {
    connections: Arc<Mutex<Vec<Arc<Connection>>>>,
}

struct Connection {
    client: TcpStream,
    server: TcpStream,
    is_broken: AtomicBool,
}

impl Proxy {
    /// Forwards to `address`, and replaces that in the arguments of `remote`.
    pub fn insert(remote: &mut Remote, address: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let own_address = listener.local_addr().unwrap().to_string();
        remote.arguments = remote.arguments.replace(address, &own_address);
        let proxy = Self { connections: Arc::default() };
        let (address, connections) = (address.to_owned(), proxy.connections.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&address).unwrap();
                let upstream = Arc::new(Connection { client, server, is_broken: false.into() });
                let downstream = upstream.clone();
                connections.lock().push(upstream.clone());
                std::thread::spawn(move || upstream.forward(&upstream.client, &upstream.server));
                std::thread::spawn(move || {
                    downstream.forward(&downstream.server, &downstream.client);
                });
            }
        });
        proxy
    }

    /// Discards all further traffic of the open connections, and closes neither side.
    pub fn drop_traffic(&self) {
        for connection in self.connections.lock().iter() {
            connection.is_broken.store(true, Ordering::SeqCst);
        }
    }

    /// Closes the client's side of the open connections, and keeps the server's side open.
    pub fn reset_clients(&self) {
        for connection in self.connections.lock().iter() {
            connection.is_broken.store(true, Ordering::SeqCst);
            connection.client.shutdown(Shutdown::Both).ok();
        }
    }

    /// Closes both sides of the open connections.
    pub fn close_connections(&self) {
        for connection in self.connections.lock().iter() {
            connection.server.shutdown(Shutdown::Both).ok();
        }
    }
}

impl Connection {
    fn forward(&self, mut source: &TcpStream, mut destination: &TcpStream) {
        let is_intact = || !self.is_broken.load(Ordering::SeqCst);
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = source.read(&mut buffer)
            && is_intact()
            && destination.write_all(&buffer[..length]).is_ok()
        {}
        if is_intact() {
            destination.shutdown(Shutdown::Both).ok();
        }
    }
}
