//! What a job says of its time, and which earlier jobs it is like.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use jiff::{SignedDuration, Timestamp};

use super::Text;

/// Durations are in seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timing {
    /// Jobs of one kind learn from each other.
    pub kind: Option<Text>,
    pub declared: Option<u32>,
    /// Its kubelet ends it after this long.
    pub limit: Option<u32>,
    /// Only while it is pending, like the next.
    pub due: Option<Due>,
    /// Only if it is due, and has been through an API server.
    pub created: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Due {
    FinishBy(Timestamp),
    /// From its creation.
    FinishWithin(SignedDuration),
    /// A replay's slack.
    StartBy(Timestamp),
}

impl Timing {
    /// Jobs that share this, and start together, are expected to end together. It is never 0.
    pub fn cohort(&self) -> u32 {
        FixedState::default().hash_one((&self.kind, self.declared, self.limit)) as u32 | 1
    }
}

/// `namespace/stem`, where the stem is a Job's or pod's name less what differs from run to run.
pub fn kind_of(namespace: &str, name: &str) -> Option<Text> {
    // A CronJob names each Job after itself and the minute, counted from 1970.
    let is_minute = |word: &str| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_digit());
    let mut kind = Text::from(namespace);
    let mut add = |word: &str| {
        kind.push(if kind.len() == namespace.len() { '/' } else { '-' });
        kind.push_str(word);
    };
    match name.rsplit_once('-') {
        Some((cron_job, minute)) if is_minute(minute) => add(cron_job),
        _ => {
            let mut after = None;
            for word in name.split('-') {
                let is_dropped = is_generated(word, after);
                after = Some(is_dropped);
                if !is_dropped {
                    add(word);
                }
            }
        }
    }
    (kind.len() > namespace.len()).then_some(kind)
}

/// A number, a hash, part of a UUID, or the suffix of a `generateName`. Only a number can lead.
/// `after` is whether the word before was one.
fn is_generated(word: &str, after: Option<bool>) -> bool {
    const SUFFIX_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let word = word.as_bytes();
    let is_suffix = word.len() == 5 && word.iter().all(|byte| SUFFIX_LETTERS.contains(byte));
    let is_hex = word.len() >= if after == Some(true) { 4 } else { 7 }
        && word.iter().all(u8::is_ascii_hexdigit);
    // `resnet50` and `llama70b` are words.
    let switches =
        word.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    let is_jumble = word.len() >= 8 && switches.count() >= 4;
    word.iter().all(u8::is_ascii_digit) || after.is_some() && (is_suffix || is_hex || is_jumble)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_a_name_less_what_was_generated() {
        for (name, stem) in [
            ("backup-29961234", "backup"),
            ("shard-2-29961234", "shard-2"),
            ("import-x7k2p", "import"),
            ("s3-sync-2027-03-01", "s3-sync"),
            ("etl-bq9zd-extract-1482390561", "etl-extract"),
            ("report-6f1c09be2a7d4411-exec-3", "report-exec"),
            ("train-llama70b-a100-3f2a9c1e-77b0-4c1d-a3fe-0123456789ab", "train-llama70b-a100"),
            ("sales-load-a8s0k2ue", "sales-load"),
        ] {
            assert_eq!(kind_of("data", name).unwrap(), format!("data/{stem}"), "{name}");
        }
        assert_eq!(kind_of("data", "17-4"), None);
        assert_eq!(kind_of("data", ""), None);
    }
}
