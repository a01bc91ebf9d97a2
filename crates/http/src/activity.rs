//! Tells a caller what its requests are doing, so that it can tell a slow server from a hung one.
//!
//! The observer belongs to the thread, since one call such as an S3 upload uses several clients.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

/// An event in a request.
pub enum Activity {
    /// Bytes were sent or received.
    Transfer,
    /// An attempt failed with this error, and another will follow.
    Retry(String),
}

type Observer = Box<dyn Fn(Activity) -> bool>;

thread_local!(static OBSERVER: RefCell<Option<Observer>> = const { RefCell::new(None) });

/// Passes the activity of this thread's requests to `observer`. If it returns false for a retry,
/// that retry is cancelled.
pub fn observe_thread(observer: impl Fn(Activity) -> bool + 'static) {
    OBSERVER.set(Some(Box::new(observer)));
}

fn notify(activity: Activity) -> bool {
    OBSERVER.with_borrow(|observer| observer.as_ref().is_none_or(|observer| observer(activity)))
}

/// Reports `error` to the thread's observer, and sleeps for `delay`. Returns whether to retry.
pub fn wait_before_retry(error: &dyn Display, delay: Duration) -> bool {
    notify(Activity::Retry(error.to_string())) && {
        std::thread::sleep(delay);
        // The caller may have given up during the delay.
        notify(Activity::Retry(error.to_string()))
    }
}

/// Wraps each connection in an [`ObservedTransport`].
#[derive(Debug)]
pub(crate) struct ActivityLayer;

impl<Inner: Transport> Connector<Inner> for ActivityLayer {
    type Out = ObservedTransport<Inner>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        inner: Option<Inner>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(inner.map(ObservedTransport))
    }
}

/// Reports each completed read and write.
#[derive(Debug)]
pub(crate) struct ObservedTransport<Inner>(Inner);

impl<Inner: Transport> Transport for ObservedTransport<Inner> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.0.transmit_output(amount, timeout).inspect(|()| _ = notify(Activity::Transfer))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.0.await_input(timeout).inspect(|_| _ = notify(Activity::Transfer))
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
