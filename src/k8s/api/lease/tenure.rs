//! Whether we may bind, and the last check of that before a bind leaves the process.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use hyper::rt::Executor;
use tokio::time::Instant;

/// As kube-scheduler's.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
/// No bind is begun with less time than this.
const SHORTEST_CALL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Tenure(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// `None` if there is no election.
    end: Option<Instant>,
    leaves: usize,
}

/// Held for as long as a call is under way that only the leader may make.
pub struct Leave {
    /// `None` if there is no election.
    pub time_left: Option<Duration>,
    tenure: Tenure,
}

impl Tenure {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn stand_for_election(&self) {
        self.state().end = Some(Instant::now());
    }

    pub(super) fn renew(&self, began: Instant) {
        self.state().end = Some(began + RENEW_DEADLINE);
    }

    /// For a call that begins now. `None` if we may not bind.
    pub fn leave(&self) -> Option<Leave> {
        let mut state = self.state();
        let time_left = state.end.map(|end| end - Instant::now());
        time_left.is_none_or(|left| left >= SHORTEST_CALL).then(|| {
            state.leaves += 1;
            Leave { time_left, tenure: self.clone() }
        })
    }

    fn has_overdue_call(&self) -> bool {
        let state = self.state();
        state.leaves > 0 && state.end.is_some_and(|end| end < Instant::now())
    }
}

impl Drop for Leave {
    fn drop(&mut self) {
        self.tenure.state().leaves -= 1;
    }
}

/// Runs the connections. A call waits in their buffers after it has been checked, and a process that
/// froze just then would send it on waking. So they are dropped instead.
impl<Task: Future + Send + 'static> Executor<Task> for Tenure {
    fn execute(&self, task: Task) {
        let tenure = self.clone();
        tokio::spawn(async move {
            let mut task = pin!(task);
            let guarded = poll_fn(|context| match tenure.has_overdue_call() {
                true => Poll::Ready(()),
                false => task.as_mut().poll(context).map(drop),
            });
            guarded.await
        });
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_connection_is_dropped_only_while_a_call_has_outlived_the_lease() {
        let tenure = Tenure::default();
        let runs = async || {
            let (sender, receiver) = oneshot::channel();
            tenure.execute(async { sender.send(()) });
            receiver.await.is_ok()
        };
        tenure.renew(Instant::now());
        let leave = tenure.leave().unwrap();
        assert!(runs().await);
        tenure.renew(Instant::now() - 2 * RENEW_DEADLINE);
        assert!(!runs().await && tenure.leave().is_none());
        drop(leave);
        assert!(runs().await);
    }
}
