//! The rules that both kinds of lock follow, and how the two are held together.

use std::sync::Arc;

use crate::lock_info::LockInfo;
use crate::remote::{Attempt, Fault};

/// A lock as it was found.
pub(super) struct Found {
    pub holder: LockInfo,
    /// Names exactly this lock in a condition.
    pub version: String,
}

/// Where a lock is kept.
pub(super) trait LockPlace: Send + Sync {
    fn read(&self) -> Result<Option<Found>, Fault>;

    /// Writes `own` in place of `found`, or with `None` where there is no lock. False if that is
    /// not what is there.
    fn swap(&self, found: Option<&Found>, own: &LockInfo) -> Result<bool, Fault>;

    fn remove(&self, found: &Found) -> Result<(), Fault>;
}

/// All of a state's locks, in the order in which OpenTofu takes them.
#[derive(Clone)]
pub(super) struct Locks {
    places: Vec<Arc<dyn LockPlace>>,
    /// The id under which some may be held.
    own: Option<String>,
}

impl Locks {
    pub fn new(places: Vec<Arc<dyn LockPlace>>) -> Self {
        Self { places, own: None }
    }

    pub fn are_held(&self) -> bool {
        self.own.is_some() && !self.places.is_empty()
    }

    /// All or none.
    pub fn take(&mut self, own: &LockInfo) -> Result<Attempt, Fault> {
        self.own = Some(own.id.clone());
        let mut outcome = Attempt::Taken;
        for (taken, place) in self.places.iter().enumerate() {
            match take(&**place, own)? {
                Attempt::Taken => {}
                over @ Attempt::TakenOver(_) => outcome = over,
                held @ Attempt::Held(_) => {
                    self.places.iter().take(taken).try_for_each(|it| remove(&**it, &own.id))?;
                    self.own = None;
                    return Ok(held);
                }
            }
        }
        Ok(outcome)
    }

    /// Fails if a lock that was taken has been removed since.
    pub fn check(&self) -> Result<(), Fault> {
        let Some(own) = &self.own else { return Ok(()) };
        for place in &self.places {
            place.read()?.filter(|found| found.holder.id == *own).ok_or(Fault::LostLock)?;
        }
        Ok(())
    }

    pub fn release(&mut self) -> Result<(), Fault> {
        self.own.take().map_or(Ok(()), |own| self.remove(&own))
    }

    /// Fails unless some lock has this id.
    pub fn check_id(&self, id: &str) -> Result<(), Fault> {
        let mut why = "it is not locked".to_owned();
        for place in &self.places {
            match place.read()? {
                Some(found) if found.holder.id == id => return Ok(()),
                Some(found) => why = format!("its lock has another id, {:?}", found.holder.id),
                None => {}
            }
        }
        Err(Fault::Lasting(why))
    }

    /// Removes those with this id. A failure of one does not spare the other.
    pub fn remove(&self, id: &str) -> Result<(), Fault> {
        let outcomes: Vec<_> = self.places.iter().map(|place| remove(&**place, id)).collect();
        outcomes.into_iter().collect()
    }
}

fn take(place: &dyn LockPlace, own: &LockInfo) -> Result<Attempt, Fault> {
    let mut dead: Option<Found> = None;
    // A further round follows only where a lock went, or changed hands, between two calls.
    for _ in 0..5 {
        if place.swap(dead.as_ref(), own)? {
            return Ok(dead.map_or(Attempt::Taken, |dead| Attempt::TakenOver(dead.holder)));
        }
        dead = match place.read()? {
            // After a lost answer, the second attempt meets the lock that the first took.
            Some(found) if found.holder.id == own.id => return Ok(Attempt::Taken),
            Some(found) if !found.holder.is_dead() => return Ok(Attempt::Held(found.holder)),
            other => other,
        };
    }
    Ok(Attempt::Held(dead.map_or_default(|dead| dead.holder)))
}

fn remove(place: &dyn LockPlace, id: &str) -> Result<(), Fault> {
    place.read()?.filter(|found| found.holder.id == id).map_or(Ok(()), |it| place.remove(&it))
}
