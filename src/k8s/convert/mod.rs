//! Turns decoded objects into the model.
//!
//! Invariant: this cannot fail. A malformed annotation is left out and reported beside the result.

mod anchors;
mod annotations;
mod blame;
pub(super) mod gang;
mod migration;
pub(super) mod node;
pub(super) mod peers;
mod pod;
mod requests;
mod selector;
mod selector_text;
pub(super) mod storage;
mod timing;
mod unsupported;

pub use anchors::{node_anchor, tenant};
pub use blame::{Blame, blame};
pub use gang::achiever;
pub use node::node;
pub use pod::pod;
pub use requests::rounded;
pub use selector_text::parse_selector;
pub use timing::{Commitment, commitment, past_run};

use crate::model::Text;

/// A model value, and what its owner should be told.
pub struct Converted<T> {
    pub value: T,
    pub warnings: Vec<String>,
}

fn non_empty(text: Text) -> Option<Text> {
    (!text.is_empty()).then_some(text)
}
