//! Events, as `kubectl describe` shows them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use jiff::Timestamp;
use serde::Serialize;

use super::{Api, Call, PodVersion, persist};
use crate::k8s::policy::API_VERSION;
use crate::k8s::wire::Meta;
use crate::model::{Pod, Text, Uid};

/// The API server's limits, in bytes.
const LONGEST_NOTE: usize = 1024;
const LONGEST_INSTANCE: usize = 128;
/// Leaves room in a name of 253 for the suffix that makes it unique.
const LONGEST_PREFIX: usize = 200;

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Severity {
    Normal,
    Warning,
}

/// What an event is about.
#[derive(Clone, Debug, Serialize)]
pub struct Subject {
    #[serde(flatten)]
    kind: &'static Kind,
    namespace: Text,
    name: Text,
    uid: Uid,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Kind {
    api_version: &'static str,
    kind: &'static str,
}

const POD: &Kind = &Kind { api_version: "v1", kind: "Pod" };
const NODE: &Kind = &Kind { api_version: "v1", kind: "Node" };
const POLICY: &Kind = &Kind { api_version: API_VERSION, kind: "SchedulingPolicy" };

impl Subject {
    pub fn policy(name: &str, uid: &str) -> Self {
        Self { kind: POLICY, namespace: Text::default(), name: name.into(), uid: uid.into() }
    }

    pub fn pod(pod: &PodVersion) -> Self {
        let PodVersion { namespace, name, uid, .. } = pod.clone();
        Self { kind: POD, namespace, name, uid }
    }

    pub fn pod_with(meta: &Meta) -> Self {
        Self { kind: POD, namespace: meta.namespace.clone(), ..Self::node(meta) }
    }

    pub fn node(meta: &Meta) -> Self {
        let (name, uid) = (meta.name.clone(), meta.uid.as_str().into());
        Self { kind: NODE, namespace: Text::default(), name, uid }
    }
}

impl From<&Pod> for Subject {
    fn from(Pod { namespace, name, uid, .. }: &Pod) -> Self {
        Self { kind: POD, namespace: namespace.clone(), name: name.clone(), uid: uid.clone() }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind.kind, self.namespace, self.name)
    }
}

#[derive(Debug)]
pub struct Event {
    pub subject: Subject,
    pub severity: Severity,
    pub reason: &'static str,
    pub action: &'static str,
    pub note: Box<str>,
    pub time: Timestamp,
    pub related: Option<Box<Subject>>,
    /// It is named after what it says, so that another copy of lsmos cannot repeat it.
    pub is_once: bool,
}

impl Event {
    pub fn new(subject: Subject, severity: Severity, reason: &'static str, note: &str) -> Self {
        let (note, time) = (note.into(), Timestamp::now());
        Self {
            subject,
            severity,
            reason,
            action: "Scheduling",
            note,
            time,
            related: None,
            is_once: false,
        }
    }

    /// A warning, which goes to the log too.
    pub fn warn(subject: Subject, reason: &'static str, warning: &str) -> Self {
        tracing::warn!("{subject}: {warning}");
        Self::new(subject, Severity::Warning, reason, warning)
    }
}

/// Who events are from.
pub struct Reporter {
    controller: String,
    instance: String,
}

impl Reporter {
    pub fn new(scheduler: &str) -> Self {
        let instance = cut(&format!("{scheduler}-{}", super::host()), LONGEST_INSTANCE).into();
        Self { controller: scheduler.into(), instance }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EventBody<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Named,
    event_time: String,
    reporting_controller: &'a str,
    reporting_instance: &'a str,
    r#type: Severity,
    reason: &'a str,
    action: &'a str,
    note: &'a str,
    regarding: &'a Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    related: Option<&'a Subject>,
}

#[derive(Serialize)]
struct Named {
    name: String,
}

impl Api {
    /// Returns whether it arrived.
    pub async fn publish(&self, reporter: &Reporter, event: &Event) -> bool {
        let Subject { namespace, name, uid, .. } = &event.subject;
        let prefix = cut(name, LONGEST_PREFIX).trim_end_matches(['-', '.']);
        // The same event always gets the same name, so sending it again does no harm.
        let mark = match event.is_once {
            true => FixedState::default().hash_one((uid, &event.note)).into(),
            false => event.time.as_nanosecond(),
        };
        let suffix = format!("{mark:x}-{}", event.reason.to_lowercase());
        let body = EventBody {
            api_version: "events.k8s.io/v1",
            kind: "Event",
            metadata: Named { name: format!("{prefix}.{suffix}") },
            event_time: format!("{:.6}", event.time),
            reporting_controller: &reporter.controller,
            reporting_instance: &reporter.instance,
            r#type: event.severity,
            reason: event.reason,
            action: event.action,
            note: cut(&event.note, LONGEST_NOTE),
            regarding: &event.subject,
            related: event.related.as_deref(),
        };
        let home = if namespace.is_empty() { "default" } else { namespace };
        let path = format!("/apis/events.k8s.io/v1/namespaces/{home}/events");
        let call = Call::create("create events.events.k8s.io", path, &body).ignoring_reply();
        // A conflict means that an earlier try arrived after all.
        persist(async || self.send(&call).await).await.err().is_none_or(|it| it.code == Some(409))
    }
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
