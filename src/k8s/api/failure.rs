//! Says in one line why a call failed.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::protobuf::{self, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    /// Empty if the failure says nothing about one kind of call.
    permission: String,
    message: String,
}

impl Failure {
    /// `permission` is the call's verb and resource, such as `list pods`. A watch that fails midway
    /// has no `code` but the one in `body`.
    pub(super) fn refused(permission: &str, code: Option<u16>, body: Bytes) -> Self {
        let status = protobuf::status(body.clone()).or_else(|_| serde_json::from_slice(&body));
        // A proxy or load balancer answers in words of its own.
        let status = status.unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy_owned(body.into()),
            code: 500,
        });
        Self::answered(permission, code.unwrap_or(status.code as u16), &status.message)
    }

    pub(super) fn unreachable(server: &str, error: &dyn Error) -> Self {
        let mut cause = error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        Self::unanswered(format!("cannot reach the API server at {server}: {cause}"))
    }

    /// We refuse the call ourselves, so it certainly changes nothing.
    pub(super) fn not_leader(permission: &str) -> Self {
        let message = format!("will not {permission}: the Lease was not renewed in time");
        Self { code: Some(423), permission: String::new(), message }
    }

    pub(super) fn garbled(error: impl fmt::Display) -> Self {
        Self::unanswered(format!("cannot read the API server's reply: {error}"))
    }

    fn unanswered(message: String) -> Self {
        Self { code: None, permission: String::new(), message }
    }

    fn answered(permission: &str, code: u16, detail: &str) -> Self {
        let detail: String = detail.trim().replace('\n', " ").chars().take(512).collect();
        let message = match code {
            401 => "the API server does not accept our credentials (401 Unauthorized)".into(),
            // Admission webhooks and quotas answer 403 too, but not in these words.
            403 if detail.contains(" cannot ") => {
                format!("missing permission to {permission}: {detail}")
            }
            _ => format!("cannot {permission}: {detail} ({code})"),
        };
        let permission = if code == 401 { "" } else { permission }.into();
        Self { code: Some(code), permission, message }
    }

    /// Logs one line a minute for each cause, however many calls it fails.
    pub fn log(&self) {
        type Cause = (Option<u16>, String);
        static LOGGED: Mutex<BTreeMap<Cause, Instant>> = Mutex::new(BTreeMap::new());
        let mut logged = LOGGED.lock().unwrap_or_else(PoisonError::into_inner);
        logged.retain(|_, when| when.elapsed() < Duration::from_secs(60));
        logged.entry((self.code, self.permission.clone())).or_insert_with(|| {
            tracing::warn!("{self}");
            Instant::now()
        });
    }

    /// Whether the server turned the call down, so that it certainly changed nothing.
    pub fn is_refusal(&self) -> bool {
        self.code.is_some_and(|code| (400..500).contains(&code) && code != 408)
    }

    /// Whether the server is there but cannot serve us just now.
    pub fn is_passing(&self) -> bool {
        self.code.is_some_and(|code| matches!(code, 410 | 429 | 500..))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
