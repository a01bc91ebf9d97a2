//! Ephemeral resources: opened in their turn, renewed while the walk runs, and closed at its end.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use firma_model::{
    CancellationToken, EphemeralLease, Event, InstanceAddr, Mode, ObjectOperation, OperationKind,
    Provider,
};
use firma_value::{Marks, Value};
use parking_lot::Mutex;

use super::{Attempt, Walk};
use crate::instance::complaints::Origin;
use crate::instance::{Instance, Seat};

/// How often leases are looked at, and how long before its time one is renewed.
const TICK: Duration = Duration::from_millis(200);

#[derive(Clone)]
struct Open {
    addr: InstanceAddr,
    provider: Arc<dyn Provider>,
    lease: EphemeralLease,
}

/// In the order of opening.
#[derive(Default)]
pub(super) struct Leases(Mutex<Vec<Open>>);

impl Walk<'_> {
    /// Opens one instance, unless it has to wait for the apply.
    pub fn open_ephemeral(&self, seat: Seat, must_wait: bool) -> Attempt<()> {
        let instance = Instance::at(self, seat)?;
        seat.check_preconditions(self)?;
        let config = instance.configure()?.value;
        let site = &instance.site;
        let value = if must_wait || !config.is_wholly_known() {
            Value::unknown(site.schema.block.ty().clone())
        } else {
            site.validate(&config)?;
            let provider = site.provider.provider.clone();
            let (value, lease) = site.reporting(OperationKind::Open, None, None, || {
                site.accept(
                    Some(&config),
                    provider.open_ephemeral(site.addr.type_name(), &config.unmarked_deep()),
                )
            })?;
            self.leases.0.lock().push(Open { addr: site.addr.clone(), provider, lease });
            value
        };
        seat.conclude(self, site.marked_like(&value, &config).marked(Marks::EPHEMERAL).into())
    }

    pub(super) fn renewing_leases<T>(&self, work: impl FnOnce() -> T) -> T {
        if !self.graph.resources.keys().any(|addr| addr.name.mode == Mode::Ephemeral) {
            return work();
        }
        let finished = CancellationToken::default();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !finished.wait_timeout(TICK) {
                    self.renew_leases();
                }
            });
            let result = work();
            finished.cancel();
            result
        })
    }

    fn renew_leases(&self) {
        let soon = SystemTime::now() + TICK;
        let is_due = |open: &Open| open.lease.renew_at.is_some_and(|time| time <= soon);
        let open = self.leases.0.lock().clone();
        for (index, open) in open.iter().enumerate().filter(|(_, open)| is_due(open)) {
            let renewed = self.tend(open, OperationKind::Renew, |origin| {
                self.accept(
                    origin,
                    open.provider.renew_ephemeral(open.addr.type_name(), &open.lease),
                )
            });
            self.leases.0.lock()[index].lease =
                renewed.unwrap_or(EphemeralLease { renew_at: None, ..open.lease.clone() });
        }
    }

    /// The last to open is the first to close, since it may rest on those before it.
    pub(super) fn close_leases(&self) {
        let open = std::mem::take(&mut *self.leases.0.lock());
        for open in open.iter().rev() {
            self.tend(open, OperationKind::Close, |origin| {
                self.heed(origin, open.provider.close_ephemeral(open.addr.type_name(), &open.lease))
            });
        }
    }

    fn tend<T>(
        &self,
        open: &Open,
        work: OperationKind,
        call: impl FnOnce(Origin) -> Attempt<T>,
    ) -> Option<T> {
        let (task, observer) = (
            ObjectOperation { addr: &open.addr, deposed: None, kind: work },
            self.runtime.observer,
        );
        observer.observe(Event::Started { operation: task, display_id: None });
        let result = call(Origin { about: Some(&open.addr), ..Origin::default() });
        observer.observe(if result.is_ok() {
            Event::Finished { operation: task, display_id: None }
        } else {
            Event::Failed { operation: task }
        });
        result.map_err(|errors| self.report(errors)).ok()
    }
}
