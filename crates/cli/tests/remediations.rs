//! Runs each remediation of the `drift`, `provider` and `unproven` refusals as it is printed.

use crate::harness::{Run, Server, Stack};

const APPLY: &str = "apply -auto-approve";
const KEEP: &str = "To keep the object";
const EDIT: &str = "To settle it in the configuration";
const EXCLUDE: &str = "To apply the rest";
const ALLOW: &str = "To allow it";
const ALLOW_RULE: &str = "To allow it for good, in firma.hcl";

const IMPORTED_STRING: &str = r#"
resource "random_string" "a" {
  length = 6
  special = false
}
output "identity" { value = random_string.a.result }
"#;

/// Runs each remediation on the refusal of `kind` that `stack` has now. The output `identity` is
/// `kept_identity` until the object is replaced. `reset_cloud` undoes a replacement.
fn check_remediations(stack: &Stack, kind: &str, kept_identity: &str, reset_cloud: impl Fn()) {
    let files = ["main.tf", "terraform.tfstate"].map(|name| (name, stack.read(name)));
    let refused = stack.firma(APPLY).fails().says(&format!("needs consent ({kind})"));
    let remediations = refused.list_remediations();
    let purposes: Vec<_> = remediations.iter().map(|remediation| &*remediation.purpose).collect();
    assert_eq!(purposes, [KEEP, EDIT, EXCLUDE, ALLOW, ALLOW_RULE]);

    for (purpose, remediation) in purposes.into_iter().zip(&remediations) {
        let run = match purpose {
            EDIT => {
                edit_argument(stack, &remediation.how);
                stack.apply()
            }
            _ => stack.run_remediations(APPLY, std::slice::from_ref(&remediation.how)).succeeds(),
        };
        match purpose {
            KEEP | EDIT => {
                assert_eq!(stack.output("identity"), kept_identity, "{purpose}");
                stack.firma("plan -detailed-exitcode").succeeds();
            }
            EXCLUDE => {
                run.says("0 destroyed");
                stack.firma(APPLY).fails().says(&format!("needs consent ({kind})"));
            }
            _ => {
                assert_ne!(stack.output("identity"), kept_identity, "{purpose}");
                reset_cloud();
            }
        }
        files.iter().for_each(|(name, content)| stack.write(name, content));
    }
}

/// Makes the edit `set NAME to VALUE` in `main.tf`.
fn edit_argument(stack: &Stack, edit: &str) {
    let (name, value) = edit.strip_prefix("set ").unwrap().split_once(" to ").unwrap();
    let (config, prefix) = (stack.read("main.tf"), format!("  {name} = "));
    let line = config.lines().find(|line| line.starts_with(&prefix)).unwrap();
    stack.edit("main.tf", line, &format!("{prefix}{value}"));
}

#[test]
fn each_remediation_of_unproven_works() {
    let stack = Stack::initialized(IMPORTED_STRING);
    stack.firma("import random_string.a abcdef").succeeds();
    check_remediations(&stack, "unproven", "abcdef", || ());
}

#[test]
fn each_remediation_of_provider_works() {
    let server = Server::objects();
    let mut stack = Stack::initialized(
        r#"
variable "api" {}
provider "restapi" {
  uri                  = var.api
  write_returns_object = true
}
resource "restapi_object" "pet" {
  path                      = "/objects"
  data                      = jsonencode({ id = "rex", kind = "dog" })
  ignore_all_server_changes = true
}
resource "random_id" "a" {
  byte_length = 8
  prefix = restapi_object.pet.api_data.kind
}
output "identity" { value = random_id.a.id }
"#,
    );
    stack.set_env("TF_VAR_api", &server.url());
    stack.apply();
    let identity = stack.output("identity");
    // Once the rule is gone, nothing but the provider asks for the replacement that it held back.
    server.send("PUT", "/objects/rex", r#"{"id": "rex", "kind": "wolf"}"#);
    stack.write("firma.hcl", r#"keep { addresses = ["random_id.a"] }"#);
    stack.apply();
    stack.write("firma.hcl", "");
    check_remediations(&stack, "provider", identity.as_str().unwrap(), || ());
}

/// A stack whose AWS provider uses `moto`.
fn create_aws_stack(moto: &Server, resources: &str) -> Stack {
    let stack = Stack::new(resources);
    let url = moto.url();
    let provider = format!(
        r#"
        terraform {{
          required_providers {{
            aws = {{ source = "hashicorp/aws", version = "3.35.0" }}
          }}
        }}
        provider "aws" {{
          region                      = "us-east-1"
          access_key                  = "test"
          secret_key                  = "test"
          skip_credentials_validation = true
          skip_requesting_account_id  = true
          skip_metadata_api_check     = true
          skip_get_ec2_platforms      = true
          endpoints {{
            dynamodb = "{url}"
            iam      = "{url}"
            sts      = "{url}"
          }}
        }}"#
    );
    stack.write("provider.tf", provider);
    stack.firma("init").succeeds();
    stack
}

/// Runs Python `statements`, in which `client` calls `service` on `moto`.
fn call_aws(stack: &Stack, moto: &Server, service: &str, statements: &str) {
    let arguments = "'us-east-1', aws_access_key_id='test', aws_secret_access_key='test'";
    let client = format!("boto3.client('{service}', {arguments}, endpoint_url='{}')", moto.url());
    stack.write("call.py", format!("import boto3\nclient = {client}\n{statements}\n"));
    stack.run("python3", "call.py").succeeds();
}

#[test]
fn each_remediation_of_drift_works() {
    let moto = Server::moto();
    let resources = r#"
resource "aws_iam_role" "a" {
  name = "a"
  path = "/configured/"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [] })
}
output "identity" { value = aws_iam_role.a.path }
"#;
    let stack = create_aws_stack(&moto, resources);
    stack.apply();
    let change_path = || {
        let statements = r#"client.delete_role(RoleName='a')
client.create_role(RoleName='a', Path='/${x}/', AssumeRolePolicyDocument='{"Version":"2012-10-17","Statement":[]}')"#;
        call_aws(&stack, &moto, "iam", statements);
    };
    change_path();
    check_remediations(&stack, "drift", "/${x}/", change_path);
}

#[test]
fn keep_is_not_offered_where_the_provider_rejects_the_held_value() {
    let moto = Server::moto();
    let resources = r#"
resource "aws_dynamodb_table" "a" {
  name         = "orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}
"#;
    let stack = create_aws_stack(&moto, resources);
    let statements = "client.create_table(TableName='orders', BillingMode='PAY_PER_REQUEST', \
                      KeySchema=[{'AttributeName': 'pk', 'KeyType': 'HASH'}], \
                      AttributeDefinitions=[{'AttributeName': 'pk', 'AttributeType': 'S'}])";
    stack.apply();
    call_aws(
        &stack,
        &moto,
        "dynamodb",
        &format!("client.delete_table(TableName='orders')\n{statements}"),
    );
    let refused = stack.firma(APPLY).fails().never_says("-keep");
    let expected_edit = r#"set hash_key to "pk"; and set attribute to [{"name":"pk","type":"S"}]"#;
    assert_eq!(refused.find_remediations(EDIT), [expected_edit]);
    stack.edit("main.tf", r#""id""#, r#""pk""#);
    stack.apply().says("No changes");
}

#[test]
fn each_printed_address_covers_its_own_key_alone() {
    // As HCL strings. The last is the control, which a wildcard in another key would match.
    let keys = [
        r#""*""#,
        r#""*.example.com""#,
        r#""it's \"quoted\" \\""#,
        r#""$HOME $${x} $$${y} %%{z} `id` $(id) !""#,
        r#""a key  with spaces, long enough that a line of prose that contains it has to be wrapped""#,
        r#""k=v:w): =""#,
        r#""line\nbreak\té""#,
        r#""~control.example.com""#,
    ];
    let stack = Stack::initialized(&format!(
        r#"
        locals {{ keys = toset([{}]) }}
        resource "random_string" "a" {{
          for_each = local.keys
          length   = 6
          special  = false
        }}
        import {{
          for_each = local.keys
          to       = random_string.a[each.key]
          id       = "abcdef"
        }}"#,
        keys.join(", ")
    ));
    let refused = stack.firma(APPLY).fails();
    let count_refusals = |run: &Run| run.stderr.matches("needs consent (unproven)").count();
    assert_eq!(count_refusals(&refused), keys.len());
    for purpose in [KEEP, EXCLUDE, ALLOW, ALLOW_RULE] {
        let mut remediations = refused.find_remediations(purpose);
        remediations.retain(|how| !how.contains("~control"));
        let run =
            stack.run_remediations(APPLY, &remediations).fails().never_says("matches nothing");
        assert_eq!(count_refusals(&run), 1, "{purpose}:\n{}", run.stderr);
        run.says(r#"random_string.a["~control.example.com"] needs consent"#);
    }
    stack.write("firma.hcl", "");
    let combined = [
        ("To apply all the rest", "0 added, 0 changed, 0 destroyed"),
        ("To keep all of them", "8 imported, 0 added, 0 changed, 0 destroyed"),
        ("To allow all of it", "8 imported, 8 added, 0 changed, 8 destroyed"),
    ];
    for (purpose, summary) in combined {
        let arguments = format!("{APPLY} -state='{purpose}.tfstate'");
        stack
            .run_remediations(&arguments, &refused.find_remediations(purpose))
            .succeeds()
            .says(summary);
    }
}

#[test]
fn keep_stops_a_run_before_the_prompt_and_leaves_no_plan_to_apply() {
    let stack = Stack::new(r#"resource "terraform_data" "a" { triggers_replace = 1 }"#);
    stack.apply();
    let state = stack.read("terraform.tfstate");
    stack.edit("main.tf", "1", "2");
    for command in ["apply", "destroy", "plan -out=saved"] {
        let run = stack.firma(&format!("{command} -keep=terraform_data.a -allow=all"));
        run.fails().says("terraform_data.a cannot be kept").never_says("Do you");
    }
    stack.firma("apply saved").fails().says("Cannot apply saved");
    assert_eq!(stack.read("terraform.tfstate"), state);
}

#[test]
fn a_flag_that_matches_nothing_warns() {
    let stack = Stack::new(r#"resource "terraform_data" "a" { for_each = toset(["x"]) }"#);
    stack.write("firma.hcl", r#"allow "drift" { addresses = ["other.stack"] }"#);
    let matching = "-allow=drift -allow=drift:terraform_data.a";
    stack.firma(&format!("plan -out=saved {matching}")).succeeds().never_says("Warning");
    for flag in ["-allow=drift:a.typo", "-keep=a.typo", "-adopt=a.typo=1"] {
        let (name, _) = flag.split_once('=').unwrap();
        let expected = format!("Warning: {name} matches nothing: a.typo");
        stack.firma(&format!("plan {flag}")).succeeds().says(&expected);
    }
    let run = stack.firma(r#"apply -allow='all:terraform_data.a["*"]' saved"#).succeeds();
    run.says("-allow matches nothing").says("To match every key, write [*]");
}
