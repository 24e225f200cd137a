//! The ConfigMap in which learned durations outlast a restart.
//!
//! Users keep these. A change to what it means needs a new [`VERSION`], and old ones must still open.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{stored, wire};
use crate::model::{History, PastRun, Text};

pub const KEY: &str = "durations.json";
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Stored {
    /// For each run: its Unix end, its seconds, and the seconds that it declared or 0.
    kinds: Vec<(Text, Vec<[u32; 3]>)>,
}

pub fn config_map_name(scheduler: &str) -> Text {
    compact_str::format_compact!("{scheduler}-durations")
}

/// One with no data holds an empty history.
pub fn read(map: &wire::ConfigMap) -> Result<History> {
    let mut history = History::default();
    for (kind, runs) in stored::read(map, KEY, VERSION)?.into_iter().flat_map(|it: Stored| it.kinds)
    {
        for [ended, ran, declared] in runs {
            let declared = (declared > 0).then_some(declared);
            history.learn(&kind, PastRun { ended, ran: ran.max(1), declared });
        }
    }
    Ok(history)
}

/// A kind on each line. If they do not all fit, those that ran longest ago are left out.
pub fn write(history: &History) -> String {
    let lines = history.kinds().into_iter().map(|(kind, runs)| {
        let runs = runs.iter().map(|run| [run.ended, run.ran, run.declared.unwrap_or(0)]);
        json!([kind, Vec::from_iter(runs)]).to_string()
    });
    let mut bytes = 0;
    let lines = Vec::from_iter(lines.take_while(|line| {
        bytes += line.len() + 2;
        bytes <= stored::MOST_BYTES
    }));
    format!("{{\"version\": {VERSION}, \"kinds\": [\n{}\n]}}\n", lines.join(",\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As released. Never edit it.
    const VERSION_1: &str = r#"{"version": 1, "kinds": [
["data/backup",[[1799020800,610,3600],[1798934400,590,0]]],
["ci/build",[[1799000000,45,0]]]
]}
"#;

    fn parse(text: &str) -> Result<History> {
        read(&wire::ConfigMap { data: [(KEY.into(), text.into())].into(), ..Default::default() })
    }

    #[test]
    fn version_1_opens_whole() {
        let history = parse(VERSION_1).unwrap();
        let latest = PastRun { ended: 1_799_020_800, ran: 610, declared: Some(3600) };
        assert_eq!(history.runs("data/backup")[0], latest);
        assert_eq!(write(&history), VERSION_1);
        let error = format!("{:#}", parse(r#"{"version": 2}"#).unwrap_err());
        assert!(error.contains("of version 2"), "{error}");
    }

    #[test]
    fn a_full_history_is_cut_to_the_latest_kinds_that_fit() {
        let mut history = History::default();
        for (kind, nth) in (0..4000).flat_map(|kind| (0..24).map(move |nth| (kind, nth))) {
            let run = PastRun {
                ended: 1_799_000_000 + kind * 24 + nth,
                ran: 86_400,
                declared: Some(90_000),
            };
            history.learn(&format!("some-namespace/some-nightly-job-{kind}"), run);
        }
        let text = write(&history);
        let kept = parse(&text).unwrap();
        assert!(text.len() < 1 << 20 && kept.kind_count() > 1300, "{}", kept.kind_count());
        assert_eq!(kept.kinds()[..], history.kinds()[..kept.kind_count()]);
    }
}
