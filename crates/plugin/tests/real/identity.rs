//! Identities and listing, which only a recent provider has: the one for AWS, against moto.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use firma_model::*;
use firma_value::{Value, json};
use serde_json::value::RawValue;

use crate::bench::*;

struct Moto(Child);

impl Moto {
    fn start() -> (Self, String) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/testbed/servers/aws.py");
        let mut command = Command::new("python3");
        command.args([script, "0"]).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut moto = Self(command.spawn().expect("run the tests with scripts/test"));
        let mut lines = BufReader::new(moto.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url =
            lines.find_map(|line| Some(line.split_once("Running on ")?.1.to_owned())).unwrap();
        std::thread::spawn(move || lines.count());
        (moto, url)
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn an_object_is_listed_and_imported_by_its_identity() {
    const TYPE: &str = "aws_cloudwatch_log_group";
    let (_moto, url) = Moto::start();
    let environment = format!(
        "AWS_ENDPOINT_URL={url} AWS_EC2_METADATA_DISABLED=true AWS_REGION=us-east-1 \
         AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test"
    );
    let bench = Bench::scripted(
        "aws",
        &format!("{environment} exec '{}'", real_binary("aws", "6.46.0").display()),
    );
    let plugins = bench.plugins();
    let schema = plugins
        .schema_source(&bench.source)
        .unwrap()
        .resource(Mode::Managed, TYPE)
        .unwrap()
        .unwrap();
    assert!(
        bench.block(&plugins, Mode::Managed, "aws_ssm_parameter").attributes["value_wo"].write_only
    );
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    let created = ok(try_create(
        &*provider,
        TYPE,
        &filled(&schema.block, &[("name", Value::string("logs"))]),
    ))
    .object;
    let identity = created.identity.unwrap();
    assert_eq!(text(&identity, "name"), "logs");

    let json = RawValue::from_string(json::encode(&identity, &identity.ty()).unwrap()).unwrap();
    let stored = StoredIdentity { version: schema.identity.as_ref().unwrap().version, json };
    assert_eq!(ok(provider.upgrade_identity(TYPE, &stored)), Some(identity.clone()));

    let listed = provider.list_resources(TYPE, 10).unwrap();
    assert_eq!(listed.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["logs"]);
    let imported = ok(provider.import_resource(TYPE, &ImportKey::Identity(identity)));
    assert_eq!(
        ok(provider.read_resource(subject(TYPE), &imported[0])).value.get("arn"),
        created.value.get("arn")
    );
}
