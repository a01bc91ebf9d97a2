//! Calls, their sources, and the snapshot for saved plans.

use firma_config::{
    Config, FoundModule, Inputs, LoadOptions, Loader, ModuleFinder, ModuleRequest, Sources,
};
use firma_model::{ProviderSource, TERRAFORM_HOST, Version};
use firma_syntax::Diagnostic;

use crate::{load, load_with, messages, refused, split, warned};

fn dir(config: &Config, path: &str) -> String {
    config.descendant(&path.parse().unwrap()).unwrap().module.dir.display().to_string()
}

const CHOSEN_BY_VARIABLE: &str = r#"variable "flavour" {}
    module "outer" {
      source  = "./outer/"
      flavour = lower(var.flavour)
    }
    -- outer/main.tf --
    variable "flavour" {}
    locals { folder = "../${var.flavour}" }
    module "inner" { source = local.folder }
    -- fancy/main.tf --
    resource "x_y" "r" {}"#;

#[test]
fn a_source_may_come_from_variables_through_calls_and_locals() {
    let mut inputs = Inputs::default();
    inputs.answer("flavour", "FANCY");
    let (config, said) = load_with(CHOSEN_BY_VARIABLE, &inputs);
    assert!(said.is_empty(), "{said}");
    assert_eq!([dir(&config, ""), dir(&config, "module.outer.module.inner")], [".", "fancy"]);
    refused(CHOSEN_BY_VARIABLE, "The source of module.outer.module.inner needs it");
}

#[test]
fn a_source_cannot_rest_on_the_state_or_on_a_secret() {
    let from = |declarations: &str| format!("{declarations}\nmodule \"m\" {{ source = local.s }}");
    refused(&from("locals { s = x_y.r.id }"), "x_y.r.id cannot be read here");
    refused(&from("locals { s = sensitive(\"./m\") }"), "cannot be sensitive");
    refused(&from("locals {\ns = local.t\nt = local.s\n}"), "depends on itself");
    refused(&from("variable \"v\" { const = false }\nlocals { s = var.v }"), "const = false");
}

#[test]
fn a_long_chain_of_locals_does_not_overflow_the_stack() {
    let chain: String = (0..3000).map(|n| format!("l{n} = local.l{}\n", n + 1)).collect();
    load(&format!(
        "locals {{\n{chain}l3000 = \"./m\"\n}}\nmodule \"m\" {{ source = local.l0 }}\n-- m/a.tf --"
    ));
}

#[test]
fn a_const_variable_takes_nothing_from_the_state() {
    let given = |value: &str| {
        format!(
            "variable \"unset\" {{}}\nresource \"x_y\" \"r\" {{}}\nmodule \"m\" {{\nsource = \"./m\"\nv = {value}\n}}\n\
             -- m/main.tf --\nvariable \"v\" {{ const = true }}"
        )
    };
    load(&given("var.unset"));
    refused(&given("x_y.r.id"), "not known early enough");
}

#[test]
fn modules_that_call_each_other_are_refused() {
    refused(
        "module \"a\" { source = \"./a\" }\n-- a/main.tf --\nmodule \"b\" { source = \"../\" }",
        "cycle",
    );
    let twice = "locals { here = \"./\" }\nmodule \"a\" { source = local.here }\nmodule \"b\" { source = local.here }";
    refused(twice, "Too many module calls");
}

#[test]
fn a_mistake_in_a_folder_is_reported_once_however_often_it_is_called() {
    let calls =
        "module \"a\" { source = \"./m\" }\nmodule \"b\" { source = \"./m\" }\n-- m/main.tf --\n";
    for mistake in ["stray = 1", "locals { l = var.absent }"] {
        assert_eq!(messages(&format!("{calls}{mistake}")).1.matches("m/main.tf:1").count(), 1);
    }
}

#[test]
fn a_call_must_fit_the_variables_of_its_module() {
    let call = |arguments: &str| {
        format!(
            "module \"m\" {{\nsource = \"./m\"\n{arguments}\n}}\n-- m/main.tf --\nvariable \"need\" {{}}\n\
             variable \"old\" {{\ndefault = 1\ndeprecated = \"Use need.\"\n}}"
        )
    };
    refused(&call(""), "Set \"need\"");
    refused(&call("need = 1\nneeed = 2"), "Did you mean \"need\"?");
    refused(&call("need = 1\nversion = \"1.0\""), "Only a module from a registry");
    warned(&call("need = 1\nold = 2"), "Use need.");
}

#[test]
fn reading_a_deprecated_output_warns_behind_any_key() {
    for read in ["module.m[0].old", "module.m[*].old", "module.m[local.zero].old"] {
        let story = format!(
            "locals {{\nzero = 0\nread = {read}\n}}\nmodule \"m\" {{\nsource = \"./m\"\ncount = 1\n}}\n\
             -- m/main.tf --\noutput \"old\" {{\nvalue = 1\ndeprecated = \"Use new.\"\n}}"
        );
        warned(&story, "Use new.");
    }
}

struct Registry;

impl ModuleFinder for Registry {
    fn find(&self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
        let version = Version::new(1, 4, 0);
        assert!(request.local_dir.is_none() && request.versions.allows(&version));
        Ok(FoundModule { dir: ".terraform/modules/net".into(), version: Some(version) })
    }
}

#[test]
fn a_snapshot_loads_again_without_variables_installed_modules_or_a_lock_file() {
    let story = r#"variable "pin" {}
        module "net" {
          source  = "acme/net/aws"
          version = var.pin
        }
        -- .terraform/modules/net/main.tf --
        resource "aws_vpc" "main" {}"#;
    let mut inputs = Inputs::default();
    inputs.answer("pin", "~> 1.2");
    let provider_host = &|short: ProviderSource| short.with_host(TERRAFORM_HOST);
    let options = LoadOptions { modules: &Registry, provider_host, ..LoadOptions::new(&inputs) };
    let (config, said) = Loader::in_memory(split(story)).load(&options);
    assert!(said.is_empty(), "{said}");

    let stored = serde_json::to_string(config.sources()).unwrap();
    let again = Config::from_sources(&serde_json::from_str::<Sources>(&stored).unwrap()).unwrap();
    let call = &again.module.calls["net"];
    assert_eq!(
        (call.version.as_deref(), &call.installed),
        (Some("~> 1.2"), &Some(Version::new(1, 4, 0)))
    );
    let vpc = again.resource(&"module.net.aws_vpc.main".parse().unwrap()).unwrap();
    assert_eq!(&*vpc.provider.config.source.host, TERRAFORM_HOST);
    assert_eq!(vpc.span.to_string(), ".terraform/modules/net/main.tf:1");
    assert_eq!(again.sources(), config.sources());
}

#[test]
fn the_call_decides_whether_a_name_is_a_key_or_an_output() {
    for (repetition, subject) in [("", "module.m.a"), ("for_each = {}", "module.m.b")] {
        let call = format!("module \"m\" {{\nsource = \"./m\"\n{repetition}\n}}");
        let child = "-- m/a.tf --\noutput \"b\" { value = 1 }";
        let module = load(&format!("locals {{ l = module.m[\"a\"].b }}\n{call}\n{child}")).module;
        let reference = firma_config::references(&module.locals["l"].expr).remove(0);
        assert_eq!(reference.within(&module).subject.to_string(), subject);
    }
}

#[test]
fn a_module_may_wrap_an_earlier_release_of_itself() {
    /// Has each exact version in a folder of that name.
    struct Releases;
    impl ModuleFinder for Releases {
        fn find(&self, request: &ModuleRequest<'_>) -> Result<FoundModule, Diagnostic> {
            let version = request.versions.to_string();
            Ok(FoundModule { version: version.parse().ok(), dir: version.into() })
        }
    }
    let call =
        |version| format!("module \"m\" {{\nsource = \"a/b/c\"\nversion = \"{version}\"\n}}\n");
    let story = format!("{}-- 2.0.0/a.tf --\n{}-- 1.4.0/a.tf --\n", call("2.0"), call("1.4"));
    let inputs = Inputs::default();
    let options = LoadOptions { modules: &Releases, ..LoadOptions::new(&inputs) };
    let (config, said) = Loader::in_memory(split(&story)).load(&options);
    assert!(said.is_empty(), "{said}");
    assert_eq!(dir(&config, "module.m.module.m"), "1.4.0");
}
