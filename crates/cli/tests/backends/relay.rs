//! Stands between a tool and a service: it notes what is asked, and can spoil an exchange.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

const NOT_IMPLEMENTED: &[u8] =
    b"HTTP/1.1 501 Not Implemented\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

pub struct Relay {
    pub address: String,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    /// What was sent on each connection, in lower case.
    sent: Vec<String>,
    to_lose: Option<String>,
    to_refuse: Option<String>,
    to_hang: Option<String>,
    has_hung: bool,
    is_delivering_hung: bool,
}

impl Relay {
    pub fn to(service: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, shared: Arc::default() };
        let (service, shared) = (service.to_owned(), relay.shared.clone());
        std::thread::spawn(move || {
            for tool in listener.incoming().flatten() {
                let (service, shared) = (TcpStream::connect(&service).unwrap(), shared.clone());
                std::thread::spawn(move || carry(&tool, &service, &shared));
            }
        });
        relay
    }

    /// The next request with this text reaches the service, and its answer is lost.
    pub fn lose_answer_to(&self, text: &str) {
        self.shared.lock().to_lose = Some(text.to_lowercase());
    }

    pub fn has_lost_it(&self) -> bool {
        self.shared.lock().to_lose.is_none()
    }

    /// HTTP requests with this text get status 501, and do not reach the service.
    pub fn refuse(&self, text: &str) {
        self.shared.lock().to_refuse = Some(text.to_lowercase());
    }

    /// From this text on, a request does not reach the service, and its connection stays open.
    pub fn hang_at(&self, text: &str) {
        self.shared.lock().to_hang = Some(text.to_lowercase());
    }

    pub fn has_hung(&self) -> bool {
        self.shared.lock().has_hung
    }

    /// Later requests reach the service.
    pub fn stop_hanging(&self) {
        self.shared.lock().to_hang = None;
    }

    /// The same, and so do those that hang.
    pub fn deliver_hung_requests(&self) {
        self.stop_hanging();
        self.shared.lock().is_delivering_hung = true;
    }

    /// What was sent on each connection since the last call, in lower case.
    pub fn take_sent(&self) -> Vec<String> {
        self.shared.lock().sent.iter_mut().map(std::mem::take).collect()
    }
}

fn carry(mut tool: &TcpStream, mut service: &TcpStream, shared: &Mutex<Shared>) {
    let place = {
        let mut shared = shared.lock();
        shared.sent.push(String::new());
        shared.sent.len() - 1
    };
    let is_doomed = &AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(move || {
            chunks(service, |it| !is_doomed.load(Ordering::SeqCst) && tool.write_all(it).is_ok());
            tool.shutdown(Shutdown::Both).ok();
        });
        let mut is_refused = false;
        chunks(tool, |chunk| {
            let mut guard = shared.lock();
            let Shared { sent, to_lose, to_refuse, to_hang, has_hung, .. } = &mut *guard;
            let text = String::from_utf8_lossy(chunk).to_lowercase();
            sent[place] += &text;
            if to_hang.as_ref().is_some_and(|pattern| text.contains(pattern)) {
                *has_hung = true;
                drop(guard);
                return hold_back(tool, shared) && service.write_all(chunk).is_ok();
            }
            if to_lose.take_if(|text| sent[place].contains(&**text)).is_some() {
                is_doomed.store(true, Ordering::SeqCst);
            }
            if to_refuse.as_ref().is_some_and(|text| sent[place].contains(text)) {
                return std::mem::replace(&mut is_refused, true)
                    || tool.write_all(NOT_IMPLEMENTED).is_ok();
            }
            service.write_all(chunk).is_ok()
        });
        service.shutdown(Shutdown::Both).ok();
    });
}

/// Returns true once the request is to be delivered, and false once `tool` has disconnected.
fn hold_back(tool: &TcpStream, shared: &Mutex<Shared>) -> bool {
    tool.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
    while !shared.lock().is_delivering_hung {
        match tool.peek(&mut [0]) {
            Ok(0) => return false,
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    tool.set_read_timeout(None).is_ok()
}

/// Until the stream ends, or `take` says no.
fn chunks(mut stream: &TcpStream, mut take: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while stream.read(&mut buffer).is_ok_and(|count| count > 0 && take(&buffer[..count])) {}
}
