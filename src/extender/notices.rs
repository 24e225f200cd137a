//! The extender's few events and policy conditions, written one at a time in the background.

use tokio::sync::mpsc;

use crate::k8s::api::{Api, Reporter};
use crate::live::metrics::ViewMetrics;
use crate::live::{Notice, Verdict, View};

const MOST_QUEUED: usize = 4096;

pub struct Notices {
    queue: mpsc::Sender<Notice>,
    metrics: ViewMetrics,
}

impl Notices {
    pub fn start(api: Api, view: &View) -> Self {
        let (queue, mut queued) = mpsc::channel(MOST_QUEUED);
        let (reporter, metrics) = (Reporter::new(&view.scheduler), view.metrics.clone());
        tokio::task::spawn_local(async move {
            while let Some(notice) = queued.recv().await {
                match notice {
                    Notice::Event(event) => {
                        if !api.publish(&reporter, &event).await {
                            metrics.dropped_event();
                        }
                    }
                    Notice::Verdict(policy, Verdict { ready, message }) => {
                        api.mark_policy(&policy, ready, &message).await
                    }
                }
            }
        });
        Self { queue, metrics: view.metrics.clone() }
    }

    pub fn send(&self, notice: Notice) {
        if self.queue.try_send(notice).is_err() {
            self.metrics.dropped_event();
        }
    }
}
