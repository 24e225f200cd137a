//! Talking to the API server.

mod bind;
mod config_maps;
mod connect;
mod events;
mod evict;
mod failure;
mod lease;
mod nodes;
mod pages;
mod protobuf;
mod replies;
mod snapshot;
mod status;
mod version;
mod volumes;
mod watch;

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request};
use kube::Resource;
use kube::client::Body;
use tokio::time::timeout;

pub use bind::{BindOutcome, Binding};
pub use connect::Access;
pub use events::{Event, Reporter, Severity, Subject};
pub use evict::Evicted;
pub use failure::Failure;
pub use lease::{Campaign, Lease, Standing};
pub use nodes::{Mark, Marker};
pub use snapshot::{if_allowed, if_installed};
pub use status::{PodVersion, Unscheduled};
pub use watch::{Freshness, Update};

use super::wire::{self, Object};
use crate::model::Text;

const DECISION: &str = "lsmos.io/decision";
const JSON: &str = "application/json";
/// Merges lists such as conditions, where a plain merge patch would replace them.
const STRATEGIC_MERGE: &str = "application/strategic-merge-patch+json";
/// A reply must begin within this long and, unless it is a watch, end within as long again.
const DEADLINE: Duration = Duration::from_secs(30);
/// How often client-go repeats a call that was turned away with `Retry-After`.
const MOST_RETRIES: usize = 10;
/// A condition or event that fails for a passing reason is tried this often, a second apart.
const TRIES: usize = 10;

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    server: std::sync::Arc<str>,
    tenure: lease::Tenure,
}

/// One call to the API server.
struct Call {
    method: Method,
    path: String,
    content_type: &'static str,
    accept: &'static str,
    body: Bytes,
    /// The verb and resource, as an RBAC rule names them.
    permission: Cow<'static, str>,
    /// It gives room away or takes it back, which only the leader may do.
    needs_lease: bool,
    /// How often it is repeated after a 429.
    retries: usize,
}

impl Call {
    fn get(permission: impl Into<Cow<'static, str>>, path: String) -> Self {
        let (method, body, permission) = (Method::GET, Bytes::new(), permission.into());
        Self {
            method,
            path,
            content_type: JSON,
            accept: JSON,
            body,
            permission,
            needs_lease: false,
            retries: MOST_RETRIES,
        }
    }

    fn create(permission: &'static str, path: String, body: &impl serde::Serialize) -> Self {
        let body = serde_json::to_vec(body).expect("our bodies are plain data").into();
        Self { method: Method::POST, body, ..Self::get(permission, path) }
    }

    fn patch(permission: &'static str, path: String, body: &impl serde::Serialize) -> Self {
        let content_type = "application/merge-patch+json";
        Self { method: Method::PATCH, content_type, ..Self::create(permission, path, body) }
    }

    /// A server-side apply, which takes over the fields that it sets.
    fn apply(
        permission: &'static str,
        path: &str,
        manager: &str,
        body: &impl serde::Serialize,
    ) -> Self {
        let call =
            Self::patch(permission, format!("{path}?fieldManager={manager}&force=true"), body);
        Self { content_type: "application/apply-patch+yaml", ..call }
    }

    fn by_leader(self) -> Self {
        Self { needs_lease: true, ..self }
    }

    fn answered_as<T: Object>(self) -> Self {
        Self { accept: replies::media_type(T::ENCODING), ..self }
    }

    /// Asks for the reply that is cheapest to make.
    fn ignoring_reply(self) -> Self {
        Self { accept: protobuf::CONTENT_TYPE, ..self }
    }
}

impl Api {
    /// The namespace of the kubeconfig's context, or of the service account.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub fn is_leader(&self) -> bool {
        self.tenure.leave().is_some()
    }

    /// `None` if there is no such pod.
    pub async fn get_pod(&self, namespace: &str, name: &str) -> Result<Option<wire::Pod>, Failure> {
        let call = Call::get("get pods", path_of::<wire::Pod>(namespace, name));
        match self.send(&call.answered_as::<wire::Pod>()).await {
            Ok(body) => replies::object(body).map(Some),
            Err(failure) if failure.code == Some(404) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    async fn send(&self, call: &Call) -> Result<Bytes, Failure> {
        let body = self.open(call).await?;
        self.in_time(body.collect_bytes()).await
    }

    /// Repeats only after a 429, which the server sends before it does anything.
    async fn open(&self, call: &Call) -> Result<Body, Failure> {
        let mut retries = 0;
        loop {
            let mut path = Cow::from(&call.path);
            let ask = || self.tenure.leave().ok_or_else(|| Failure::not_leader(&call.permission));
            let leave = call.needs_lease.then(ask).transpose()?;
            if let Some(left) = leave.as_ref().and_then(|leave| leave.time_left) {
                // The server then gives the call up well before a rival could take over.
                path = format!("{path}?timeout={}ms", left.as_millis()).into();
            }
            let request = Request::builder()
                .method(&call.method)
                .uri(&*path)
                .header(CONTENT_TYPE, call.content_type)
                .header(ACCEPT, call.accept)
                .body(call.body.clone().into())
                .map_err(|error| Failure::unreachable(&self.server, &error))?;
            let (head, body) = self.in_time(self.client.send(request)).await?.into_parts();
            drop(leave);
            if head.status.is_success() {
                return Ok(body);
            }
            let body = self.in_time(body.collect_bytes()).await?;
            if head.status != 429 || retries == call.retries {
                return Err(Failure::refused(&call.permission, Some(head.status.as_u16()), body));
            }
            retries += 1;
            let seconds = head.headers.get(RETRY_AFTER).and_then(|v| v.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(seconds.unwrap_or(1)).min(DEADLINE)).await;
        }
    }

    async fn in_time<T>(&self, step: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        let unreachable = |error: &dyn std::error::Error| Failure::unreachable(&self.server, error);
        let result = timeout(DEADLINE, step).await.map_err(|late| unreachable(&late))?;
        result.map_err(|error| unreachable(&error))
    }
}

/// Repeats a write that is safe to repeat, while the API server is away or struggling.
pub async fn persist<T>(write: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
    let mut tries = 1;
    loop {
        let failure = match write().await {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        // An object that has changed or gone is no fault.
        if !matches!(failure.code, Some(404 | 409)) {
            failure.log();
        }
        if failure.is_refusal() || tries == TRIES {
            return Err(failure);
        }
        tries += 1;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// In a pod, its name.
fn host() -> String {
    std::env::var("HOSTNAME").unwrap_or_else(|_| format!("pid-{}", std::process::id()))
}

/// The path of an object. Names are escaped, since `explain` takes them from its user.
fn path_of<T: Object>(namespace: &str, name: &str) -> String {
    let namespace = (!namespace.is_empty()).then(|| escaped(namespace));
    format!("{}/{}", T::Full::url_path(&(), namespace.as_deref()), escaped(name))
}

fn escaped(text: &str) -> Text {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
