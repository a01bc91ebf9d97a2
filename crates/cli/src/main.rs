//! The `firma` program: arguments, prompts and wiring. It holds no logic of its own.

mod arguments;
mod commands;
mod context;
mod download_bars;
mod flags;
mod prompt;
mod signals;
mod ui;

use std::process::ExitCode;

use firma_project::STACK_SIZE;

fn main() -> ExitCode {
    let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(commands::run);
    match worker.map(std::thread::JoinHandle::join) {
        Ok(Ok(code)) => code,
        // Not Rust's 101: this is the status by which Terraform's wrappers know a crash.
        Ok(Err(_)) => ExitCode::from(11),
        Err(error) => commands::report_error(&format!("firma cannot start a thread: {error}")),
    }
}
