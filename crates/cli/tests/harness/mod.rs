//! Runs firma in a folder of its own, as a user would.

pub mod browser;
mod registry;
mod remediation;
mod repository;
mod server;
mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub use registry::{Registry, platform};
pub use repository::Repository;
use serde_json::Value;
pub use server::Server;
use tempfile::TempDir;
pub use terminal::Terminal;

/// The program under test.
pub const FIRMA: &str = env!("CARGO_BIN_EXE_firma");

/// A root module in a temporary folder.
pub struct Stack {
    dir: TempDir,
    environment: Vec<(String, String)>,
}

impl Stack {
    /// One whose `main.tf` is `config`.
    pub fn new(config: &str) -> Self {
        let stack = Self { dir: TempDir::new().unwrap(), environment: Vec::new() };
        stack.write("main.tf", config);
        stack
    }

    /// The same, with its providers installed from the tests' mirror.
    pub fn initialized(config: &str) -> Self {
        assert!(testbed().exists());
        let stack = Self::new(config);
        stack.firma("init").succeeds();
        stack
    }

    /// One in which `local_file` comes from a provider of another name. The guard exempts the usual
    /// one, so this gives objects that it protects, and that a test can change behind its back.
    pub fn guarded_files(config: &str) -> Self {
        let stack = Self::new(config);
        let required = r#"local = { source = "example.test/acme/local" }"#;
        stack.write(
            "providers.tf",
            format!("terraform {{\nrequired_providers {{\n{required}\n}}\n}}\n"),
        );
        let folder = stack.path("plugins/example.test/acme");
        std::fs::create_dir_all(&folder).unwrap();
        let usual = testbed().join("mirror/registry.opentofu.org/hashicorp/local");
        std::os::unix::fs::symlink(usual, folder.join("local")).unwrap();
        stack.firma("init -plugin-dir=plugins").succeeds();
        stack
    }

    /// Sets a variable for all later commands.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.environment.push((name.into(), value.into()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces text, which has to be there.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, text.replace(old, new));
    }

    /// Runs firma with arguments that are quoted as in a shell.
    pub fn firma(&self, arguments: &str) -> Run {
        self.typing(arguments, "")
    }

    /// The same, with text on standard input.
    pub fn typing(&self, arguments: &str, input: &str) -> Run {
        let mut child = self.start(arguments);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Run::of(child)
    }

    /// Starts firma, and does not wait for it.
    pub fn start(&self, arguments: &str) -> Child {
        self.spawn(FIRMA, arguments)
    }

    pub fn tofu(&self, arguments: &str) -> Run {
        self.run("tofu", arguments)
    }

    /// Runs any program in the folder.
    pub fn run(&self, program: &str, arguments: &str) -> Run {
        Run::of(self.spawn(program, arguments))
    }

    pub fn start_tofu(&self, arguments: &str) -> Child {
        self.spawn("tofu", arguments)
    }

    /// Applies with no prompt, and expects success.
    #[track_caller]
    pub fn apply(&self) -> Run {
        self.firma("apply -auto-approve").succeeds()
    }

    /// The value of one output.
    #[track_caller]
    pub fn output(&self, name: &str) -> Value {
        self.firma(&format!("output -json {name}")).succeeds().json()
    }

    /// The addresses in the state.
    #[track_caller]
    pub fn addresses(&self) -> Vec<String> {
        self.firma("state list").succeeds().stdout.lines().map(Into::into).collect()
    }

    /// Starts any program in the folder.
    pub fn spawn(&self, program: &str, arguments: &str) -> Child {
        let mut command = Command::new(program);
        // One cache for all tests, so that a provider's schema is fetched once, and the user's is left alone.
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.dir).env("NO_COLOR", "1");
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }
}

/// The folder that holds the tests' tools.
pub fn testbed() -> PathBuf {
    std::env::var_os("FIRMA_TESTBED").expect("run this inside scripts/testbed/offline").into()
}

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Waits for a command.
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        self.exits(1)
    }

    /// Expects `words` on either stream, however the lines are wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.has(words), "no {words:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.has(words), "{words:?} is in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn has(&self, words: &str) -> bool {
        let all = self.stdout.split_whitespace().chain(self.stderr.split_whitespace());
        all.filter(|word| *word != "│").collect::<Vec<_>>().join(" ").contains(words)
    }
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
