//! Tunes a policy: classifies a workload, searches the settings by replaying it, and remembers what worked.

mod classes;
mod controller;
mod errand;
mod history;
mod mix;
mod search;
mod space;
mod spell;
mod subject;
mod tuner;
mod tuning;
mod yardstick;

pub use classes::{Class, classify};
pub use controller::Announcement;
pub use errand::{Errand, Finding};
pub use history::History;
pub use mix::Mix;
pub use search::{Budget, Progress, Trial};
pub use subject::Subject;
pub use tuner::{Tuner, add_pilot};
pub use tuning::{Best, Tuning};
pub use yardstick::{Comparison, Yardstick};
