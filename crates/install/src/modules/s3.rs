//! Modules in an S3 bucket, or in another store that speaks its protocol.

use std::path::Path;

use firma_aws::{Bucket, Config, Session};
use firma_http::{Url, form_urlencoded};
use percent_encoding::percent_decode_str;

use super::packed::Packed;
use crate::system;

const FIRST_REGION: &str = "us-east-1";

/// Unpacks the archive as the folder `into`. An error is a sentence about the source.
pub(super) fn fetch(url: &str, query: &str, into: &Path) -> Result<(), String> {
    let url = Url::parse(url).map_err(|error| format!("It is not a valid URL: {error}."))?;
    let (packed, query) = Packed::parse(url.path(), query)?;
    let packed = packed.ok_or("A module in S3 must be an archive, such as a .zip or a .tar.gz.")?;
    let (mut config, bucket, key) = locate(&url).ok_or("It does not name a bucket and a key.")?;
    let mut version = None;
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let setting = match &*name {
            "region" => &mut config.region,
            "version" => &mut version,
            "aws_profile" => &mut config.profile,
            "aws_access_key_id" => &mut config.access_key,
            "aws_access_key_secret" => &mut config.secret_key,
            "aws_access_token" => &mut config.token,
            _ => {
                return Err(format!(
                    "It has the argument {name:?}, which an S3 source does not take."
                ));
            }
        };
        *setting = Some(value.into_owned());
    }
    let object = Session::new(config)
        .and_then(|session| {
            Bucket::new(session, &bucket).get_version(&key, version.as_deref(), &[])
        })
        .map_err(|error| format!("It cannot be read from S3: {error}."))?
        .ok_or_else(|| format!("The bucket {bucket} has no object {key:?}."))?;
    let archive = into.with_extension("archive");
    std::fs::write(&archive, object.body).map_err(system)?;
    packed.unpack(&archive, into)
}

/// How to reach the store, the bucket's name and the key. At AWS the host gives the region, and
/// may start with the bucket.
fn locate(url: &Url) -> Option<(Config, String, String)> {
    let path = percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
    let mut config = Config { region: Some(FIRST_REGION.into()), ..Config::default() };
    let mut in_host = None;
    if let Some(name) = url.host_str()?.strip_suffix(".amazonaws.com") {
        let (bucket, region) =
            name.rsplit_once(".s3").or_else(|| Some(("", name.strip_prefix("s3")?)))?;
        in_host = Some(bucket).filter(|it| !it.is_empty());
        if let Some(region) = region.get(1..) {
            config.region = Some(region.trim_start_matches("dualstack.").into());
        }
    } else {
        (config.endpoints.s3, config.use_path_style) =
            (Some(url.origin().ascii_serialization()), true);
    }
    let (bucket, key) = in_host.map(|bucket| (bucket, &*path)).or_else(|| path.split_once('/'))?;
    Some((config, bucket.into(), key.into()))
}

#[test]
fn each_style_of_address_gives_the_region_the_bucket_and_the_key() {
    for (start, region) in [
        ("s3.amazonaws.com/my.bucket", "us-east-1"),
        ("s3-eu-west-1.amazonaws.com/my.bucket", "eu-west-1"),
        ("my.bucket.s3.eu-west-1.amazonaws.com", "eu-west-1"),
        ("my.bucket.s3.amazonaws.com", "us-east-1"),
        ("store.test:9000/my.bucket", "us-east-1"),
    ] {
        let (config, bucket, key) =
            locate(&format!("https://{start}/a/b c.zip").parse().unwrap()).unwrap();
        assert_eq!((&*config.region.unwrap(), &*bucket, &*key), (region, "my.bucket", "a/b c.zip"));
        assert_eq!(config.endpoints.s3.is_some(), start.starts_with("store"));
    }
}
