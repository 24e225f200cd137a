//! Reads request bodies, within a limit for each and one for all together.

use http::{Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::plain;

/// So much of each body is outside the shared limit, so that large ones cannot shut out the usual.
const ALLOWANCE: usize = 1 << 20;

pub struct Bodies {
    longest: usize,
    /// A permit for each byte.
    room: Semaphore,
}

#[derive(Default)]
pub struct Body<'a> {
    pub bytes: Vec<u8>,
    room: Option<SemaphorePermit<'a>>,
}

pub enum Refusal {
    TooLong(usize),
    Crowded,
    Broken(hyper::Error),
}

impl Bodies {
    pub fn new(longest: usize) -> Self {
        Self { longest, room: Semaphore::new(longest) }
    }

    pub async fn read(&self, mut incoming: Incoming) -> Result<Body<'_>, Refusal> {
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
            let more = self.room.try_acquire_many(excess as u32).map_err(|_| Refusal::Crowded)?;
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
