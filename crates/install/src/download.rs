//! Requests to any host, with no discovery and no token.

use std::fs::File;
use std::path::Path;

use firma_http::{Client, Options, Request, Response, Retry, printable};

/// The longest list of versions in a public registry has under a megabyte.
pub(crate) const MOST_METADATA_BYTES: u64 = 64 << 20;

/// Sends one request. An error is a sentence.
pub(crate) fn fetch(request: &Request) -> Result<Response, String> {
    let client = Client::new(Options { body_limit: MOST_METADATA_BYTES, ..Options::default() });
    successful(client.and_then(|client| client.send(request)).map_err(sentence)?)
}

/// Stores a package as the file `path`. An error is a sentence.
pub(crate) fn to_file(
    request: &Request,
    retries: Option<u32>,
    path: &Path,
    progress: &dyn Fn(u64, Option<u64>),
) -> Result<(), String> {
    let file = File::create(path)
        .map_err(|error| format!("{} cannot be written: {error}.", path.display()))?;
    let response =
        Client::new(retrying(retries)).and_then(|it| it.download(request, &file, progress));
    successful(response.map_err(sentence)?).map(drop)
}

pub(crate) fn retrying(retries: Option<u32>) -> Options {
    let usual = Retry::default();
    Options {
        retry: Retry { retries: retries.unwrap_or(usual.retries), ..usual },
        ..Options::default()
    }
}

pub(crate) fn successful(response: Response) -> Result<Response, String> {
    match response.is_success() {
        true => Ok(response),
        false => Err(format!("{} answers {}.", printable(&response.url), response.status_line())),
    }
}

pub(crate) fn sentence(error: firma_http::Error) -> String {
    format!("The request failed: {error}.")
}
