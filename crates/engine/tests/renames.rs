//! Objects that a plan destroys at one address, and creates or imports at another.

use crate::harness::{Failure, Run, World};

const LOG: &str = r#"resource "thing" "old" { name = "audit"; size = "1" }"#;

const SERVICES: &str = r#"
locals { names = ["cart", "legacy", "orders", "search"] }
resource "thing" "a" { count = length(local.names); name = local.names[count.index] }
"#;

const NETWORK: &str = r#"
resource "thing" "old_vpc" { image = "10.0.0.0/16" }
resource "thing" "old_subnet" { parent = thing.old_vpc.id }
resource "thing" "old_group" { name = "web"; parent = thing.old_subnet.id }
"#;

const TENANT_VOLUMES: &str =
    r#"resource "thing" "a" { for_each = toset(["acme"]); image = "disk" }"#;

/// Pastes the blocks that the refusals print into the root module.
fn paste_blocks(world: &mut World, run: &Run) {
    let remediations = run.plan().guard.refusals.iter().flat_map(|refusal| &refusal.remediations);
    let blocks = remediations.filter(|remediation| remediation.instructions.contains('\n'));
    let blocks: Vec<_> = blocks.map(|remediation| &*remediation.instructions).collect();
    world.write("pasted.tf", &blocks.join("\n"));
}

#[test]
fn a_renamed_block_needs_consent_and_its_printed_block_keeps_the_object() {
    for mut world in World::applied(LOG) {
        let id = world.id("old");
        let run = world.edit("old", "new").edit(r#""1""#, r#""2""#).apply("");
        run.is_refused("renamed:old").says("its data is lost");
        assert!(run.plan().guard.refusals[0].remediations[0].instructions.starts_with("moved {"));
        world.apply(&run.way("To apply the rest")).does("");
        paste_blocks(&mut world, &run);
        world.apply("").does("~new");
        assert_eq!(world.id("new"), id);
    }
}

#[test]
fn with_consent_the_destroy_goes_first() {
    for mut world in World::applied(LOG) {
        world.edit("old", "new").apply("-allow=renamed:thing.old").does("-old +new");
        world.edit("new", "old").apply("-guard=warn").does("-new +old").says("needs consent");
    }
}

#[test]
fn a_failed_destroy_blocks_the_create_of_the_same_name() {
    for mut world in World::applied(LOG) {
        world.cloud().fail("-old", Failure::Refused);
        world.edit("old", "new").apply("-allow=renamed").fails_after("-old");
    }
}

#[test]
fn the_same_name_needs_consent_whatever_else_changes() {
    for mut world in World::applied(LOG) {
        world.edit("old", "new").edit("size", "image").apply("").is_refused("renamed:old");
    }
}

#[test]
fn the_same_name_in_another_location_or_provider_is_another_object() {
    let hcl = r#"
        provider "thing" { alias = "west"; region = "west" }
        resource "thing" "old" { name = "audit"; zone = "north" }
    "#;
    for mut world in World::applied(hcl) {
        world.edit("old", "new").edit("north", "south").apply("").does_all("-old +new");
        let moved = r#""old" { provider = thing.west;"#;
        world.edit(r#""new" {"#, moved).apply("").does_all("-new +old");
    }
}

#[test]
fn nameless_objects_match_on_forcing_arguments_despite_an_update() {
    for mut world in World::applied(r#"resource "thing" "old" { image = "a"; size = "1" }"#) {
        world.edit("old", "new").edit(r#""1""#, r#""2""#).apply("").is_refused("renamed:old");
        world.apply("-auto-move").does("~new");
        world.edit("new", "old").edit(r#""a""#, r#""b""#).apply("").does_all("-new +old");
    }
}

#[test]
fn an_ignored_argument_does_not_hide_a_rename() {
    let hcl = r#"resource "thing" "old" {
        image = "a"; parent = "p"; lifecycle { ignore_changes = [image] } }"#;
    for mut world in World::applied(hcl) {
        world.edit("old", "new").edit(r#""a""#, r#""b""#).apply("").is_refused("renamed:old");
    }
}

#[test]
fn objects_without_a_forcing_argument_need_no_consent() {
    for mut world in World::applied(r#"resource "thing" "old" { size = "1" }"#) {
        let run = world.edit("old", "new").apply("");
        assert_eq!(run.does_all("-old +new").plan().guard.suggested_moves.object_count, 1);
    }
}

#[test]
fn a_match_that_is_not_one_to_one_needs_no_consent() {
    let hcl = r#"resource "thing" "a" { image = "x" }; resource "thing" "b" { image = "x" }"#;
    for mut world in World::applied(hcl) {
        world.write("main.tf", r#"resource "thing" "c" { image = "x" }"#);
        world.apply("").does_all("-a -b +c");
    }
}

#[test]
fn children_of_renamed_parents_are_followed() {
    for mut world in World::applied(NETWORK) {
        let run = world.edit("old_", "new_").apply("");
        run.is_refused("renamed:old_group renamed:old_subnet renamed:old_vpc");
        assert!(world.plan("-allow=renamed:thing.old_vpc").plan().guard.refusals.is_empty());
        paste_blocks(&mut world, &run);
        world.apply("").does("");
    }
}

#[test]
fn children_of_a_different_parent_are_different_objects() {
    for mut world in World::applied(NETWORK) {
        let run = world.edit("old_", "new_").edit("10.0.", "10.1.").apply("");
        run.does_all("-old_group -old_subnet -old_vpc +new_group +new_subnet +new_vpc");
    }
}

#[test]
fn a_child_of_a_parent_without_forcing_arguments_needs_consent() {
    for mut world in World::applied(&NETWORK.replace("image", "size")) {
        world
            .edit("old_", "new_")
            .apply("")
            .is_refused("renamed:old_group renamed:old_subnet renamed:old_vpc");
    }
}

#[test]
fn a_parent_without_forcing_arguments_needs_consent_if_its_reader_would_be_lost() {
    let hcl = r#"
        resource "random_pet" "old" {}
        resource "thing" "logs" { name = "app-${random_pet.old.id}" }
    "#;
    for mut world in World::applied(hcl) {
        let run = world.edit("old", "new").apply("");
        run.is_refused("renamed:random_pet.old");
        world.apply("-exclude=thing.logs").is_refused("renamed:random_pet.old");
        paste_blocks(&mut world, &run);
        world.apply("").does("");
    }
}

#[test]
fn an_ignored_or_held_difference_in_the_only_forcing_argument_hides_no_rename() {
    for ignored in ["[image]", "all"] {
        let lifecycle = format!("lifecycle {{ ignore_changes = {ignored} }}");
        for mut world in World::applied(&LOG.replace("name", &format!("{lifecycle}; image"))) {
            world.edit("audit", "other").edit("old", "new").apply("").is_refused("renamed:old");
        }
    }
    for mut world in World::applied_to(|cloud| cloud.lowercases("name"), &LOG.replace("audit", "A"))
    {
        world.edit("old", "new").apply("").is_refused("renamed:old");
        world.apply("-auto-move").does("");
    }
}

#[test]
fn a_name_from_a_deferred_data_source_hides_no_rename() {
    let root = r#"
        resource "thing" "base" { size = "1" }
        module "first" { source = "./m"; depends_on = [thing.base] }
    "#;
    let module =
        r#"data "thing" "d" { name = "x" }; resource "thing" "a" { name = data.thing.d.ip }"#;
    for mut world in World::each(root) {
        world.write("m/main.tf", module).apply("").succeeds();
        let run = world.edit("first", "second").edit(r#""1""#, r#""2""#).apply("");
        run.is_refused("renamed:module.first.a");
    }
}

#[test]
fn an_alias_with_equal_arguments_is_the_same_provider_configuration() {
    for mut world in World::applied(&format!(r#"provider "thing" {{ alias = "b" }}; {LOG}"#)) {
        world.edit(r#""old" {"#, r#""new" { provider = thing.b;"#);
        world.apply("").is_refused("renamed:old");
    }
}

#[test]
fn equal_objects_that_are_all_renamed_need_consent_and_are_not_moved_by_a_guess() {
    let hcl = r#"resource "thing" "a" { count = 2; image = "x" }"#;
    for mut world in World::applied(hcl) {
        world.edit("count = 2", r#"for_each = toset(["web", "admin"])"#);
        let run = world.apply("-auto-move");
        run.is_refused("renamed:a[0] renamed:a[1]").says("cannot tell").never_says("moved {");
    }
}

const USERS: &str = r#"
locals { users = ["web", "admin", "guest"] }
resource "random_password" "a" { count = length(local.users); image = "16" }
resource "thing" "user" {
  count = length(local.users); name = local.users[count.index]; link = random_password.a[count.index].id }
"#;

#[test]
fn equal_objects_follow_the_named_ones_that_share_their_index() {
    for mut world in World::applied(USERS) {
        let id = world.id("random_password.a[2]");
        world.edit(r#""admin", "#, "").apply("-auto-move").does("-user[2] -random_password.a[2]");
        assert_eq!(world.id("random_password.a[1]"), id);

        world
            .edit("count = length", "for_each = toset")
            .edit("local.users[count.index]", "each.key");
        let run = world.edit("count.index", "each.key").apply("");
        paste_blocks(&mut world, run.fails_after(""));
        world.apply("").does("");
        assert_eq!(world.id(r#"random_password.a["guest"]"#), id);
    }
}

#[test]
fn auto_move_states_its_risk_if_it_would_change_a_key_too() {
    for mut world in World::applied(&format!("{LOG}\n{TENANT_VOLUMES}")) {
        let run = world.edit("old", "new").edit("acme", "globex").apply("");
        run.is_refused("renamed:old").says(r#"["globex"] also gets the data of thing.a["acme"]"#);
    }
}

#[test]
fn keep_and_protected_point_to_the_move() {
    let hcl = LOG.replace("size", "lifecycle { prevent_destroy = true }; size");
    for mut world in World::applied(&hcl.replace("thing", "null_resource")) {
        world.edit("old", "new");
        world.apply("-keep=null_resource.old").fails_after("").says("add a moved block");
        let run = world.apply("");
        let first = &run.is_refused("protected:null_resource.old").plan().guard.refusals[0];
        world.write("moved.tf", &first.remediations[0].instructions).apply("").does("");
    }
}

#[test]
fn a_renamed_module_takes_one_block() {
    for mut world in World::each(r#"module "first" { source = "./network" }"#) {
        world.write("network/main.tf", NETWORK).apply("").succeeds();
        let run = world.edit("first", "second").apply("");
        assert_eq!(run.fails_after("").plan().guard.suggested_moves.moves.len(), 1);
        paste_blocks(&mut world, &run);
        world.apply("").does("");
    }
}

#[test]
fn a_shifted_index_needs_consent_and_auto_move_destroys_only_what_was_removed() {
    for mut world in World::applied(SERVICES) {
        let ids = [world.id("a[2]"), world.id("a[3]")];
        let run = world.edit(r#""legacy", "#, "").apply("");
        run.is_refused("renamed:a[2] renamed:a[3]");
        assert_eq!(run.plan().guard.refusals[0].remediations[0].instructions, "-auto-move");
        world.apply("-auto-move").does("-a[3]");
        assert_eq!([world.id("a[1]"), world.id("a[2]")], ids);
        world.apply("").is_idle();
    }
}

#[test]
fn auto_move_handles_an_insertion_a_swap_and_an_exchange() {
    for mut world in World::applied(SERVICES) {
        world.edit(r#""cart", "#, r#""cart", "mail", "#).apply("-auto-move").does("+a[1]");
        world.edit(r#""cart", "mail""#, r#""mail", "cart""#).apply("-auto-move").does("");
        world.edit(r#""legacy", "#, "").edit(r#""search""#, r#""search", "users""#);
        world.apply("-auto-move").does_all("-a[5] +a[4]");
        assert_eq!(world.cloud().objects.len(), 5);
    }
}

#[test]
fn with_consent_a_shifted_name_is_destroyed_before_it_is_created() {
    for mut world in World::applied(SERVICES) {
        world.cloud().names_are_keys = true;
        world.edit(r#""legacy", "#, "").apply("-allow=renamed").succeeds();
        world.apply("").is_idle();
    }
}

#[test]
fn a_shift_by_updates_in_place_needs_consent() {
    let hcl = SERVICES.replace("name = local", r#"image = "linux"; size = local"#);
    for mut world in World::applied(&hcl) {
        let id = world.id("a[3]");
        world.edit(r#""legacy", "#, "").apply("").is_refused("renamed:a[3]");
        world.apply("-auto-move").does("-a[3]");
        assert_eq!(world.id("a[2]"), id);
    }
}

#[test]
fn a_lower_count_beside_a_replacement_is_no_shift() {
    for mut world in World::applied(r#"resource "thing" "a" { count = 3; image = "x" }"#) {
        world.edit("3", "2").apply("-replace=thing.a[0]").does_all("-a[0] +a[0] -a[2]");
        world.edit("2", "1").edit(r#""x""#, r#""y""#).apply("").does_all("-a[0] +a[0] -a[1]");
    }
}

#[test]
fn auto_move_takes_a_shifted_module_instance_whole() {
    let root = r#"
        locals { names = ["cart", "legacy", "orders"] }
        module "m" { source = "./m"; count = length(local.names); name = local.names[count.index] }
    "#;
    let module = r#"
        variable "name" {}
        resource "thing" "db" { name = var.name; link = thing.key.id }
        resource "thing" "key" { image = "aes" }
    "#;
    for mut world in World::each(root) {
        world.write("m/main.tf", module).apply("").succeeds();
        let id = world.id("module.m[2].thing.key");
        world
            .edit(r#""legacy", "#, "")
            .apply("-auto-move")
            .does("-module.m[2].db -module.m[2].key");
        assert_eq!(world.id("module.m[1].thing.key"), id);
    }
}

#[test]
fn auto_move_avoids_prevent_destroy_on_shifted_objects() {
    let hcl = SERVICES.replace("count =", "lifecycle { prevent_destroy = true }; count =");
    for mut world in World::applied(&hcl) {
        world.edit(r#""cart", "#, r#""cart", "mail", "#).apply("").says("cannot be destroyed");
        world.apply("-auto-move").does("+a[1]");
    }
}

#[test]
fn a_changed_key_needs_consent_only_for_objects_with_a_name() {
    for mut world in World::applied(TENANT_VOLUMES) {
        world.edit("acme", "globex").apply("").does_all(r#"-a["acme"] +a["globex"]"#);
        world.edit("image", "name").apply("").succeeds();
        world.edit("globex", "initech").apply("").is_refused(r#"renamed:a["globex"]"#);
    }
}

#[test]
fn the_standing_setting_never_gives_a_new_tenant_an_old_volume() {
    for mut world in World::applied(TENANT_VOLUMES) {
        world.write("firma.hcl", "auto_move = true");
        world.edit("acme", "globex").apply("").does_all(r#"-a["acme"] +a["globex"]"#);
        world.edit(r#""a""#, r#""b""#).apply("").is_refused(r#"renamed:a["globex"]"#);
    }
}

#[test]
fn the_standing_setting_moves_named_objects_and_their_children() {
    for mut world in World::applied(&NETWORK.replace("image", "name")) {
        world.write("firma.hcl", "auto_move = true").edit("old_", "new_").apply("").does("");
        assert!(world.id("new_subnet").is_some());
    }
}

#[test]
fn a_type_that_stores_no_data_is_destroyed_first_without_consent() {
    let hcl = r#"resource "aws_security_group_rule" "a" { for_each = toset(["z"]); image = "22" }"#;
    for mut world in World::applied(hcl) {
        let calls = r#"-aws_security_group_rule.a["z"] +aws_security_group_rule.a["b"]"#;
        world.edit(r#""z""#, r#""b""#).apply("").does(calls);
        let calls = r#"-aws_security_group_rule.a["b"] +aws_security_group_rule.A["b"]"#;
        world.edit(r#""a""#, r#""A""#).apply("").does(calls);
    }
}

#[test]
fn random_values_need_consent_and_other_exempt_types_do_not() {
    let hcl = r#"
        resource "random_password" "old" { image = "16" }
        resource "local_file" "old" { name = "file" }
    "#;
    for mut world in World::applied(hcl) {
        world.edit("old", "new").apply("").is_refused("renamed:random_password.old");
    }
}

#[test]
fn an_object_that_is_imported_and_destroyed_needs_consent_even_if_it_stores_no_data() {
    for mut world in World::applied(r#"resource "aws_route" "old" { size = "1" }"#) {
        let id = world.id("aws_route.old").unwrap();
        let import = format!(r#"import {{ to = aws_route.new; id = "{id}" }}"#);
        let run = world.edit("old", "new").write("import.tf", &import).apply("");
        run.is_refused("renamed:aws_route.old").says("destroy = false");
        assert!(world.plan("-auto-move").succeeds().plan().guard.refusals.is_empty());
        paste_blocks(&mut world, &run);
        world.apply("").does("");
        assert_eq!((world.id("aws_route.old"), world.id("aws_route.new")), (None, Some(id)));
    }
}

#[test]
fn an_object_that_an_earlier_import_tracks_twice_needs_consent() {
    for type_name in ["thing", "aws_route"] {
        for mut world in World::applied(&LOG.replace("thing", type_name)) {
            let [old, new] = ["old", "new"].map(|name| format!("{type_name}.{name}"));
            let id = world.id(&old).unwrap();
            let run = world.edit("old", "new").import(&new, &id).apply("");
            run.fails_after("").says(&format!("{old} needs consent (renamed)"));
            paste_blocks(&mut world, &run);
            world.apply("").does("");
            assert!(world.real(&new).is_some());
        }
    }
}

#[test]
fn consent_for_a_rename_may_name_the_new_address_and_covers_no_other_object() {
    for mut world in World::applied(SERVICES) {
        world.edit(r#""a""#, r#""b""#).edit(r#", "orders", "search""#, "");
        world.apply("-allow=renamed:thing.b[0]").is_refused("renamed:a[1]");
    }
}

#[test]
fn a_changed_type_is_imported_where_the_provider_cannot_move_it() {
    for pastes_blocks in [true, false] {
        for mut world in World::applied(r#"resource "k8s_secret" "a" { name = "token" }"#) {
            let id = world.id("k8s_secret.a");
            let run = world.edit("k8s_secret", "k8s_secret_v1").apply("");
            run.is_refused("renamed:k8s_secret.a");
            if pastes_blocks {
                paste_blocks(&mut world, &run);
            }
            world.apply(if pastes_blocks { "" } else { "-auto-move" }).does("");
            assert_eq!((world.id("k8s_secret.a"), world.id("k8s_secret_v1.a")), (None, id));
        }
    }
}

#[test]
fn a_moved_block_moves_what_it_can_and_the_rest_needs_consent() {
    let hcl = r#"
        resource "thing" "old" { count = 2; size = "old" }
        resource "thing" "new" { count = 1; size = "new" }
    "#;
    let edited = r#"
        resource "thing" "new" { count = 2; size = "new" }
        moved { from = thing.old; to = thing.new }
    "#;
    for mut world in World::applied(hcl) {
        world.write("main.tf", edited).apply("").is_refused("renamed:old[0]").says("state rm");
        world.apply("-allow=renamed").does_all("-old[0] ~new[1]");
    }
}

#[test]
fn an_upsert_that_went_first_is_not_destroyed() {
    let hcl = LOG.replace("size", "lifecycle { create_before_destroy = true }; size");
    for mut world in World::applied_to(|cloud| cloud.creates_are_upserts = true, &hcl) {
        world.apply("-replace=thing.old").does("+old").says("was not destroyed");
        world.edit("old", "new").apply("-allow=renamed").does("+new").says("was not destroyed");
        world.apply("").is_idle();
        assert_eq!(world.state.instances().count(), 1);
    }
}

#[test]
fn a_create_first_with_another_id_destroys_the_old_object() {
    let hcl = LOG.replace("size", "lifecycle { create_before_destroy = true }; size");
    for mut world in World::applied(&hcl) {
        world.apply("-replace=thing.old").does("+old -old");
    }
}
