//! The placed pods by UID. There may be millions, so the table holds no key beside each.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashSet;

use crate::model::Pod;

#[derive(Default)]
pub struct Placed(HashSet<ByUid>);

impl Placed {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, uid: &str) -> Option<&Arc<Pod>> {
        self.0.get(uid).map(|it| &it.0)
    }

    pub fn insert(&mut self, pod: Arc<Pod>) {
        self.0.replace(ByUid(pod));
    }

    pub fn remove(&mut self, uid: &str) -> Option<Arc<Pod>> {
        self.0.take(uid).map(|it| it.0)
    }

    pub fn values(&self) -> impl Iterator<Item = &Arc<Pod>> + Clone {
        self.0.iter().map(|it| &it.0)
    }
}

struct ByUid(Arc<Pod>);

impl Borrow<str> for ByUid {
    fn borrow(&self) -> &str {
        &self.0.uid
    }
}

impl Hash for ByUid {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.uid.hash(state);
    }
}

impl PartialEq for ByUid {
    fn eq(&self, other: &Self) -> bool {
        self.0.uid == other.0.uid
    }
}

impl Eq for ByUid {}
