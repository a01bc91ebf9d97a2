//! PgBouncer between firma and the server.

use tempfile::TempDir;

use super::proxy::Proxy;
use super::{wait_until_unlocked, while_suspended};
use crate::backends::remote::Remote;
use crate::backends::{Waiting, lock_id, objects};
use crate::harness::Server;

struct Pooler {
    server: Server,
    _directory: TempDir,
}

impl Pooler {
    /// Starts a pooler, and makes the arguments of `remote` name it.
    fn insert(remote: &mut Remote, settings: &[&str]) -> Self {
        let (directory, url) = (TempDir::new().unwrap(), remote.server.url());
        let server_port = url.rsplit(':').next().unwrap();
        let arguments = [&[directory.path().to_str().unwrap(), server_port], settings].concat();
        let server = Server::script("pgbouncer.sh", &arguments);
        let pooler = Self { server, _directory: directory };
        remote.arguments = remote.arguments.replace(url.trim_prefix("http://"), &pooler.address());
        pooler
    }

    fn address(&self) -> String {
        self.server.url().replace("http://", "")
    }
}

#[test]
fn a_pooler_that_shares_sessions_is_rejected_before_any_change() {
    let mut remote = Remote::pg();
    let direct = remote.initialized(&objects("a"));
    direct.apply();
    let direct_arguments = remote.arguments.clone();
    for settings in [
        &["pool_mode = transaction"][..],
        &["pool_mode = transaction", "default_pool_size = 1"],
        &["pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 5"],
        &["pool_mode = statement"],
    ] {
        remote.arguments.clone_from(&direct_arguments);
        let _pooler = Pooler::insert(&mut remote, settings);
        let stack = remote.initialized(&objects("b"));
        stack
            .firma("apply -auto-approve")
            .fails()
            .says("pooler in transaction or statement mode")
            .never_says("Destroying");
        // A reader takes no lock, and the rejected apply has left none in the pool.
        assert_eq!(stack.addresses(), ["terraform_data.a"], "{settings:?}");
        direct.firma("plan -detailed-exitcode").succeeds();
    }
}

#[test]
fn a_pooler_in_session_mode_is_accepted_and_keeps_others_out() {
    let mut remote = Remote::pg();
    let _pooler = Pooler::insert(&mut remote, &["pool_mode = session"]);
    let stack = remote.initialized(&objects("a"));
    let apply = Waiting::at_prompt(stack.start("apply"));
    stack.firma("plan").fails().says("Another process is working on");
    apply.approve().succeeds();
    stack.firma("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_pool_of_one_session_is_accepted() {
    let mut remote = Remote::pg();
    let _pooler = Pooler::insert(&mut remote, &["pool_mode = session", "default_pool_size = 1"]);
    remote.initialized(&objects("a")).apply().says("1 added");
}

#[test]
fn a_session_that_the_pooler_gave_to_another_client_is_not_terminated() {
    let mut remote = Remote::pg();
    let observer = remote.initialized("");
    // PgBouncer reuses the session that was released last, so the second apply inherits the first's.
    let pooler = Pooler::insert(&mut remote, &["pool_mode = session"]);
    let second_stack = remote.initialized(&objects("b"));
    let proxy = Proxy::insert(&mut remote, &pooler.address());
    let first_stack = remote.initialized(&objects("a"));
    let get_holder_pid = || lock_id(&observer.firma("plan").fails());

    let first = Waiting::at_prompt(first_stack.start("apply"));
    let pid = get_holder_pid();
    let second = while_suspended(&first, || {
        proxy.close_connections();
        wait_until_unlocked(&remote);
        Waiting::at_prompt(second_stack.start("apply"))
    });
    assert_eq!(get_holder_pid(), pid);
    first.approve().fails().says("another now holds the lock").says("Nothing was changed");
    assert_eq!(get_holder_pid(), pid);
    second.approve().succeeds();
    assert_eq!(observer.addresses(), ["terraform_data.b"]);
}
