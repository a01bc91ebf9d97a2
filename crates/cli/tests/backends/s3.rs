//! What is particular to S3 and KMS.

use firma_aws::JsonService::{DynamoDb, Kms};
use serde_json::json;

use super::remote::{KEY, LOCK_FILE, Remote, TABLE};
use super::{Waiting, objects};
use crate::harness::{Run, Stack, wait_until};

#[test]
fn a_bucket_is_guarded_by_conditions_and_the_digest_and_is_listed_in_pages() {
    let remote = Remote::s3(&[TABLE]);
    let stack = remote.initialized(&objects("a"));
    let stale = Waiting::at_prompt(stack.start("apply -lock=false"));
    let other = remote.initialized(&objects("b"));
    other.apply();
    stale.approve().fails().says("something else changed it");
    assert_eq!(stack.addresses(), ["terraform_data.b"]);

    // As after a kill between an upload and its digest.
    let key = json!({"LockID": {"S": format!("states/{KEY}-md5")}});
    let digest = || remote.call(DynamoDb, "GetItem", json!({"TableName": "locks", "Key": key}));
    let earlier = digest();
    other.firma("taint terraform_data.b").succeeds();
    let right = digest();
    remote.call(DynamoDb, "PutItem", json!({"TableName": "locks", "Item": earlier["Item"]}));
    other.firma("plan").succeeds();
    assert!(digest() == right && right != earlier);

    remote.overwrite("{\"version\":4}");
    other.firma("plan").fails().says("not the state that was last saved");
    remote.bucket().delete(KEY, &[]).unwrap();
    other.firma("plan").fails().says("it is gone");

    let bucket = remote.bucket();
    (0..1000).for_each(|number| drop(bucket.put(&format!("env:/a/{number}"), b"x", &[]).unwrap()));
    bucket.put(&format!("env:/last/{KEY}"), b"{\"version\":4}", &[]).unwrap();
    assert_eq!(other.firma("workspace list").stdout.split_whitespace().last(), Some("last"));

    let misspelt = remote.folder("");
    misspelt.firma("init -backend-config=bucket=none").fails().says("NoSuchBucket");
    misspelt.firma("init -reconfigure -backend-config=buckt=b").fails().says("\"bucket\"");
    misspelt.firma("init -reconfigure '-backend-config=endpoints={s4=1}'").fails().says("\"s4\"");
}

#[test]
fn keys_with_dots_and_doubled_slashes_name_the_objects_of_opentofu() {
    let mut remote = Remote::s3(&[LOCK_FILE, TABLE]);
    let (usual, bucket) = (remote.arguments.clone(), remote.bucket());
    for (key, in_workspace) in [("./a//b/../c", "env:/w/a/c"), ("../up", "env:/up")] {
        remote.arguments = usual.replace(KEY, key);
        let mut stack = remote.initialized(&objects("a"));
        let holder = Waiting::at_prompt(stack.start("apply"));
        stack.tofu("plan -no-color").fails().says("state lock");
        holder.approve().succeeds();
        stack.tofu("plan -detailed-exitcode").succeeds();
        stack.firma("workspace new w").succeeds();
        stack.write("main.tf", objects("b"));
        stack.apply();
        stack.set_env("TF_WORKSPACE", "w");
        stack.tofu("plan -detailed-exitcode").succeeds();
        let stored = bucket.list("").unwrap();
        assert!(
            [key, in_workspace].iter().all(|it| stored.contains(&it.to_string())),
            "{stored:?}"
        );
    }
    remote.arguments = usual.replace(KEY, "./a/c");
    let stack = remote.initialized("");
    stack.firma("workspace list").succeeds().says("default w");
    bucket.put("env:/held/a/c.tflock", b"{}", &[]).unwrap();
    stack.firma("workspace new held").fails().says("state lock");
    stack.firma("workspace new -lock=false held").succeeds();
    remote.arguments = usual.replace(KEY, "/k");
    remote.folder("").firma("init").fails().says("must not start or end with a slash");
}

#[test]
fn the_state_and_its_lock_are_encrypted_as_asked() {
    const PREFIX: &str = "x-amz-server-side-encryption";
    let mut remote = Remote::s3(&[]);
    let id = remote.call(Kms, "CreateKey", json!({}))["KeyMetadata"]["KeyId"].clone();
    let customer_key = format!("{}=", "A".repeat(43));
    let by_kms = [": aws:kms".to_owned(), format!("-aws-kms-key-id: {}", id.as_str().unwrap())];
    let by_customer = [
        "-customer-algorithm: AES256".to_owned(),
        format!("-customer-key: {customer_key}"),
        "-customer-key-md5: cLyPS3KoaSFGi/joRB3OUQ==".to_owned(),
    ];
    let with_customer_key = format!("sse_customer_key = \"{customer_key}\"");
    for (arguments, on_write, on_read) in [
        ("encrypt = true".to_owned(), &[": AES256".to_owned()][..], &[][..]),
        (format!("encrypt = true\nkms_key_id = {id}"), &by_kms[..], &[][..]),
        (format!("encrypt = true\n{with_customer_key}"), &by_customer[..], &by_customer[..]),
        (with_customer_key.clone(), &[][..], &[][..]),
    ] {
        remote.set_s3_arguments(&[LOCK_FILE, &arguments]);
        let relay = remote.relay();
        remote.initialized(&objects("a")).apply();
        let sent = relay.take_sent();
        for (start, expected) in [("put /states/team", on_write), ("get /states/team", on_read)] {
            let requests: Vec<_> = sent.iter().filter(|it| it.starts_with(start)).collect();
            assert!(requests.iter().any(|it| it.contains(".tflock ")), "{start}");
            assert!(requests.iter().any(|it| it.contains(".tfstate ")), "{start}");
            let expected: Vec<_> = expected.iter().map(|it| it.to_lowercase()).collect();
            for request in requests {
                let found: Vec<_> =
                    request.lines().filter_map(|it| it.strip_prefix(PREFIX)).collect();
                assert_eq!(found, expected, "{arguments}");
            }
        }
        remote.bucket().delete(KEY, &[]).unwrap();
    }
}

#[test]
fn a_store_without_if_match_is_still_watched_for_another_writer() {
    let mut remote = Remote::s3(&[LOCK_FILE]);
    remote.relay().refuse("if-match");
    let stack = remote.initialized(&objects("a"));
    stack.apply().never_says("Warning");
    stack.write(
        "slow.tf",
        r#"resource "terraform_data" "slow" {
          provisioner "local-exec" { command = "until [ -e go ]; do sleep 0.05; done" }
        }"#,
    );
    let apply = stack.start("apply -auto-approve");
    let stored =
        || String::from_utf8(remote.bucket().get(KEY, &[]).unwrap().unwrap().body).unwrap();
    wait_until("the new object is saved", || stored().contains("tainted"));
    remote.overwrite("{\"version\":4}");
    stack.write("go", "");
    Run::of(apply).fails().says("something else changed it");
    assert_eq!(stored(), "{\"version\":4}");
}

#[test]
fn each_tool_opens_what_the_other_sealed_with_kms() {
    let remote = Remote::s3(&[]);
    let key = remote.call(Kms, "CreateKey", json!({}))["KeyMetadata"]["KeyId"].clone();
    let mut stack = Stack::new(&objects("a"));
    stack.set_env("AWS_ENDPOINT_URL", &remote.server.url());
    stack.write(
        "keys.tf",
        format!(
            r#"terraform {{
              encryption {{
                key_provider "aws_kms" "k" {{
                  kms_key_id = {key}
                  key_spec   = "AES_256"
                  region     = "us-east-1"
                }}
                method "aes_gcm" "m" {{ keys = key_provider.aws_kms.k }}
                state {{ method = method.aes_gcm.m }}
              }}
            }}"#
        ),
    );
    stack.write("backend.tf", remote.block());
    stack.firma("init").succeeds();
    stack.apply();
    let stored = remote.bucket().get(KEY, &[]).unwrap().unwrap().body;
    assert!(!String::from_utf8(stored).unwrap().contains("terraform_data"));
    stack.write("main.tf", objects("a b"));
    stack.tofu("apply -auto-approve -no-color").succeeds().says("1 added");
    stack.firma("plan -detailed-exitcode").succeeds();
    stack.edit("keys.tf", "region ", "max_retries = 0\nprofile = \"absent\"\nregion ");
    stack.firma("plan").fails().says("its key was not given").says("\"absent\"");
}
