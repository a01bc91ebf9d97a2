//! Journal version 1.

use firma_state::UnfinishedCreate;

use super::*;
use crate::harness::Stack;

/// The bridge and the entries lead from a state with two other objects and no record to the full
/// state, and then to a copy of its server at an address whose create is still unfinished.
#[test]
fn replaying_the_journal_gives_every_value() {
    let stack = Stack::new("");
    stack.write("terraform.tfstate", read_fixture("backend", "journal-1-full.base"));
    stack.write(".terraform.tfstate.journal", read_fixture("backend", "journal-1-full.journal"));
    let actual = decode_state(stack.firma("state pull").succeeds().stdout.as_bytes());

    let mut expected = read_full_state();
    let server = expected.instance(&SERVER.parse().unwrap()).unwrap().clone();
    let address = SERVER.replace("[1]", "[2]");
    expected.set_instance(address.parse().unwrap(), ALIASED_PROVIDER.parse().unwrap(), server);
    let unfinished = &mut expected.record.unfinished_creates;
    unfinished.insert(address.parse().unwrap(), UnfinishedCreate::default());

    assert_eq!(actual.lineage, expected.lineage);
    assert_eq!(actual.resources, expected.resources);
    assert_eq!(actual.record, expected.record);
    assert!(actual.has_same_content(&expected));
}
