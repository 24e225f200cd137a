//! From a request's path to its verb, and from the verb's outcome to a status and metrics.

use std::time::Instant;

use http::header::{ALLOW, ORIGIN};
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::verbs::Extender;
use crate::live::metrics::{family, seconds};
use crate::live::server::{plain, response};

const VERBS: [&str; 4] = ["filter", "prioritize", "preempt", "bind"];
/// An error may quote the request.
const LONGEST_ERROR: usize = 1024;

pub struct Routes([Route; VERBS.len()]);

struct Route {
    verb: &'static str,
    seconds: Histogram,
    malformed: Counter,
}

impl Routes {
    pub fn new(r: &mut Registry) -> Self {
        let times = family(
            r,
            "lsmos_extender_request_duration_seconds",
            "Time to answer, by verb",
            seconds,
        );
        let malformed = family(
            r,
            "lsmos_extender_malformed_requests",
            "Requests that could not be read, by verb",
            Counter::default,
        );
        Self(VERBS.map(|verb| {
            let labels = vec![("verb", verb.into())];
            let (seconds, malformed) =
                (times.get_or_create_owned(&labels), malformed.get_or_create_owned(&labels));
            Route { verb, seconds, malformed }
        }))
    }

    pub async fn answer(&self, extender: &Extender, head: &Parts, body: &[u8]) -> Response<String> {
        let path = head.uri.path().trim_start_matches('/');
        let Some(route) = self.0.iter().find(|route| route.verb == path) else {
            let hint = "try /filter, /prioritize, /preempt, /bind, /healthz, /readyz or /metrics";
            return plain(StatusCode::NOT_FOUND, hint);
        };
        if head.method != Method::POST {
            let mut refusal = plain(StatusCode::METHOD_NOT_ALLOWED, "use POST");
            refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
            return refusal;
        }
        // Any web page can make its visitor's browser post to loopback.
        if head.headers.contains_key(ORIGIN) {
            return plain(StatusCode::FORBIDDEN, "requests from browsers are not taken");
        }
        let started = Instant::now();
        let answer = async {
            // Checking it whole is much quicker than leaving each of its strings to serde.
            let body = str::from_utf8(body)?;
            match route.verb {
                "filter" => extender.filter(body),
                "prioritize" => extender.prioritize(body),
                "preempt" => extender.preempt(body),
                _ => extender.bind(body).await,
            }
        };
        match answer.await {
            Ok(json) => {
                route.seconds.observe(started.elapsed().as_secs_f64());
                response(StatusCode::OK, "application/json", json)
            }
            Err(error) => {
                route.malformed.inc();
                let why = format!("cannot read this request to /{path}: {error:#}");
                plain(StatusCode::BAD_REQUEST, &why[..why.floor_char_boundary(LONGEST_ERROR)])
            }
        }
    }
}
