//! Starts, deaths and the schema cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firma_model::*;
use firma_plugin::{Attached, Options, Plugins};
use firma_value::Value;
use rustix::process::{Signal, getpgid, kill_process, test_kill_process};

use crate::bench::*;

#[test]
fn an_equal_configuration_gets_a_new_process_and_all_end_with_the_run() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    plugins.start_early(&bench.source);
    plugins.get_any_provider(&bench.source).unwrap();
    let first = bench.configure(&plugins, InstanceKey::None, &[]);
    assert_eq!(bench.starts().len(), 1);
    let second = bench.configure(&plugins, InstanceKey::None, &[]);
    assert!(!Arc::ptr_eq(&first, &second));
    let starts = bench.starts();
    assert_eq!(starts.len(), 2);

    for (pid, socket_dir) in &starts {
        assert_eq!(getpgid(Some(*pid)).unwrap(), *pid);
        assert_eq!(socket_dir.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    drop(plugins);
    assert!(
        starts
            .iter()
            .all(|(pid, socket_dir)| test_kill_process(*pid).is_err() && !socket_dir.exists())
    );
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_spare_serves_the_next_configuration_and_the_previous_process_exits() {
    let bench = Bench::random();
    let plugins = bench.plugins();
    plugins.get_any_provider(&bench.source).unwrap();
    plugins.set_keeps_spare(true);
    drop(bench.configure(&plugins, InstanceKey::None, &[]));
    wait_until(|| bench.starts().len() == 2);

    plugins.set_keeps_spare(false);
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    wait_until(|| test_kill_process(bench.starts()[0].0).is_err());
    let config = filled(&bench.block(&plugins, Mode::Managed, "random_pet"), &[]);
    ok(try_create(&*provider, "random_pet", &config));
    assert_eq!(bench.starts().len(), 2);
}

#[test]
fn the_cache_serves_schemas_unless_it_is_stale_or_damaged() {
    let bench = Bench::random();
    let starts_after_loading = |sha256| {
        assert!(
            bench
                .block(&bench.plugins_with_hash(sha256), Mode::Managed, "random_id")
                .attributes
                .contains_key("hex")
        );
        bench.starts().len()
    };
    let list_entries = || {
        let entries = fs::read_dir(bench.cache_dir().join("schemas-v2")).unwrap();
        Vec::from_iter(entries.map(|entry| entry.unwrap().path()))
    };
    assert_eq!([starts_after_loading("aa"), starts_after_loading("aa")], [1, 1]);
    let entry = list_entries().remove(0);
    assert_eq!(starts_after_loading("bb"), 2);
    let other_entry = list_entries().into_iter().find(|path| *path != entry).unwrap();

    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let of_another_binary = fs::read(other_entry).unwrap();
    for (count, damaged) in
        (3..).zip([&flipped, &whole[..whole.len() / 2], &[], &of_another_binary])
    {
        fs::write(&entry, damaged).unwrap();
        assert_eq!([starts_after_loading("aa"), starts_after_loading("aa")], [count, count]);
    }

    let plugins = bench.plugins();
    let config = filled(&bench.block(&plugins, Mode::Managed, "random_pet"), &[]);
    ok(try_create(&*bench.configure(&plugins, InstanceKey::None, &[]), "random_pet", &config));
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let bench = Bench::random();
    fs::write(bench.cache_dir(), "a file, not a folder").unwrap();
    assert!(
        !bench.plugins().schema_source(&bench.source).unwrap().type_names(Mode::Managed).is_empty()
    );
}

#[test]
fn a_provider_that_fails_to_start_is_quoted() {
    let bench = Bench::scripted(
        "broken",
        "yes noise | head -n 20000 >&2; echo 'missing libfoo' >&2; exit 7",
    );
    let detail = bench.plugins().get_any_provider(&bench.source).err().unwrap().detail.clone();
    assert!(detail.contains("hashicorp/broken") && detail.contains("exit status: 7"), "{detail}");
    assert!(detail.ends_with("missing libfoo"), "{detail}");
}

#[test]
fn the_tail_of_a_very_long_log_record_is_not_quoted() {
    let bench = Bench::scripted(
        "wordy",
        r#"{ printf '{"@message":"%1048563s' ''; echo 'hunter2"}'; echo 'no luck'; } >&2; exit 7"#,
    );
    let detail = bench.plugins().get_any_provider(&bench.source).err().unwrap().detail.clone();
    assert!(detail.ends_with("was:\n\n  no luck"), "{detail}");
}

#[test]
fn a_provider_that_chooses_its_own_socket_is_refused_if_others_could_reach_it() {
    for (umask, folder_mode, is_refused) in
        [(0, 0o755, true), (77, 0o755, false), (0, 0o700, false)]
    {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(folder_mode)).unwrap();
        let script = format!(
            "umask {umask:03}; unset PLUGIN_UNIX_SOCKET_DIR; TMPDIR='{}' exec '{}'",
            folder.path().display(),
            real_binary("random", "3.9.0").display()
        );
        let bench = Bench::scripted("random", &script);
        let error = bench.plugins().get_any_provider(&bench.source).err();
        assert_eq!(error.is_some(), is_refused, "{error:?}");
        if let Some(error) = error {
            assert!(error.detail.contains("other users could reach it"), "{error}");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
        }
    }
}

/// Begins a create that would take an hour, disturbs it until it returns, and gives its reply.
fn disturbed_create(disturb: impl Fn(&Bench, &Plugins)) -> ProviderResponse<AppliedChange> {
    let bench = Bench::real("time", "0.14.0");
    let plugins = bench.plugins();
    let provider = bench.configure(&plugins, InstanceKey::None, &[]);
    let config = filled(
        &bench.block(&plugins, Mode::Managed, "time_sleep"),
        &[("create_duration", Value::string("1h"))],
    );
    let planned = ok(provider.plan_change(
        subject("time_sleep"),
        &ResourceObject::new(null()),
        &config,
        &config,
    ))
    .object;
    let create = std::thread::spawn(move || {
        provider.apply_change(subject("time_sleep"), &null(), &planned, &config)
    });
    while !create.is_finished() {
        disturb(&bench, &plugins);
        std::thread::sleep(Duration::from_millis(200));
    }
    create.join().unwrap()
}

#[test]
fn a_provider_that_dies_in_a_call_leaves_no_value_and_a_cause() {
    let killed = std::sync::Once::new();
    let reply = disturbed_create(|bench, _| {
        killed.call_once(|| kill_process(bench.starts()[0].0, Signal::KILL).unwrap())
    });
    assert!(reply.value.is_none());
    let detail = &reply.diagnostics[0].detail;
    assert!(detail.contains("ApplyResourceChange") && detail.contains("SIGKILL"), "{detail}");
}

#[test]
fn stop_cuts_a_call_short_and_keeps_its_answer() {
    let reply = disturbed_create(|_, plugins| plugins.stop());
    assert!(reply.value.is_some() && reply.has_errors(), "{reply:?}");
}

#[test]
fn an_attached_provider_is_used_and_left_running() {
    let bench = Bench::random();
    let owner = bench.plugins();
    owner.get_any_provider(&bench.source).unwrap();
    let socket = fs::read_dir(&bench.starts()[0].1).unwrap().next().unwrap().unwrap().path();
    let addr = serde_json::json!({"Network": "unix", "String": socket});
    let json = serde_json::json!({"random": {"Protocol": "grpc", "Addr": addr}});
    let guest = Plugins::new(Vec::new(), Options { cache_dir: None, working_dir: ".".into() })
        .with_attached(Attached::parse(&json.to_string()).unwrap());
    let config = filled(&bench.block(&guest, Mode::Managed, "random_pet"), &[]);
    drop(guest);
    ok(try_create(&*bench.configure(&owner, InstanceKey::None, &[]), "random_pet", &config));
    assert_eq!(bench.starts().len(), 1);
}
