//! Durations as people type them.

use anyhow::{Result, anyhow};
use jiff::{SignedDuration, Span, SpanRelativeTo};

/// It may be 0, which alone needs no unit.
pub fn parse_duration(text: &str) -> Result<SignedDuration> {
    let span = if text == "0" { Ok(Span::new()) } else { text.to_lowercase().parse() };
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .filter(|duration| !duration.is_negative())
        .ok_or_else(|| anyhow!("{text:?} is not a duration; write it like 90m, 1h30m or 2d"))
}

/// Such as `90s`, `4h` or `2d`, in the largest unit that divides it.
pub fn write_duration(seconds: u32) -> String {
    let divides = |&(size, _): &(u32, _)| seconds > 0 && seconds.is_multiple_of(size);
    let (size, unit) =
        [(86_400, 'd'), (3600, 'h'), (60, 'm')].into_iter().find(divides).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}
