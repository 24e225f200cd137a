//! A blocking JSON client for the API server. It shares no code with lsmos.

use std::io::BufReader;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{TlsConfig, TlsConfigBuilder};
use ureq::{Agent, Body};

use crate::wait_for;

const CALLERS: usize = 16;

pub fn agent(tls: TlsConfigBuilder, may_use_proxy: bool) -> Agent {
    #[allow(deprecated, reason = "kube uses ring, and rustls panics if a build has two providers")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls: TlsConfig = tls.unversioned_rustls_crypto_provider(provider).build();
    let config = Agent::config_builder()
        .tls_config(tls)
        .proxy(ureq::Proxy::try_from_env().filter(|_| may_use_proxy))
        .http_status_as_error(false)
        .max_idle_connections(2 * CALLERS)
        .max_idle_connections_per_host(2 * CALLERS);
    config.build().into()
}

#[derive(Clone)]
pub struct Api {
    pub(crate) agent: Agent,
    pub(crate) url: String,
    pub(crate) token: String,
}

impl Api {
    /// A client that needs no credentials: of `kubectl proxy`, or of etcd.
    pub fn on_loopback(port: u16) -> Self {
        Self {
            agent: agent(TlsConfig::builder(), false),
            url: format!("http://127.0.0.1:{port}"),
            token: String::new(),
        }
    }

    fn send(
        &self,
        method: &str,
        path: &str,
        header: (&str, &str),
        body: String,
    ) -> Result<Response<Body>> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header(header.0, header.1);
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        let mut response = self.agent.run(request.body(body)?)?;
        let status = response.status();
        ensure!(
            status.is_success(),
            "{method} {path}: {status} {}",
            response.body_mut().read_to_string()?
        );
        Ok(response)
    }

    fn call(&self, method: &str, path: &str, content_type: &str, body: String) -> Result<Value> {
        let mut response = self.send(method, path, ("content-type", content_type), body)?;
        Ok(serde_json::from_slice(&response.body_mut().with_config().read_to_vec()?)?)
    }

    pub fn is_ready(&self) -> bool {
        self.send("GET", "/readyz", ("accept", "*/*"), String::new()).is_ok()
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, "application/json", String::new())
    }

    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path)?["items"].take())?)
    }

    /// The events of a collection, given with its query, from now on.
    pub fn watch(&self, path: &str) -> Result<impl Iterator<Item = Value> + Send + use<>> {
        let version = self.get(&format!("{path}&limit=1"))?["metadata"]["resourceVersion"].take();
        let path = format!(
            "{path}&watch=true&resourceVersion={}",
            version.as_str().context("no version")?
        );
        let body =
            self.send("GET", &path, ("accept", "*/*"), String::new())?.into_body().into_reader();
        Ok(serde_json::Deserializer::from_reader(BufReader::new(body))
            .into_iter()
            .map_while(Result::ok))
    }

    pub fn create(&self, object: &Value) -> Result<Value> {
        self.post(&collection_of(object)?, object)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.call("POST", path, "application/json", body.to_string())
    }

    /// Creates many objects at once, in no particular order.
    pub fn create_all(&self, objects: &[Value]) -> Result<()> {
        with_each(objects, |object| self.create(object).map(drop))
    }

    pub fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        self.call("PATCH", path, "application/merge-patch+json", patch.to_string())
    }

    /// At once, since there is no kubelet to finish a graceful deletion.
    pub fn delete(&self, path: &str) -> Result<()> {
        self.call(
            "DELETE",
            &format!("{path}?gracePeriodSeconds=0"),
            "application/json",
            String::new(),
        )?;
        Ok(())
    }

    /// Starts a deletion that stays unfinished, since there is no kubelet.
    pub fn delete_gracefully(&self, path: &str) -> Result<()> {
        self.call("DELETE", path, "application/json", String::new()).map(drop)
    }

    /// Creates an object, and then gives it the status that it was written with.
    pub fn create_with_status(&self, object: &Value) -> Result<Value> {
        let created = self.create(object)?;
        if object["status"].is_null() || object["kind"] == "Node" {
            return Ok(created);
        }
        self.patch(
            &format!("{}/status", path_of(object)?),
            &serde_json::json!({"status": object["status"]}),
        )
    }

    /// A pod in the default namespace, like those below.
    pub fn pod(&self, name: &str) -> Result<Value> {
        self.get(&crate::objects::pod_path(name))
    }

    pub fn pods(&self) -> Result<Vec<Value>> {
        self.list("/api/v1/pods")
    }

    /// Waits for the pod to be bound, and returns its node.
    pub fn node_of(&self, pod: &str) -> Result<String> {
        wait_for(&format!("{pod} to be bound"), || {
            Ok(self.pod(pod)?["spec"]["nodeName"].as_str().map(String::from))
        })
    }

    /// Waits for the pod to be marked with `reason`, and returns the message.
    pub fn why_pending(&self, pod: &str, reason: &str) -> Result<String> {
        wait_for(&format!("{pod} to be marked {reason}"), || {
            let pod = self.pod(pod)?;
            ensure!(
                pod["spec"]["nodeName"].is_null(),
                "it was bound to {}",
                pod["spec"]["nodeName"]
            );
            let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
            let marked = conditions.find(|c| c["type"] == "PodScheduled" && c["reason"] == reason);
            Ok(marked.and_then(|condition| condition["message"].as_str()).map(String::from))
        })
    }

    pub fn events(&self, reason: &str) -> Result<Vec<Value>> {
        self.list(&format!("/apis/events.k8s.io/v1/events?fieldSelector=reason%3D{reason}"))
    }

    /// Waits for an event about the named object, and returns it.
    pub fn event(&self, about: &str, reason: &str) -> Result<Value> {
        wait_for(&format!("a {reason} event on {about}"), || {
            Ok(self.events(reason)?.into_iter().find(|event| event["regarding"]["name"] == about))
        })
    }
}

pub fn collection_of(object: &Value) -> Result<String> {
    let version = object["apiVersion"].as_str().context("no apiVersion")?;
    let kind = object["kind"].as_str().context("no kind")?.to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    let root = if version.contains('/') { "apis" } else { "api" };
    let namespace =
        object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    Ok(format!("/{root}/{version}{}/{plural}", namespace.unwrap_or_default()))
}

pub fn path_of(object: &Value) -> Result<String> {
    Ok(format!(
        "{}/{}",
        collection_of(object)?,
        object["metadata"]["name"].as_str().context("no name")?
    ))
}

/// Makes many calls at once, in no particular order.
pub fn with_each(objects: &[Value], call: impl Fn(&Value) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let call_some = || {
        std::iter::from_fn(|| objects.get(next.fetch_add(1, Ordering::Relaxed))).try_for_each(&call)
    };
    std::thread::scope(|scope| {
        let callers: Vec<_> = (0..CALLERS).map(|_| scope.spawn(call_some)).collect();
        callers.into_iter().try_for_each(|caller| caller.join().expect("no panic"))
    })
}
