//! Over random histories: no unasked replacement happens, and every asked edit lands.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::causes::upgrade;
use crate::harness::{Failure, Run, Sdk, World, text};

const COUNT: usize = 4;

#[derive(Clone, Debug)]
struct Thing {
    /// An earlier thing, and the attribute of it that forces this one.
    parent: Option<(usize, &'static str)>,
    creates_first: bool,
    name: usize,
    size: usize,
}

#[derive(Clone, Debug)]
enum Event {
    Rename(usize),
    Resize(usize),
    Drift(usize, &'static str),
    Vanish(usize),
    Upgrade,
    /// The flags, in which `#` stands for the thing, and a call on it that fails.
    Apply(usize, &'static str, Option<(char, Failure)>),
}

fn things() -> impl Strategy<Value = Vec<Thing>> {
    let thing = (0..COUNT, select(&["id", "ip", "endpoint"][..]), prop::bool::weighted(0.2));
    prop::collection::vec(thing, COUNT).prop_map(|all| {
        let thing = |(index, (parent, attribute, creates_first))| Thing {
            parent: (parent < index).then_some((parent, attribute)),
            creates_first,
            name: 0,
            size: 0,
        };
        all.into_iter().enumerate().map(thing).collect()
    })
}

fn event() -> impl Strategy<Value = Event> {
    let flags =
        ["", "", "-target=#", "-exclude=#", "-replace=#", "-refresh-only", "-refresh=false"];
    let failures = ['+', '~', '-'].map(|sign| (sign, Failure::Refused));
    let failure =
        select([&failures[..], &[('+', Failure::Halfway), ('~', Failure::Halfway)]].concat());
    let apply = (0..COUNT, select(flags.to_vec()), prop::option::weighted(0.3, failure));
    prop_oneof![
        6 => (0..COUNT).prop_map(Event::Rename),
        6 => (0..COUNT).prop_map(Event::Resize),
        3 => (0..COUNT, select(&["name", "size", "ip"][..])).prop_map(|(at, name)| Event::Drift(at, name)),
        1 => (0..COUNT).prop_map(Event::Vanish),
        1 => Just(Event::Upgrade),
        14 => apply.prop_map(|(at, flags, failure)| Event::Apply(at, flags, failure)),
    ]
}

/// What the user has asked for, kept apart from anything that the engine thinks.
struct History {
    world: World,
    things: Vec<Thing>,
    /// The things that someone wants a new object for, and the objects that may go.
    owed: [bool; COUNT],
    doomed: BTreeSet<String>,
    /// Something happened that nobody asked for, so a refusal is in order.
    meddled: bool,
    /// Nothing asks to undo drift that an update found in the way.
    renamed_outside: [bool; COUNT],
}

fn label(index: usize) -> String {
    format!("t{index}")
}

impl History {
    fn happen(&mut self, event: &Event, time: usize) {
        let exists = |index| self.world.real(&label(index)).is_some();
        match *event {
            Event::Rename(index) => (self.things[index].name, self.owed[index]) = (time, true),
            Event::Resize(index) => self.things[index].size = time,
            Event::Drift(index, name) if exists(index) => {
                self.world.drift(&label(index), name, &format!("\"drifted-{time}\""));
                self.meddled |= name != "size";
                self.renamed_outside[index] |= name == "name";
            }
            Event::Vanish(index) if exists(index) => {
                self.world.vanish(&label(index));
                self.meddled = true;
            }
            Event::Drift(..) | Event::Vanish(_) => {}
            Event::Upgrade => {
                upgrade(&mut self.world.cloud());
                self.meddled = true;
            }
            Event::Apply(index, flags, failure) => self.apply(index, flags, failure),
        }
    }

    fn run(&mut self, flags: &str) -> Run {
        let block = |(index, thing): (usize, &Thing)| {
            let Thing { name, size, .. } = thing;
            let parent = thing.parent.map(|(at, name)| format!("; parent = thing.t{at}.{name}"));
            let lifecycle =
                thing.creates_first.then_some("; lifecycle { create_before_destroy = true }");
            let rest = parent.unwrap_or_default() + lifecycle.unwrap_or_default();
            format!(
                "resource \"thing\" \"t{index}\" {{ name = \"N{index}-{name}\"; size = {size}; groups = [1]{rest} }}\n"
            )
        };
        let hcl: String = self.things.iter().enumerate().map(block).collect();
        self.world.write("main.tf", &hcl).apply(flags)
    }

    fn apply(&mut self, target: usize, flags: &str, failure: Option<(char, Failure)>) {
        let mut asked = self.owed;
        asked[target] |= flags == "-replace=#";
        for (index, thing) in self.things.iter().enumerate() {
            asked[index] |= thing.parent.is_some_and(|(parent, _)| asked[parent]);
        }
        let ids = |world: &World| -> Vec<_> { (0..COUNT).map(|it| world.id(&label(it))).collect() };
        let objects =
            |world: &World| -> BTreeSet<_> { world.cloud().objects.keys().cloned().collect() };
        let (old_ids, old_objects) = (ids(&self.world), objects(&self.world));
        self.doomed.extend((0..COUNT).filter(|&it| asked[it]).filter_map(|it| old_ids[it].clone()));

        self.world.cloud().failures =
            failure.map(|(sign, how)| (format!("{sign}t{target}"), how)).into_iter().collect();
        let run = self.run(&flags.replace('#', &format!("thing.t{target}")));
        let failed =
            failure.is_some() && std::mem::take(&mut self.world.cloud().failures).is_empty();
        if !self.meddled && !failed {
            run.succeeds();
        }
        let destroyed = &old_objects - &objects(&self.world);
        assert!(destroyed.is_subset(&self.doomed), "an unasked destroy in {:?}", run.calls);

        let new_ids = ids(&self.world);
        for (index, &was_asked) in asked.iter().enumerate() {
            let created = run.calls.contains(&format!("+t{index}"));
            assert!(was_asked || !created, "an unasked create of t{index} in {:?}", run.calls);
            let is_new = |it: usize| new_ids[it].is_some() && new_ids[it] != old_ids[it];
            if is_new(index) {
                self.owed[index] =
                    failed && index == target && failure == Some(('+', Failure::Halfway));
                self.renamed_outside[index] = false;
            } else {
                self.owed[index] |= (asked[index] && !run.calls.is_empty())
                    || self.things[index].parent.is_some_and(|(parent, _)| is_new(parent));
            }
        }
        if flags.is_empty() && !run.diagnostics.has_errors() {
            self.check_landed();
        }
    }

    fn check_landed(&self) {
        let real = |index, name| {
            text(&self.world.real(&label(index)).unwrap(), name).unwrap().to_lowercase()
        };
        for (index, thing) in self.things.iter().enumerate() {
            assert_eq!(real(index, "size"), thing.size.to_string());
            assert!(
                self.renamed_outside[index]
                    || real(index, "name") == format!("n{index}-{}", thing.name)
            );
            if let Some((parent, name)) =
                thing.parent.filter(|(_, name)| *name != "ip" || !self.meddled)
            {
                assert_eq!(real(index, "parent"), real(parent, name));
            }
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 150,
        max_shrink_iters: 100,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn nothing_unasked_is_replaced_and_all_that_is_asked_lands(
        sdk in select(&[Sdk::Modern, Sdk::Legacy][..]),
        quirks in any::<[bool; 3]>(),
        things in things(),
        events in prop::collection::vec(event(), 4..16),
    ) {
        let world = World::new(sdk, "");
        if quirks[0] {
            world.cloud().lowercases("name");
        }
        if quirks[1] {
            world.cloud().moves_groups();
        }
        if quirks[2] {
            world.cloud().defaults("disk", r#"[{"kind":"ssd"}]"#);
        }
        let (doomed, meddled, renamed_outside) = Default::default();
        let mut history = History { world, things, owed: [true; COUNT], doomed, meddled, renamed_outside };
        history.apply(0, "", None);
        for (index, event) in events.iter().enumerate() {
            history.happen(event, index + 1);
        }
        history.apply(0, "", None);

        history.run("-allow=all").succeeds();
        history.check_landed();
        history.run("").is_idle();
        prop_assert_eq!(history.world.cloud().objects.len(), COUNT);
    }
}
