"""The configurations that are timed. In each, a new value of var.revision appears in exactly one object."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

PROVIDER_VERSIONS = {"aws": "6.46.0", "random": "3.9.0", "restapi": "3.0.0"}
NEW_REVISION = "second-revision"
REVISION_VARIABLE = 'variable "revision" { default = "first-revision" }\n'
LIFECYCLE = ("init", "apply", "plan", "change", "destroy")


@dataclass(frozen=True)
class Workload:
    files: dict[str, str]
    object_count: int
    phases: tuple[str, ...] = LIFECYCLE
    api: Literal["aws", "rest"] | None = None
    replacement_count: int = 0  # the other objects that the new revision replaces


def format_required_providers(*providers: str) -> str:
    """Returns a `terraform` block that pins these providers to the tests' versions."""
    requirements = "".join(
        f'    {name} = {{ source = "hashicorp/{name}", version = "{PROVIDER_VERSIONS[name]}" }}\n' for name in providers
    )
    return f"terraform {{\n  required_providers {{\n{requirements}  }}\n}}\n"


def create_flat_workload(size: int) -> Workload:
    config = f"""
resource "terraform_data" "item" {{
  count = {size}
  input = count.index == 0 ? var.revision : "item-${{count.index}}"
}}
"""
    return Workload({"main.tf": REVISION_VARIABLE + config}, size)


def create_plugin_workload(size: int) -> Workload:
    config = f"""
resource "random_id" "item" {{
  count       = {size}
  byte_length = 8
  keepers     = {{ name = count.index == 0 ? var.revision : "item-${{count.index}}" }}
}}
"""
    return Workload({"main.tf": format_required_providers("random") + REVISION_VARIABLE + config}, size)


def create_modules_workload(size: int) -> Workload:
    instance_count = max(1, size // 10)
    services = json.dumps({f"service-{index}": index for index in range(instance_count)})  # range() stops at 1024
    config = f"""
module "service" {{
  source   = "./service"
  for_each = {services}
  name     = each.key
  note     = each.value == 0 ? var.revision : "steady"
}}

output "endpoints" {{
  value = {{ for name, service in module.service : name => service.endpoints }}
}}
"""
    service = """
variable "name" { type = string }
variable "note" { type = string }

locals {
  tags  = { service = var.name, team = upper(substr(md5(var.name), 0, 4)) }
  hosts = [for i in range(5) : format("%s-%02d", var.name, i)]
}

resource "terraform_data" "server" {
  count = 5
  input = merge(local.tags, { host = local.hosts[count.index] })
}

resource "terraform_data" "record" {
  count = 5
  input = {
    target = terraform_data.server[count.index].id
    note   = count.index == 0 ? var.note : "steady"
  }
}

output "endpoints" { value = zipmap(local.hosts, terraform_data.record[*].id) }
"""
    return Workload({"main.tf": REVISION_VARIABLE + config, "service/main.tf": service}, instance_count * 10)


def format_aws_config(instance_count: int) -> str:
    """Declares `instance_count` objects of each of four types that the provider creates without polling."""
    config = f"""
provider "aws" {{}}

data "aws_iam_policy_document" "trust" {{
  statement {{
    actions = ["sts:AssumeRole"]
    principals {{
      type        = "Service"
      identifiers = ["lambda.amazonaws.com"]
    }}
  }}
}}

resource "aws_iam_role" "app" {{
  count              = {instance_count}
  name               = "app-${{count.index}}"
  assume_role_policy = data.aws_iam_policy_document.trust.json
}}

resource "aws_cloudwatch_log_group" "app" {{
  count = {instance_count}
  name  = "/app/${{count.index}}"
}}

resource "aws_sns_topic" "app" {{
  count = {instance_count}
  name  = "app-${{count.index}}"
}}

resource "aws_ssm_parameter" "app" {{
  count = {instance_count}
  name  = "/app/${{count.index}}/topic"
  type  = "String"
  value = count.index == 0 ? var.revision : aws_sns_topic.app[count.index].arn
}}

output "role" {{ value = aws_iam_role.app[0].arn }}
"""
    return format_required_providers("aws") + REVISION_VARIABLE + config


def create_aws_small_workload(_size: int) -> Workload:
    phases = ("init", "validate", "apply", "plan", "show", "output", "change", "destroy")
    return Workload({"main.tf": format_aws_config(1)}, 4, phases, api="aws")


def create_aws_wide_workload(_size: int) -> Workload:
    return Workload({"main.tf": format_aws_config(50)}, 200, api="aws")


REVISED_RESOURCE = 'resource "terraform_data" "revised" { input = var.revision }\n'


def create_workload(config: str, object_count: int, **files: str) -> Workload:
    return Workload({"main.tf": REVISION_VARIABLE + REVISED_RESOURCE + config, **files}, object_count + 1)


def create_chain_workload(size: int) -> Workload:
    """Each object reads the one before it. A state lists every ancestor, so its size is quadratic."""
    blocks = ['resource "terraform_data" "n0" {}']
    blocks += [
        f'resource "terraform_data" "n{index}" {{ input = terraform_data.n{index - 1}.id }}' for index in range(1, size)
    ]
    return create_workload("\n".join(blocks), size)


def create_all_to_all_workload(size: int) -> Workload:
    """Each of many instances reads all of many others."""
    instance_count = size // 2
    config = f"""
resource "terraform_data" "source" {{ count = {instance_count} }}
locals {{ ids = terraform_data.source[*].id }}
resource "terraform_data" "reader" {{
  count = {instance_count}
  input = [element(terraform_data.source[*].id, count.index), length(local.ids)]
}}
"""
    return create_workload(config, 2 * instance_count)


def create_paired_workload(size: int) -> Workload:
    """Each instance reads one module instance, through a `for` expression that reads them all."""
    instance_count = size // 3
    config = f"""
locals {{
  keys = toset({json.dumps([f"key-{index}" for index in range(instance_count)])})
  ids  = {{ for key in local.keys : key => module.source[key].id }}
}}
module "source" {{
  source   = "./source"
  for_each = local.keys
}}
resource "terraform_data" "by_each" {{
  for_each = {{ for key in local.keys : key => module.source[key].id }}
  input    = each.value
}}
resource "terraform_data" "by_local" {{
  for_each = local.keys
  input    = local.ids[each.key]
}}
"""
    source = 'resource "terraform_data" "r" {}\noutput "id" { value = terraform_data.r.id }\n'
    return create_workload(config, 3 * instance_count, **{"source/main.tf": source})


def create_cascading_replacement_workload(size: int) -> Workload:
    """The new revision replaces many module instances, and as many readers that each index a list of all."""
    instance_count = size // 2
    config = f"""
module "source" {{
  source   = "./source"
  count    = {instance_count}
  revision = md5(var.revision)
}}
locals {{ ids = [for source in module.source : source.id] }}
resource "terraform_data" "reader" {{
  count            = {instance_count}
  triggers_replace = element(local.ids, count.index + 1)
}}
"""
    source = """
variable "revision" {}
resource "terraform_data" "r" { triggers_replace = var.revision }
output "id" { value = terraform_data.r.id }
"""
    return replace(
        create_workload(config, 2 * instance_count, **{"source/main.tf": source}), replacement_count=2 * instance_count
    )


def create_map_variable_workload(size: int) -> Workload:
    """Each of many module instances receives a large map as a variable, and reads one entry."""
    instance_count = size // 2
    config = f"""
resource "terraform_data" "source" {{ count = {instance_count} }}
module "reader" {{
  source = "./reader"
  count  = {instance_count}
  all    = {{ for index, source in terraform_data.source : index => {{ id = source.id }} }}
  key    = count.index
}}
"""
    reader = """
variable "all" { type = map(object({ id = string, note = optional(string) })) }
variable "key" { type = string }
resource "terraform_data" "r" { input = var.all[var.key].id }
"""
    return create_workload(config, 2 * instance_count, **{"reader/main.tf": reader})


def create_nested_modules_workload(size: int) -> Workload:
    """Modules nested twenty levels deep, with a variable and an output passed through every level."""
    depth, instance_count = 20, max(1, size // 20)
    files = {}
    for level in range(depth):
        child_call = (
            f'module "m" {{\n  source = "../l{level + 1}"\n  name = var.name\n}}\n' if level + 1 < depth else ""
        )
        files[f"l{level}/main.tf"] = (
            f'variable "name" {{}}\nresource "terraform_data" "r" {{ input = var.name }}\n{child_call}'
            f'output "id" {{ value = {"module.m.id" if child_call else "terraform_data.r.id"} }}\n'
        )
    config = f'module "m" {{\n  source = "./l0"\n  count = {instance_count}\n  name = count.index\n}}\n'
    return create_workload(config + 'output "ids" { value = module.m[*].id }\n', depth * instance_count, **files)


def create_large_map_workload(size: int) -> Workload:
    """One large map, from which each instance reads one entry, and which one object stores entirely."""
    entries = json.dumps({f"key-{index}": {"port": index, "tags": [f"tag-{index}"]} for index in range(size)})
    config = f"""
locals {{ entries = {entries} }}
resource "terraform_data" "whole" {{ input = local.entries }}
resource "terraform_data" "entry" {{
  for_each = local.entries
  input    = lookup(local.entries, each.key).port
}}
"""
    return create_workload(config, size + 1)


def create_search_workload(size: int) -> Workload:
    """Each instance searches for its key in two large lists."""
    config = f"""
locals {{
  names = {json.dumps([f"name-{index}" for index in range(size)])}
  even  = [for index, name in local.names : name if index % 2 == 0]
}}
resource "terraform_data" "item" {{
  for_each = toset(local.names)
  input    = [index(local.names, each.key), contains(local.even, each.key)]
}}
"""
    return create_workload(config, size)


def create_nested_blocks_workload(size: int) -> Workload:
    """One resource with a large set of nested blocks."""
    config = f"""
provider "aws" {{}}

resource "aws_ecs_task_definition" "all" {{
  family                = "all"
  container_definitions = jsonencode([{{ name = "app", image = "app", memory = 64, essential = true }}])
  dynamic "volume" {{
    for_each = {json.dumps(list(range(size)))}
    content {{
      name      = "volume-${{volume.value}}"
      host_path = "/data/${{volume.value}}"
    }}
  }}
}}
"""
    return replace(create_workload(format_required_providers("aws") + config, 1), api="aws")


def create_latency_workload(size: int) -> Workload:
    """An API with 100 ms latency: many independent objects, and a chain of ten whose addresses sort last."""
    count = max(1, size // 10)
    config = f"""
# The environment variable REST_API_URI sets uri.
provider "restapi" {{
  write_returns_object = true
}}
resource "restapi_object" "item" {{
  count = {count}
  path  = "/objects"
  data  = jsonencode({{ id = "item-${{count.index}}" }})
}}
"""
    for index in range(10):
        dependency = f"restapi_object.z{index - 1}" if index else ""
        config += f"""
resource "restapi_object" "z{index}" {{
  path       = "/objects"
  data       = jsonencode({{ id = "link-{index}" }})
  depends_on = [{dependency}]
}}
"""
    return replace(create_workload(format_required_providers("restapi") + config, count + 10), api="rest")


WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "flat": create_flat_workload,
    "plugin": create_plugin_workload,
    "modules": create_modules_workload,
    "aws-small": create_aws_small_workload,
    "aws-wide": create_aws_wide_workload,
    "chain": create_chain_workload,
    "fan": create_all_to_all_workload,
    "paired": create_paired_workload,
    "ripple": create_cascading_replacement_workload,
    "handed": create_map_variable_workload,
    "deep": create_nested_modules_workload,
    "map": create_large_map_workload,
    "search": create_search_workload,
    "blocks": create_nested_blocks_workload,
    "latency": create_latency_workload,
}
