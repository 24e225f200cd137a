//! Warns of jobs that run over or will be late, and of nodes that are about to end.
//!
//! Invariant: it only tells, and tells each thing once.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;

use super::metrics::series;
use crate::engine::Forecast;
use crate::k8s::api::{Event, Subject};
use crate::k8s::convert::{self, Commitment};
use crate::k8s::wire;
use crate::model::{History, Node, Text};

/// A job has run over once it has taken this many times its declared duration.
const OVERRUN: f64 = 1.3;

pub struct Alerts {
    /// By the pod's UID, and by the node's name.
    pods: HashMap<Text, Watched>,
    nodes: HashMap<Text, Watched>,
    /// No alert is due before then.
    next: Timestamp,
    /// Of overruns, and of deadlines.
    breaches: [Counter; 2],
}

struct Watched {
    subject: Subject,
    alerts: Vec<Alert>,
}

struct Alert {
    due: Timestamp,
    matter: Matter,
    is_told: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Matter {
    Overrun { declared: SignedDuration },
    Deadline(Timestamp),
    NodeEnd(Timestamp),
}

impl Alerts {
    pub fn new(registry: &mut Registry) -> Self {
        let help = "Jobs that ran 30% past their declared duration, or could no longer meet their deadline";
        let breaches =
            series(registry, "lsmos_sla_breaches", help, "reason", ["overrun", "deadline"]);
        Self { pods: HashMap::default(), nodes: HashMap::default(), next: Timestamp::MAX, breaches }
    }

    pub fn watch_pod(&mut self, pod: &wire::Pod, history: &History) {
        let (meta, started) = (&pod.metadata, pod.started());
        let commitment = convert::commitment(pod).filter(|_| meta.deletion_timestamp.is_none());
        let Some(Commitment { timing, duration, deadline }) = commitment else {
            return self.forget_pod(&meta.uid);
        };
        let overrun = duration.zip(started).and_then(|(declared, started)| {
            let due = started.checked_add(declared.mul_f64(OVERRUN)).ok()?;
            Some((due, Matter::Overrun { declared }))
        });
        let late = deadline.map(|deadline| {
            let forecast = Forecast::at_age(&timing, history, 0);
            let shortest = if forecast.is_known { forecast.seconds[0] } else { 0 };
            let last_start = deadline.checked_sub(SignedDuration::from_secs(shortest.into()));
            let last_start = last_start.unwrap_or(Timestamp::MIN);
            let began_in_time = started.is_some_and(|started| started <= last_start);
            (if began_in_time { deadline } else { last_start }, Matter::Deadline(deadline))
        });
        let alerts = overrun.into_iter().chain(late);
        self.next =
            self.next.min(watch(&mut self.pods, &meta.uid, Subject::pod_with(meta), alerts));
    }

    pub fn forget_pod(&mut self, uid: &str) {
        self.pods.remove(uid);
    }

    pub fn watch_node(&mut self, node: &Node, subject: &Subject) {
        let Some(end) = node.available_until else { return self.forget_node(&node.name) };
        let alert = (end.checked_sub(Node::LAST_WEEK).unwrap_or(end), Matter::NodeEnd(end));
        self.next = self.next.min(watch(&mut self.nodes, &node.name, subject.clone(), [alert]));
    }

    pub fn forget_node(&mut self, name: &str) {
        self.nodes.remove(name);
    }

    pub fn take_due(&mut self, now: Timestamp) -> Vec<Event> {
        let mut events = Vec::new();
        if now < self.next {
            return events;
        }
        self.next = Timestamp::MAX;
        for Watched { subject, alerts } in self.pods.values_mut().chain(self.nodes.values_mut()) {
            for alert in alerts.iter_mut().filter(|alert| !alert.is_told) {
                alert.is_told = alert.due <= now;
                match alert.is_told {
                    true => events.push(alert.matter.tell(subject, &self.breaches)),
                    false => self.next = self.next.min(alert.due),
                }
            }
        }
        events
    }
}

/// Returns when the first of these is due that has not been told.
fn watch(
    watched: &mut HashMap<Text, Watched>,
    key: &Text,
    subject: Subject,
    alerts: impl IntoIterator<Item = (Timestamp, Matter)>,
) -> Timestamp {
    let old = watched.remove(key).map(|old| old.alerts).unwrap_or_default();
    let was_told = |matter| old.iter().any(|alert| alert.is_told && alert.matter == matter);
    let alerts =
        alerts.into_iter().map(|(due, matter)| Alert { due, matter, is_told: was_told(matter) });
    let alerts = Vec::from_iter(alerts);
    let first = alerts.iter().filter(|alert| !alert.is_told).map(|alert| alert.due).min();
    watched.insert(key.clone(), Watched { subject, alerts });
    first.unwrap_or(Timestamp::MAX)
}

impl Matter {
    fn tell(self, subject: &Subject, [overruns, deadlines]: &[Counter; 2]) -> Event {
        let (reason, warning) = match self {
            Self::Overrun { declared } => {
                overruns.inc();
                ("DurationExceeded", format!("the pod has run 30% past its declared {declared:#}"))
            }
            Self::Deadline(deadline) => {
                deadlines.inc();
                (
                    "DeadlineMissed",
                    format!("the pod can no longer finish by its deadline, {deadline}"),
                )
            }
            Self::NodeEnd(end) => (
                "NodeEnding",
                format!(
                    "the node is available only until {end}; pods that would run longer avoid it"
                ),
            ),
        };
        Event {
            action: "Monitoring",
            is_once: true,
            ..Event::warn(subject.clone(), reason, &warning)
        }
    }
}
