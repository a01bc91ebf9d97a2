//! Each plan and each apply configures its providers anew, after what they depend on.

use crate::harness::{Server, Stack};

/// `kubeconfig` names the cluster at `var.server`. The provider's arguments never change.
const CONFIG: &str = r#"
    variable "server" {}
    variable "app_count" { default = 0 }
    resource "local_file" "kubeconfig" {
      filename = "kubeconfig"
      content = yamlencode({
        current-context = "c"
        clusters        = [{ name = "c", cluster = { server = var.server } }]
        contexts        = [{ name = "c", context = { cluster = "c" } }]
      })
    }
    provider "kubernetes" { config_path = local_file.kubeconfig.filename }
    resource "kubernetes_config_map_v1" "app" {
      count = var.app_count
      metadata { name = "app" }
    }"#;

#[test]
fn an_apply_uses_the_kubeconfig_that_it_has_written() {
    let clusters = Server::script("kubernetes_api.py", &[]);
    let (stack, url) = (Stack::initialized(CONFIG), clusters.url());
    stack.firma(&format!("plan -var server={url}/old -var app_count=1")).succeeds();
    stack.firma(&format!("apply -auto-approve -var server={url}/old")).succeeds();
    stack.firma(&format!("apply -auto-approve -var server={url}/new -var app_count=1")).succeeds();
    assert_eq!(clusters.request("GET", "/log"), "POST new\n");
}

#[test]
fn a_test_run_uses_the_kubeconfig_that_it_has_written() {
    let clusters = Server::script("kubernetes_api.py", &[]);
    let (stack, url) = (Stack::initialized(CONFIG), clusters.url());
    let runs = format!(
        r#"run "old" {{
          variables {{ server = "{url}/old" }}
        }}
        run "new" {{
          variables {{
            server    = "{url}/new"
            app_count = 1
          }}
        }}"#
    );
    stack.write("a.tftest.hcl", runs);
    stack.firma("test").succeeds();
    assert_eq!(clusters.request("GET", "/log"), "POST new\nDELETE new\n");
}
