//! Which AWS identity a command acts as. Every source, the instance's metadata too, is on loopback.

use crate::harness::{Run, Server, Stack};

const PROFILES: &str = r#"
[profile process]
credential_process = cat "process key.json"
[profile chained]
role_arn = outer
source_profile = inner
external_id = x
[profile inner]
role_arn = inner
source_profile = process
[profile web]
role_arn = web
web_identity_token_file = token
[profile on-instance]
role_arn = role
credential_source = Ec2InstanceMetadata
[profile sso]
sso_session = team
sso_account_id = 1
sso_role_name = r
[sso-session team]
sso_region = us-east-1
sso_start_url = https://start.example
[profile loop]
role_arn = r
source_profile = loop
"#;

/// Its token has expired, and can be renewed. The file's name is the SHA-1 of `team`.
const SSO_CACHE: (&str, &str) = (
    ".aws/sso/cache/d25187dc137f35c88bc80ec8c3ffbdb17b5eb873.json",
    r#"{"accessToken": "old", "expiresAt": "2000-01-01T00:00:00Z", "refreshToken": "r",
        "clientId": "i", "clientSecret": "s", "registrationExpiresAt": "2999-01-01T00:00:00Z",
        "region": "us-east-1", "startUrl": "https://start.example"}"#,
);

/// `variables` are `NAME=VALUE` without `AWS_`, in which `URL` stands for the server.
fn ask(server: &Server, arguments: &str, variables: &str) -> Run {
    let url = server.url();
    let mut stack = Stack::new(&format!(
        "terraform {{\nbackend \"s3\" {{\nbucket = \"b\"\nkey = \"./é +//../k\"\n{arguments}\n}}\n}}"
    ));
    let process = r#"{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "sprocess"}"#;
    stack.write("process key.json", process);
    stack.write("config", PROFILES);
    stack.write("keys", "[file]\naws_access_key_id = file\naws_secret_access_key = sfile");
    stack.write("token", "jwt\n");
    stack.write(SSO_CACHE.0, SSO_CACHE.1);
    stack.set_env("HOME", stack.path("").to_str().unwrap());
    let usual = "ACCESS_KEY_ID= SECRET_ACCESS_KEY= CONFIG_FILE=config SHARED_CREDENTIALS_FILE=keys \
                 ENDPOINT_URL=URL EC2_METADATA_SERVICE_ENDPOINT=URL";
    for pair in usual.split_whitespace().chain(variables.split_whitespace()) {
        let (name, value) = pair.split_once('=').unwrap();
        stack.set_env(&format!("AWS_{name}"), &value.replace("URL", &url));
    }
    let init = stack.firma("init");
    if init.status == Some(0) { stack.firma("output -raw caller") } else { init }
}

#[test]
fn each_source_gives_its_identity_in_the_order_of_aws() {
    let server = Server::script("aws_credentials.py", &[]);
    let keys = "ACCESS_KEY_ID=env SECRET_ACCESS_KEY=senv PROFILE=process";
    let web = "assume_role_with_web_identity = { role_arn = \"w\", web_identity_token = \"t\" }";
    let container = "CONTAINER_CREDENTIALS_FULL_URI=URL/container CONTAINER_AUTHORIZATION_TOKEN=t";
    for (arguments, variables, caller) in [
        ("access_key = \"given\"\nsecret_key = \"sgiven\"", keys, "given"),
        ("profile = \"\"", keys, "env"),
        ("profile = \"file\"", keys, "file"),
        ("assume_role = { role_arn = \"r\", duration = \"1h\" }", keys, "r-by-env"),
        ("role_arn = \"old\"\nallowed_account_ids = [42]", keys, "old-by-env"),
        (web, keys, "w-by-t"),
        ("", "ROLE_ARN=r WEB_IDENTITY_TOKEN_FILE=token", "r-by-jwt"),
        ("", "PROFILE=chained", "outer-x-by-inner-by-process"),
        ("", "PROFILE=web", "web-by-jwt"),
        ("", "PROFILE=sso", "sso-renewed"),
        ("", container, "container-t"),
        ("", "CONTAINER_CREDENTIALS_FULL_URI=URL/expiring", "fresh"),
        ("", "EC2_METADATA_DISABLED=", "instance"),
        ("", "EC2_METADATA_DISABLED= PROFILE=on-instance", "role-by-instance"),
    ] {
        assert_eq!(ask(&server, arguments, variables).succeeds().stdout, caller);
    }
    for (arguments, variables, complaint) in [
        ("", "", "no AWS credentials were found"),
        ("", "PROFILE=absent EC2_METADATA_DISABLED=", "is in none of the shared files"),
        ("", "PROFILE=loop", "leads back to itself"),
        ("forbidden_account_ids = [42]", keys, "account 42"),
    ] {
        ask(&server, arguments, variables).fails().says(complaint).never_says("senv");
    }
}
