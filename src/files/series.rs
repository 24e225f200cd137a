//! A series of electricity prices or carbon intensities, from a table.

use anyhow::{Context, Result, bail, ensure};

use super::Input;
use super::table::{self, Column, DateOrder, Layout, Moment, Table};
use crate::model::time::SECOND;
use crate::model::{Feed, Measure, Series};

/// Decades of hourly rows.
pub const MOST_SERIES_BYTES: u64 = 256 << 20;
/// Far above any market's cap in any currency, and low enough that a cost is a finite `f32`.
const MOST_VALUE: f64 = 1e12;
/// A number under this is no Unix time. It is in 1973.
const LEAST_UNIX_TIME: i64 = 100_000_000;

/// The words by which to tell a column, the surest first.
const TIME_WORDS: [&str; 5] = ["utc", "datetime", "timestamp", "time", "date"];
const PRICE_WORDS: [&str; 6] = ["price", "lmp", "rrp", "eurmwh", "usdmwh", "value"];
const CARBON_WORDS: [&str; 6] = ["lca", "lifecycle", "intensity", "co2", "carbon", "value"];

/// A heading with one of these is for times that are not in UTC.
const ZONE_WORDS: [&str; 18] = [
    "cet", "cest", "eet", "bst", "et", "est", "edt", "cst", "cdt", "mst", "pt", "pst", "pdt",
    "ist", "sgt", "jst", "aest", "aedt",
];
const CENT_WORDS: [&str; 11] =
    ["c", "ct", "cts", "cent", "cents", "¢", "p", "pence", "öre", "øre", "ore"];

struct Columns {
    time: Column,
    value: Column,
    /// From the heading's unit to ours.
    factor: f64,
}

pub fn read_series(input: Input, feed: &Feed) -> Result<Series> {
    input.read_with(|input| {
        let layout = layout(input.head())?;
        let table = Table::new(input, layout);
        let Columns { time, value, factor } =
            columns(&table, feed).with_context(|| format!("line {}", table.header_line()))?;
        let is_local = is_local(&time.heading);
        let (mut rows, mut order) = (Vec::new(), DateOrder::default());
        table.each_row(|row| {
            // The hours to come are often listed before their values are known.
            let Some(value) = row.parse(&value, |text| number(text, feed.measure))? else {
                return Ok(());
            };
            let moment = row.require(&time, |text| moment(text, is_local))?;
            rows.push((moment, value * factor, row.line));
            order.see(moment, row.line)
        })?;
        let time_of = order.settle()?;
        let rows =
            rows.into_iter().map(|(moment, value, line)| (time_of(moment) / SECOND, value, line));
        Series::new(&in_order(rows.collect())?)
    })
}

fn is_time(name: &str) -> bool {
    TIME_WORDS.iter().any(|word| name.starts_with(word) || name.ends_with(word))
}

fn layout(head: &[u8]) -> Result<Layout> {
    let is_header = |names: &[String]| {
        names.iter().filter(|name| !name.is_empty()).count() >= 2
            && names.iter().any(|name| is_time(name))
            && !names.iter().any(|name| name.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_row = |cells: &[String]| matches!(cells, [time, _] if moment(time, false).is_ok());
    Layout::by_header(head, is_header)
        .or_else(|| Layout::by_row(head, is_row))
        .context("expected a header such as time,value, and a row for each hour")
}

fn columns(table: &Table, feed: &Feed) -> Result<Columns> {
    if table.headings().is_empty() {
        let (time, value) = (Column::numbered(1, "time"), Column::numbered(2, "value"));
        return Ok(Columns { time, value, factor: 1.0 });
    }
    let named = Vec::from_iter(table.columns().filter(|it| !it.plain_name().is_empty()));
    // Of an interval's two ends, the start.
    let is_end = |it: &&Column| it.plain_name().contains("end");
    let times = Vec::from_iter(named.iter().filter(|it| !is_end(it)).cloned());
    let time = by_words(&times, &TIME_WORDS).into_iter().next();
    let time = time.context("expected a column for the time at which each value begins")?.clone();

    let others = Vec::from_iter(
        named.into_iter().filter(|it| it.index != time.index && !is_time(&it.plain_name())),
    );
    let words = if feed.measure == Measure::Carbon { &CARBON_WORDS[..] } else { &PRICE_WORDS };
    let found = match &feed.column {
        Some(name) => {
            others.iter().filter(|it| it.plain_name() == table::plain_name(name)).collect()
        }
        None if others.len() == 1 => vec![&others[0]],
        None => by_words(&others, words),
    };
    let [value] = found[..] else {
        let headings = Vec::from_iter(others.iter().map(|it| format!("{:?}", it.heading)));
        bail!("set the rule's `column` to the one with the values: {}", headings.join(", "))
    };
    Ok(Columns { time, factor: factor(&value.heading, feed.measure), value: value.clone() })
}

/// Those with the first of the words that any has.
fn by_words<'a>(columns: &'a [Column], words: &[&str]) -> Vec<&'a Column> {
    let with = |word| Vec::from_iter(columns.iter().filter(|it| it.plain_name().contains(word)));
    words.iter().map(with).find(|found| !found.is_empty()).unwrap_or_default()
}

fn has_word(heading: &str, words: &[&str]) -> bool {
    let heading = heading.to_lowercase();
    heading.split(|c: char| !c.is_alphanumeric() && c != '¢').any(|word| words.contains(&word))
}

fn is_local(heading: &str) -> bool {
    let small = heading.to_lowercase();
    let offset = ["utc+", "utc-", "gmt+", "gmt-"].iter().find_map(|it| small.split_once(it));
    small.contains("local")
        || has_word(heading, &ZONE_WORDS)
        || offset.is_some_and(|(_, hours)| hours.contains(|c| matches!(c, '1'..='9')))
}

fn factor(heading: &str, measure: Measure) -> f64 {
    let has = |unit| table::plain_name(heading).contains(unit);
    match measure {
        Measure::Electricity if has("kwh") && has_word(heading, &CENT_WORDS) => 10.0,
        Measure::Electricity if has("kwh") => 1000.0,
        Measure::Carbon if has("lb") && has("mwh") => 0.453_592,
        Measure::Carbon if has("kg") && has("kwh") => 1000.0,
        Measure::Carbon
            if has("mwh") && has_word(heading, &["t", "tco2", "tco2e", "tco2eq", "tonnes"]) =>
        {
            1000.0
        }
        _ => 1.0,
    }
}

fn number(text: &str, measure: Measure) -> Result<f64> {
    let number =
        if measure == Measure::Carbon { table::amount(text) } else { table::number(text) }?;
    ensure!(number.abs() <= MOST_VALUE, "expected at most {MOST_VALUE}, not {text}");
    Ok(number)
}

fn moment(text: &str, is_local: bool) -> Result<Moment> {
    let moment = Moment::parse(text)?;
    let is_count = matches!(moment, Moment::Seconds(time) if time < LEAST_UNIX_TIME * SECOND);
    ensure!(!is_count, "expected a time like 2027-03-01 22:00:00, not {text}");
    let has_offset = || text.parse::<jiff::Timestamp>().is_ok();
    ensure!(!is_local || has_offset(), "a local time needs its offset, like {text}+01:00");
    Ok(moment)
}

/// Takes each row's time, value and line.
fn in_order(mut rows: Vec<(i64, f64, u64)>) -> Result<Vec<(i64, f64)>> {
    rows.sort_by_key(|&(time, ..)| time);
    rows.dedup_by_key(|&mut (time, value, _)| (time, value));
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        bail!(
            "lines {} and {} give one time two values; keep one zone, and write times in UTC",
            pair[0].2,
            pair[1].2
        );
    }
    Ok(rows.into_iter().map(|(time, value, _)| (time, value)).collect())
}
