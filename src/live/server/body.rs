//! Reads request bodies, within a limit for each and one for all together.

use std::sync::Arc;

use bytes::Bytes;
use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::plain;

/// So much of each body is outside the shared limit, so that large ones cannot shut out the usual.
const ALLOWANCE: usize = 1 << 20;

pub struct Bodies {
    longest: usize,
    /// A permit for each byte.
    room: Arc<Semaphore>,
}

#[derive(Default)]
pub struct Body {
    pub bytes: Vec<u8>,
    room: Option<OwnedSemaphorePermit>,
}

impl Body {
    /// An answer can be as long as its request, so it keeps that room, and `token`, until it is sent.
    pub fn exchange_for(self, answer: String, token: Arc<()>) -> Bytes {
        struct Unsent {
            answer: String,
            _held: (Option<OwnedSemaphorePermit>, Arc<()>),
        }
        impl AsRef<[u8]> for Unsent {
            fn as_ref(&self) -> &[u8] {
                self.answer.as_bytes()
            }
        }
        Bytes::from_owner(Unsent { answer, _held: (self.room, token) })
    }
}

pub enum Refusal {
    TooLong(usize),
    Crowded,
    Broken(hyper::Error),
}

impl Bodies {
    pub fn new(longest: usize) -> Self {
        Self { longest, room: Semaphore::new(longest).into() }
    }

    pub async fn read(&self, mut incoming: Incoming) -> Result<Body, Refusal> {
        let declared = incoming.size_hint().lower();
        if declared > self.longest as u64 {
            return Err(Refusal::TooLong(self.longest));
        }
        // Room is taken as bytes arrive, so a client that only promises them holds none.
        let mut body =
            Body { bytes: Vec::with_capacity(ALLOWANCE.min(declared as usize)), room: None };
        while let Some(frame) = incoming.frame().await {
            let Ok(data) = frame.map_err(Refusal::Broken)?.into_data() else { continue };
            let length = body.bytes.len() + data.len();
            if length > self.longest {
                return Err(Refusal::TooLong(self.longest));
            }
            let excess = length.saturating_sub(ALLOWANCE).min(data.len());
            let more = self.room.clone().try_acquire_many_owned(excess as u32);
            let more = more.map_err(|_| Refusal::Crowded)?;
            match &mut body.room {
                Some(room) => room.merge(more),
                None => body.room = Some(more),
            }
            body.bytes.extend_from_slice(&data);
        }
        Ok(body)
    }
}

impl From<Refusal> for Response<String> {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::TooLong(limit) => plain(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over {} MiB", limit >> 20),
            ),
            Refusal::Crowded => {
                plain(StatusCode::TOO_MANY_REQUESTS, "too many large bodies at once")
            }
            Refusal::Broken(error) => plain(StatusCode::BAD_REQUEST, error),
        }
    }
}
