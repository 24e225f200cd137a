//! Whether our view of one kind of object is whole, and what a new list has left out.

use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashSet;
use tracing::warn;

use crate::k8s::api::Failure;
use crate::model::Text;

#[derive(Default)]
pub struct Listing {
    /// Once it has been answered in any way, nothing waits for it.
    pub is_optional: bool,
    was_forbidden: bool,
    is_current: bool,
    first_listed: Option<Instant>,
    /// The keys that we knew when the list under way began, and that it has not shown yet.
    unseen: HashSet<Text>,
}

impl Listing {
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    pub fn begin<'a>(&mut self, known: impl Iterator<Item = &'a str>) {
        self.is_current &= self.is_optional;
        self.unseen = known.map(Text::from).collect();
    }

    pub fn saw(&mut self, key: &str) {
        self.unseen.remove(key);
    }

    /// Returns the keys that the list left out.
    pub fn end(&mut self) -> HashSet<Text> {
        self.is_current = true;
        self.first_listed.get_or_insert_with(Instant::now);
        std::mem::take(&mut self.unseen)
    }

    /// An optional kind could not be read.
    pub fn go_without(&mut self, failure: &Failure) {
        self.is_current = true;
        match failure.code {
            Some(403) if !std::mem::replace(&mut self.was_forbidden, true) => {
                warn!("{failure}; carrying on without")
            }
            // The watches of nodes and pods report the first two, and the others are routine.
            None | Some(401 | 403 | 404 | 410) => {}
            Some(_) => failure.log(),
        }
    }

    /// At the start, a wrong address or a missing permission ends the program, where it will be
    /// noticed. Later, we wait for the API server to come back.
    pub fn fail(&mut self, failure: Failure) -> Result<()> {
        let was_current = std::mem::take(&mut self.is_current);
        let is_fatal = match self.first_listed {
            None => !failure.is_passing(),
            // The watch that follows the first list needs a permission of its own. After another
            // failure, a 403 may be from a server that has restarted and not yet read its roles.
            Some(listed) => {
                was_current
                    && failure.code == Some(403)
                    && listed.elapsed() < Duration::from_secs(5)
            }
        };
        if is_fatal {
            return Err(failure.into());
        }
        // An expired watch is routine.
        if failure.code != Some(410) {
            failure.log();
        }
        Ok(())
    }
}
