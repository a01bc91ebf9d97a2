//! Each test writes a few files, loads them, and looks at the result.

#![cfg(test)]

mod checks;
mod decoding;
mod files;
mod modules;
mod policy;
mod providers;
mod variables;

use firma_config::{Config, Inputs, LoadOptions, Loader};
use firma_syntax::Diagnostics;

/// Splits a story into files. Each starts with a line `-- name --`, and the first is `main.tf`.
fn split(story: &str) -> Vec<(&str, String)> {
    let mut files = vec![("main.tf", String::new())];
    for line in story.lines() {
        match (line.trim().strip_circumfix("-- ", " --"), files.last_mut()) {
            (None, Some((_, text))) => text.extend([line, "\n"]),
            (name, _) => files.extend(name.map(|name| (name, String::new()))),
        }
    }
    files
}

fn load_with(story: &str, inputs: &Inputs) -> (Config, Diagnostics) {
    Loader::in_memory(split(story)).load(&LoadOptions::new(inputs))
}

/// A configuration that must be free of errors.
#[track_caller]
fn load(story: &str) -> Config {
    let (config, mut diagnostics) = load_with(story, &Inputs::default());
    diagnostics.extend(config.check());
    assert!(!diagnostics.has_errors(), "{diagnostics}");
    config
}

/// All that the loader says, and then the checks, as text.
fn messages(story: &str) -> (bool, String) {
    let (config, mut diagnostics) = load_with(story, &Inputs::default());
    if !diagnostics.has_errors() {
        diagnostics.extend(config.check());
    }
    (diagnostics.has_errors(), diagnostics.to_string())
}

#[track_caller]
fn refused(story: &str, words: &str) {
    let (has_errors, said) = messages(story);
    assert!(
        has_errors && said.contains(words),
        "{story}\nwanted an error with {words:?}, got: {said}"
    );
}

#[track_caller]
fn warned(story: &str, words: &str) {
    let (has_errors, said) = messages(story);
    assert!(
        !has_errors && said.contains(words),
        "{story}\nwanted a warning with {words:?}, got: {said}"
    );
}

/// Writes a story's files to a new folder.
fn on_disk(story: &str) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in split(story) {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}
