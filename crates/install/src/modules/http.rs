//! Modules at an HTTP address: an archive, or a page that names another source.

use std::path::Path;

use firma_http::{Request, Url, basic_credentials};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::packed::Packed;
use super::source::Source;
use crate::cli_config::Access;
use crate::download;

/// Unpacks an archive as the folder `into`, or else gives the source that the address points to.
/// An error is a sentence about the source.
pub(super) fn fetch(
    access: &Access,
    url: &str,
    query: &str,
    into: &Path,
) -> Result<Option<Source>, String> {
    let mut url = Url::parse(url).map_err(|error| format!("It is not a valid URL: {error}."))?;
    let (packed, query) = Packed::parse(url.path(), query)?;
    url.set_query(Some(&*query).filter(|it| !it.is_empty()));
    if let Some(packed) = packed {
        let archive = into.with_extension("archive");
        download::to_file(&authorized(access, url), None, &archive, &|_, _| ())?;
        return packed.unpack(&archive, into).map(|()| None);
    }
    url.query_pairs_mut().append_pair("terraform-get", "1");
    let response = download::fetch(&authorized(access, url))?;
    let in_header = response.header("x-terraform-get").map(str::to_owned);
    let next = in_header.or_else(|| in_page(&String::from_utf8_lossy(&response.body))).ok_or(
        "It names no source, by an X-Terraform-Get header or a meta element. If it is an archive, \
         say so with ?archive=zip or ?archive=tar.gz.",
    )?;
    Source::referred(&response.url, &next).map(Some)
}

/// With the password in the URL, or else the one that the `.netrc` file has for its host.
fn authorized(access: &Access, url: Url) -> Request<'static> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let login = match url.username() {
        "" => access
            .netrc
            .as_ref()
            .and_then(|path| in_netrc(&std::fs::read_to_string(path).ok()?, &url)),
        user => Some(format!("{}:{}", decoded(user), decoded(url.password().unwrap_or_default()))),
    };
    let header = login.as_deref().map(basic_credentials);
    header.into_iter().fold(Request::get(url), |request, it| request.header("Authorization", it))
}

/// `USER:PASSWORD` from the first entry that is for this host, with or without its port.
fn in_netrc(text: &str, url: &Url) -> Option<String> {
    let host = url.host_str()?;
    let names = [host.to_owned(), format!("{host}:{}", url.port_or_known_default()?)];
    let lines =
        text.trim_start_matches('\u{feff}').lines().filter(|it| !it.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|it| it.trim_matches('"'));
    let (mut is_ours, mut user, mut password) = (false, "", "");
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" | "macdef" if is_ours => break,
            "machine" => {
                is_ours = words.next().is_some_and(|it| names.contains(&it.to_lowercase()))
            }
            "default" => is_ours = true,
            "login" | "password" | "account" => match (word, words.next()?) {
                ("login", value) if is_ours => user = value,
                ("password", value) if is_ours => password = value,
                _ => {}
            },
            _ => {}
        }
    }
    is_ours.then(|| format!("{user}:{password}"))
}

/// The `content` of `<meta name="terraform-get">`, or of `tofu-get`.
fn in_page(html: &str) -> Option<String> {
    let name = Regex::new(r#"(?i)\sname\s*=\s*["']?(terraform|tofu)-get["'\s/>]"#).ok()?;
    let content = Regex::new(r#"(?i)\scontent\s*=\s*(?:"([^"]*)"|'([^']*)')"#).ok()?;
    let elements = Regex::new(r"(?i)<meta\s[^>]*>").ok()?;
    let element = elements.find_iter(html).map(|it| it.as_str()).find(|it| name.is_match(it))?;
    let (_, [source]) = content.captures(element)?.extract();
    Some(source.replace("&amp;", "&"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_to_its_own_machine() {
        let netrc = "# ours\r\nmachine a.test login me password default\r\nmachine b.test:8443\n\tpassword two login you";
        let login = |url: &str| in_netrc(netrc, &url.parse().unwrap());
        assert_eq!(login("https://a.test/m.zip").as_deref(), Some("me:default"));
        assert_eq!(login("https://b.test:8443/m.zip").as_deref(), Some("you:two"));
        assert_eq!((login("https://b.test/m.zip"), login("https://c.test/")), (None, None));
    }

    #[test]
    fn a_page_names_its_source() {
        let page = "<meta name=viewport content='x'><META content=\"git::https://a.test/r?ref=1&amp;depth=1\"\nname='tofu-get'/>";
        assert_eq!(in_page(page).as_deref(), Some("git::https://a.test/r?ref=1&depth=1"));
    }
}
