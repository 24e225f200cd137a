//! How long a connection may keep us waiting.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

/// For a whole request to arrive, or an answer to leave. kube-scheduler waits as long, by default.
const TRANSFER: Duration = Duration::from_secs(5);
/// Longer than Go's client keeps an idle connection, so that we never close one under a request.
const IDLING: Duration = Duration::from_secs(120);

pub struct Patience {
    phase: Cell<Phase>,
    /// An answer holds a copy until it has been sent.
    unsent: Arc<()>,
}

#[derive(Clone, Copy)]
enum Phase {
    Receiving(Instant),
    Answering,
    Answered(Instant),
}

impl Patience {
    pub fn new() -> Self {
        Self { phase: Phase::Receiving(Instant::now()).into(), unsent: Arc::default() }
    }

    pub fn receiving(&self) {
        if matches!(self.phase.get(), Phase::Answered(_)) {
            self.phase.set(Phase::Receiving(Instant::now()));
        }
    }

    pub fn answering(&self) {
        self.phase.set(Phase::Answering);
    }

    /// Returns a token for the answer to hold.
    pub fn answered(&self) -> Arc<()> {
        self.phase.set(Phase::Answered(Instant::now()));
        self.unsent.clone()
    }

    pub async fn run_out(&self, others_wait: impl Fn() -> bool) {
        loop {
            sleep(Duration::from_millis(500)).await;
            let may_idle = Arc::strong_count(&self.unsent) == 1 && !others_wait();
            let deadline = match self.phase.get() {
                Phase::Answering => continue,
                Phase::Answered(since) if may_idle => since + IDLING,
                Phase::Answered(since) | Phase::Receiving(since) => since + TRANSFER,
            };
            if Instant::now() >= deadline {
                return;
            }
        }
    }
}
