//! SIGTERM and SIGINT.

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Stop {
    terminate: Signal,
    interrupt: Signal,
}

impl Stop {
    pub fn listen() -> Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn requested(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }

    /// Lets the work finish, unless that takes too long or a second signal comes.
    pub async fn after(&mut self, work: impl Future<Output = ()>) {
        // A pod's default grace period is 30 seconds.
        let in_time = tokio::time::timeout(std::time::Duration::from_secs(15), work);
        tokio::select! {
            finished = in_time => if finished.is_err() {
                tracing::warn!("stopped with some writes unsent");
            },
            () = self.requested() => {}
        }
    }
}
