//! Growing pauses between attempts.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(50);

/// A pause that doubles each time it is taken. Chance shortens it by up to half, so that those who were refused
/// together do not come back together.
pub(crate) struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// For calls about a running task, whose time-outs are ticking.
    pub(crate) fn brief() -> Self {
        Self::up_to(Duration::from_secs(2))
    }

    pub(crate) fn up_to(longest: Duration) -> Self {
        Self { next: FIRST.min(longest), longest }
    }

    pub(crate) async fn pause(&mut self) {
        let chance = f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / f64::from(u8::MAX);
        tokio::time::sleep(self.next.mul_f64(1.0 - chance / 2.0)).await;
        self.next = self.longest.min(self.next * 2);
    }
}
