//! Objects in one S3 bucket.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use firma_http::{Request, Response, Url};
use md5::{Digest, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::session::{from_xml, malformed};
use crate::{Error, Session};

/// All but the characters that a signature leaves as they are.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Further headers of a request, for conditions, encryption, tags and the like.
type Headers<'a> = &'a [(&'a str, String)];

/// A bucket, which may not exist.
#[derive(Clone)]
pub struct Bucket {
    session: Session,
    name: String,
}

/// An object's content, with the headers that describe it.
pub struct Object {
    pub body: Vec<u8>,
    /// Names this version of it in a condition.
    pub etag: Option<String>,
    response: Response,
}

impl Object {
    /// What was stored with it under `x-amz-meta-NAME`.
    pub fn metadata(&self, name: &str) -> Option<&str> {
        self.response.header(&format!("x-amz-meta-{name}"))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Listed>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
}

impl Bucket {
    /// Makes no call.
    pub fn new(session: Session, name: impl Into<String>) -> Self {
        Self { session, name: name.into() }
    }

    /// `None` if the bucket exists and has no such key.
    pub fn get(&self, key: &str, headers: Headers) -> Result<Option<Object>, Error> {
        self.get_version(key, None, headers)
    }

    /// The same for one version of an object, or with `None` for the latest.
    pub fn get_version(
        &self,
        key: &str,
        version: Option<&str>,
        headers: Headers,
    ) -> Result<Option<Object>, Error> {
        let mut request = self.request("GET", key)?;
        request.url.set_query(version.map(|id| format!("versionId={}", encoded(id))).as_deref());
        match self.send(request, headers) {
            Ok(mut response) => {
                let body = std::mem::take(&mut response.body);
                Ok(Some(Object { body, etag: response.header("etag").map(Into::into), response }))
            }
            Err(error) if error.code == "NoSuchKey" => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Returns the new object's ETag.
    pub fn put(&self, key: &str, body: &[u8], headers: Headers) -> Result<Option<String>, Error> {
        self.put_with_md5(key, body, &Md5::digest(body), headers)
    }

    /// The same, for a caller who has the body's MD5 already.
    pub fn put_with_md5(
        &self,
        key: &str,
        body: &[u8],
        md5: &[u8],
        headers: Headers,
    ) -> Result<Option<String>, Error> {
        // Every store that speaks S3 knows this checksum, and Object Lock demands one.
        let request =
            self.request("PUT", key)?.header("content-md5", BASE64.encode(md5)).body(body);
        Ok(self.send(request, headers)?.header("etag").map(Into::into))
    }

    /// Succeeds for an object that does not exist.
    pub fn delete(&self, key: &str, headers: Headers) -> Result<(), Error> {
        self.send(self.request("DELETE", key)?, headers).map(drop)
    }

    /// Every key that starts with `prefix`. S3 gives at most 1,000 at a time.
    pub fn list(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let (mut keys, mut after) = (Vec::new(), String::new());
        loop {
            let mut request = self.request("GET", "")?;
            request.url.set_query(Some(&format!("{after}list-type=2&prefix={}", encoded(prefix))));
            let response = self.send(request, &[])?;
            let page: Page = from_xml(&response)?;
            keys.extend(page.contents.into_iter().map(|listed| listed.key));
            if !page.is_truncated {
                return Ok(keys);
            }
            let token = page.next_continuation_token;
            let next = token.map(|token| format!("continuation-token={}&", encoded(&token)));
            after = next.filter(|next| *next != after).ok_or_else(|| malformed(&response))?;
        }
    }

    /// The address of the store that holds it.
    pub fn endpoint(&self) -> Result<Url, Error> {
        self.session.endpoint("s3")
    }

    fn request<'a>(&self, method: &str, key: &str) -> Result<Request<'a>, Error> {
        let mut url = self.endpoint()?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let is_label = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let in_host = !self.session.config.use_path_style
            && self.name.chars().all(is_label)
            && host.trim_matches(['[', ']']).parse::<IpAddr>().is_err()
            && url.set_host(Some(&format!("{}.{host}", self.name))).is_ok();
        let parts = (!in_host).then_some(&*self.name).into_iter().chain(key.split('/'));
        let path: String = parts.map(|part| format!("/{}", encoded(part))).collect();
        let path = format!("{}{path}", url.path().trim_end_matches('/'));
        url.set_path(&path);
        // To S3 a `.` or `..` in a key is a name like any other.
        Ok(Request { exact_path: Some(path), ..Request::new(method, url) })
    }

    fn send(&self, request: Request, headers: Headers) -> Result<Response, Error> {
        let request = headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        self.session.send("s3", &request)
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[test]
fn a_bucket_is_in_the_host_where_it_can_be() {
    let url = |endpoint: &str, bucket, key| {
        let mut config = crate::Config { region: Some("r".into()), ..Default::default() };
        config.endpoints.s3 = Some(endpoint.into());
        Bucket::new(Session::new(config).unwrap(), bucket)
            .request("GET", key)
            .ok()
            .map(|it| it.target())
    };
    assert_eq!(
        url("s3.example", "b", "env:/é +").unwrap(),
        "https://b.s3.example/env%3A/%C3%A9%20%2B"
    );
    assert_eq!(url("s3.example", "b.c", "k").unwrap(), "https://s3.example/b.c/k");
    assert_eq!(url("http://127.0.0.1:9/base/", "b", "k").unwrap(), "http://127.0.0.1:9/base/b/k");
    assert_eq!(url("s3.example", "b", "./a/..//k").unwrap(), "https://b.s3.example/./a/..//k");
}
