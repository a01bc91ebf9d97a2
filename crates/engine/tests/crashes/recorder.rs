//! A journal that is durable only as far as it was waited for, and notes each moment of an apply.

use std::ops::RangeInclusive;

use firma_planfile::Plan;
use firma_state::{Journal, JournalEntry, SequenceNumber, State};
use firma_syntax::{Diagnostic, Diagnostics};
use parking_lot::Mutex;

use super::Objects;
use crate::harness::World;

/// What has happened outside firma.
#[derive(Clone)]
pub struct Moment {
    pub objects: Objects,
    pub calls: Vec<String>,
}

impl Moment {
    pub fn of(world: &World) -> Self {
        let cloud = world.cloud();
        let objects = cloud.objects.iter().map(|(id, it)| (id.clone(), it.value.clone()));
        Self { objects: objects.collect(), calls: cloud.calls.clone() }
    }
}

#[derive(Default)]
pub struct Recording {
    pub entries: Vec<JournalEntry>,
    /// Each with the numbers of entries that a crash at that moment may leave.
    pub moments: Vec<(Moment, RangeInclusive<usize>)>,
    /// What had happened when the engine was first told of the failure.
    pub moment_of_failure: Option<Moment>,
    durable: usize,
}

pub struct Recorder<'a> {
    world: &'a World,
    /// How many entries fit, if not all.
    room: Option<usize>,
    recording: Mutex<Recording>,
}

impl<'a> Recorder<'a> {
    pub fn apply(
        world: &'a World,
        plan: &Plan,
        room: Option<usize>,
    ) -> (Recording, State, Diagnostics) {
        let recorder = Self { world, room, recording: Mutex::default() };
        let (state, diagnostics) =
            world.running(|it| firma_engine::apply(plan, &recorder, it)).unwrap();
        (recorder.recording.into_inner(), state, diagnostics)
    }

    fn check_room(&self, recording: &mut Recording, entry_count: usize) -> Result<(), Diagnostic> {
        if self.room.is_none_or(|room| entry_count <= room) {
            return Ok(());
        }
        recording.moment_of_failure.get_or_insert_with(|| Moment::of(self.world));
        Err(Diagnostic::error("The journal cannot be written", "The disk is full."))
    }

    fn noting<T>(&self, call: impl FnOnce(&mut Recording) -> T) -> T {
        let (mut recording, moment) = (self.recording.lock(), Moment::of(self.world));
        let before = recording.durable..=recording.entries.len();
        let result = call(&mut recording);
        let after = recording.durable..=recording.entries.len();
        recording.moments.extend([(moment.clone(), before), (moment, after)]);
        result
    }
}

impl Journal for Recorder<'_> {
    fn append(&self, entry: JournalEntry) -> SequenceNumber {
        self.noting(|recording| {
            recording.entries.push(entry);
            SequenceNumber(recording.entries.len() as u64)
        })
    }

    fn verify_writable(&self) -> Result<(), Diagnostic> {
        self.noting(|recording| self.check_room(recording, 1))
    }

    fn wait_until_healthy(&self) -> Result<(), Diagnostic> {
        self.noting(|recording| self.check_room(recording, recording.entries.len()))
    }

    fn wait_until_durable(&self, SequenceNumber(count): SequenceNumber) -> Result<(), Diagnostic> {
        self.noting(|recording| {
            self.check_room(recording, count as usize)?;
            recording.durable = recording.durable.max(count as usize);
            Ok(())
        })
    }
}
