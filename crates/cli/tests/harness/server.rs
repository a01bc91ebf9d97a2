//! Servers on loopback, which end with the test.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::wait_until;

pub struct Server {
    process: Child,
    port: u16,
}

impl Server {
    /// The AWS emulator.
    pub fn moto() -> Self {
        Self::script("aws.py", &[])
    }

    /// A store of JSON objects under `/objects`.
    pub fn objects() -> Self {
        Self::script("rest_api.py", &[])
    }

    /// One of the scripts in `scripts/testbed/servers`.
    pub fn script(name: &str, arguments: &[&str]) -> Self {
        let path = format!("{}/../../scripts/testbed/servers/{name}", env!("CARGO_MANIFEST_DIR"));
        let program = if name.ends_with(".py") { "python3" } else { "bash" };
        Self::start(program, &[&[&*path], arguments].concat())
    }

    /// A registry that serves this folder over HTTPS.
    pub fn registry(folder: &std::path::Path) -> Self {
        let program =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/testbed/servers/registry.py");
        Self::start("python3", &["-B", program, folder.to_str().unwrap()])
    }

    /// The port is the program's last argument.
    fn start(program: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(program);
        command.args(arguments);
        Self::launch(command)
    }

    pub(super) fn launch(mut command: Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let program = &command.get_program().to_string_lossy().into_owned();
        command.arg(port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut server = Self { process: command.spawn().expect(program), port };
        wait_until("the server listens", || {
            assert!(server.process.try_wait().unwrap().is_none(), "{program} ended");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The body of the answer to a request that has none.
    pub fn request(&self, method: &str, path: &str) -> String {
        self.send(method, path, "")
    }

    /// The body of the answer.
    pub fn send(&self, method: &str, path: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers = format!("Host: 127.0.0.1:{}\r\nContent-Length: {}", self.port, body.len());
        write!(stream, "{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer.split_once("\r\n\r\n").unwrap().1.into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
