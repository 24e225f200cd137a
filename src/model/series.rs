//! A price or an intensity over time, with a forecast for the times that it does not cover.

use std::ops::Range;

use anyhow::{Result, ensure};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// The profile is the mean of this many of the last weeks.
const PROFILE_WEEKS: i64 = 4;

/// A gap of this many of the usual steps, and hours, is an outage.
const LONG_GAP: i64 = 12;

/// Times are Unix seconds. A value holds until the next one, and the last for as long as is usual.
#[derive(Debug, PartialEq)]
pub struct Series {
    known: Steps,
    /// A week by the hour, from where the known values end. It repeats both ways.
    profile: Steps,
}

#[derive(Debug, PartialEq)]
struct Steps {
    /// Each time at which the value changes, with the integral up to it, in value-hours.
    edges: Box<[(i64, f64)]>,
}

impl Steps {
    fn new(start: i64, ends_and_values: impl Iterator<Item = (i64, f64)>) -> Self {
        let later = ends_and_values.scan((start, 0.0), |edge, (end, value)| {
            *edge = (end, edge.1 + value * (end - edge.0) as f64 / HOUR as f64);
            Some(*edge)
        });
        Self { edges: [(start, 0.0)].into_iter().chain(later).collect() }
    }

    fn span(&self) -> Range<i64> {
        self.edges[0].0..self.edges[self.edges.len() - 1].0
    }

    /// `time` must be within the span.
    fn up_to(&self, time: f64) -> f64 {
        let next = self.edges.partition_point(|&(edge, _)| edge as f64 <= time);
        let next = next.clamp(1, self.edges.len() - 1);
        let ((from, before), (to, after)) = (self.edges[next - 1], self.edges[next]);
        before + (after - before) * (time - from as f64) / (to - from) as f64
    }

    fn mean(&self, times: Range<i64>) -> f64 {
        let integral = self.up_to(times.end as f64) - self.up_to(times.start as f64);
        integral * HOUR as f64 / (times.end - times.start) as f64
    }
}

/// Where a feed was out for long, each hour takes the value of a week before, or else of a day.
fn without_gaps(points: &[(i64, f64)], step: i64) -> Vec<(i64, f64)> {
    let mut filled: Vec<(i64, f64)> = Vec::with_capacity(points.len());
    for &(time, value) in points {
        let gap = filled.last().map_or(0..0, |&(last, _)| last + step..time);
        let is_long = gap.end - gap.start >= LONG_GAP * step.max(HOUR);
        for hour in gap.step_by(HOUR as usize).take_while(|_| is_long) {
            let at = |time| filled[..filled.partition_point(|&(it, _)| it <= time)].last().copied();
            filled.extend(at(hour - WEEK).or(at(hour - DAY)).map(|(_, value)| (hour, value)));
        }
        filled.push((time, value));
    }
    filled
}

impl Series {
    /// `points` must be in order of time, with no time twice.
    pub fn new(points: &[(i64, f64)]) -> Result<Self> {
        ensure!(!points.is_empty(), "there is no value in this series");
        let mut steps = Vec::from_iter(points.windows(2).map(|pair| pair[1].0 - pair[0].0));
        steps.sort_unstable();
        let step = *steps.get(steps.len() / 2).unwrap_or(&HOUR);
        ensure!(step >= 60, "the times are {step} s apart; write them like 2027-03-01 22:00");
        let points = without_gaps(points, step);
        let end = points[points.len() - 1].0 + step;
        let ends = points[1..].iter().map(|&(time, _)| time).chain([end]);
        let known = Steps::new(points[0].0, ends.zip(points.iter().map(|&(_, value)| value)));

        let span = known.span();
        // Less than a week gives a daily profile, and less than a day its mean.
        let period = [WEEK, DAY].into_iter().find(|&period| end - span.start >= period);
        let typical = |hour: i64| {
            let Some(period) = period else { return known.mean(span.clone()) };
            let count = (end - span.start).min(PROFILE_WEEKS * WEEK) / period;
            let starts = (1..=count).map(|back| end - back * period + hour * HOUR % period);
            starts.map(|start| known.mean(start..start + HOUR)).sum::<f64>() / count as f64
        };
        let hours = (0..WEEK / HOUR).map(|hour| (end + (hour + 1) * HOUR, typical(hour)));
        Ok(Self { profile: Steps::new(end, hours), known })
    }

    /// The times for which it has values of its own.
    pub fn span(&self) -> Range<i64> {
        self.known.span()
    }

    /// In value-hours.
    pub fn integral(&self, times: Range<f64>) -> f64 {
        self.up_to(times.end) - self.up_to(times.start)
    }

    fn up_to(&self, time: f64) -> f64 {
        let Range { start, end } = self.span();
        let covered = time.clamp(start as f64, end as f64);
        let forecast =
            if covered == time { 0.0 } else { self.typical(time) - self.typical(covered) };
        self.known.up_to(covered) + forecast
    }

    /// The profile's integral, from its own start.
    fn typical(&self, time: f64) -> f64 {
        let Range { start, end } = self.profile.span();
        let weeks = ((time - start as f64) / WEEK as f64).floor();
        weeks * self.profile.up_to(end as f64) + self.profile.up_to(time - weeks * WEEK as f64)
    }

    /// When, within `times`, the value may change.
    pub fn edges(&self, times: Range<i64>) -> impl Iterator<Item = i64> {
        let (span, edges) = (self.span(), &self.known.edges);
        let first = edges.partition_point(|&(edge, _)| edge < times.start);
        let known = edges[first..].iter().map(|&(edge, _)| edge);
        let first_hour = times.start + (span.end - times.start).rem_euclid(HOUR);
        let hours = (first_hour..times.end).step_by(HOUR as usize);
        let forecast = hours.filter(move |hour| !span.contains(hour));
        known.take_while(move |&edge| edge < times.end).chain(forecast)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hourly(hours: i64, value: impl Fn(i64) -> f64) -> Series {
        Series::new(&Vec::from_iter((0..hours).map(|hour| (hour * HOUR + 1800, value(hour)))))
            .unwrap()
    }

    fn at(series: &Series, hour: i64) -> f64 {
        let start = (hour * HOUR + 1800) as f64;
        (series.integral(start..start + HOUR as f64) * 1e6).round() / 1e6
    }

    #[test]
    fn each_value_holds_for_its_hour_even_if_negative() {
        let series = hourly(3, |hour| [10.0, -4.0, 2.0][hour as usize]);
        assert_eq!(series.integral(3600.0..10_800.0), 5.0 - 4.0 + 1.0);
        assert_eq!(
            Vec::from_iter(series.edges(0..17_000)),
            [1800, 5400, 9000, 12_600, 12_600, 16_200]
        );
    }

    #[test]
    fn outside_it_the_last_four_weeks_repeat() {
        let series = hourly(6 * 168, |hour| (hour % 168 + 1000 * (hour / 168)) as f64);
        for week in [-3, 6, 7, 200] {
            assert_eq!(at(&series, week * 168 + 17), 3517.0, "week {week}");
        }
    }

    #[test]
    fn a_spike_does_not_last_through_an_outage() {
        let hours = (0..200).chain([900]).map(|hour| {
            (hour * HOUR + 1800, if hour == 199 { 5000.0 } else { (hour % 168) as f64 })
        });
        let series = Series::new(&Vec::from_iter(hours)).unwrap();
        assert_eq!([199, 200, 600].map(|hour| at(&series, hour)), [5000.0, 32.0, 96.0]);
    }

    #[test]
    fn a_short_series_repeats_its_days_or_its_mean() {
        assert_eq!(at(&hourly(48, |hour| hour as f64), 24 * 9 + 5), 17.0);
        assert_eq!(at(&hourly(5, |hour| hour as f64), 100), 2.0);
    }
}
