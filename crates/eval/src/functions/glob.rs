//! Finds the paths that match a pattern of `fileset`, reading only the folders that could hold one.
//!
//! `globset` matches bytes, so its `?` and `[é]` miss names outside ASCII.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

const MOST_ALTERNATIVES: usize = 1 << 16;

type Problem = Cow<'static, str>;

/// What one part of a pattern, between slashes, stands for.
enum Part {
    Name(String),
    Wildcard(Regex),
    AnyDepth,
}

pub(super) fn find(start: &Path, pattern: &str) -> Result<BTreeSet<PathBuf>, Problem> {
    let mut found = BTreeSet::new();
    for alternative in alternatives(pattern)? {
        let mut reached = BTreeSet::from([start.to_owned()]);
        let mut parts = alternative.split('/').filter(|part| !part.is_empty()).peekable();
        while let Some(part) = parts.next() {
            let (part, is_last) = (Part::parse(part)?, parts.peek().is_none());
            reached = reached.iter().flat_map(|folder| part.below(folder, is_last)).collect();
        }
        found.append(&mut reached);
    }
    Ok(found)
}

/// Writes out every choice among the braces.
fn alternatives(pattern: &str) -> Result<Vec<String>, Problem> {
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        let edges = innermost_braces(&pattern)?;
        let (Some(&open), Some(&close)) = (edges.first(), edges.last()) else {
            done.push(pattern);
            continue;
        };
        for (&from, &to) in edges.iter().zip(&edges[1..]) {
            pending
                .push([&pattern[..open], &pattern[from + 1..to], &pattern[close + 1..]].concat());
        }
        if pending.len() + done.len() > MOST_ALTERNATIVES {
            return Err(format!("its braces give over {MOST_ALTERNATIVES} alternatives").into());
        }
    }
    Ok(done)
}

/// The offsets of the first pair of braces to close, and of the commas between them.
fn innermost_braces(pattern: &str) -> Result<Vec<usize>, Problem> {
    let (mut edges, mut in_class) = (Vec::new(), false);
    let mut chars = pattern.char_indices();
    while let Some((at, next)) = chars.next() {
        match next {
            '\\' => drop(chars.next()),
            '[' | ']' => in_class = next == '[',
            _ if in_class => {}
            '{' => edges = vec![at],
            ',' if !edges.is_empty() => edges.push(at),
            '}' if edges.is_empty() => return Err("a } closes nothing".into()),
            '}' => return Ok([edges, vec![at]].concat()),
            _ => {}
        }
    }
    if edges.is_empty() { Ok(edges) } else { Err("a { is never closed".into()) }
}

impl Part {
    fn parse(text: &str) -> Result<Self, Problem> {
        if text == "**" {
            return Ok(Self::AnyDepth);
        }
        if !text.contains(['*', '?', '[', '\\']) {
            return Ok(Self::Name(text.to_owned()));
        }
        let literal = |c: char| regex::escape(&c.to_string());
        let (mut out, mut in_class) = (String::new(), false);
        let mut chars = text.chars().peekable();
        while let Some(next) = chars.next() {
            match (next, in_class) {
                ('\\', _) => out += &literal(chars.next().ok_or("it ends in a backslash")?),
                ('*', false) => out += ".*",
                ('?', false) => out += ".",
                ('[', false) => {
                    in_class = true;
                    out +=
                        if chars.next_if(|&c| c == '^' || c == '!').is_some() { "[^" } else { "[" };
                }
                (']', true) => {
                    in_class = false;
                    out += "]";
                }
                ('-', true) if !out.ends_with('-') => out += "-",
                _ => out += &literal(next),
            }
        }
        let regex = Regex::new(&format!("(?s)^{out}$"));
        regex.map(Self::Wildcard).map_err(|_| "a [ is empty, backwards or never closed".into())
    }

    /// The matches in a folder. What cannot be listed holds none, as in OpenTofu.
    fn below(&self, folder: &Path, is_last: bool) -> Vec<PathBuf> {
        match self {
            Self::Name(name) => Vec::from_iter(
                Some(folder.join(name)).filter(|path| path.symlink_metadata().is_ok()),
            ),
            Self::Wildcard(regex) => (folder.read_dir().into_iter().flatten().flatten())
                .filter(|entry| regex.is_match(&entry.file_name().to_string_lossy()))
                .map(|entry| entry.path())
                .collect(),
            Self::AnyDepth if !folder.is_dir() => Vec::new(),
            Self::AnyDepth => (WalkDir::new(folder).follow_links(true).into_iter().flatten())
                .filter(|entry| is_last || entry.file_type().is_dir())
                .map(walkdir::DirEntry::into_path)
                .collect(),
        }
    }
}
