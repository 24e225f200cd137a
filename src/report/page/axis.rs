//! A scale with round marks.

use std::fmt;

use crate::report::text::short_number;

const MOST_STEPS: f64 = 5.0;

pub struct Axis {
    from: f64,
    to: f64,
    pub ticks: Vec<Tick>,
}

pub struct Tick {
    pub at: Percent,
    pub label: String,
}

/// A share of a chart's width or height.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent {
    hundredths: i32,
}

impl Percent {
    pub fn of(part: f64, whole: f64) -> Self {
        Self { hundredths: (part / whole * 1e4).round() as i32 }
    }

    /// From the other end, since a drawing's heights count down.
    pub fn flipped(self) -> Self {
        Self { hundredths: 10_000 - self.hundredths }
    }

    /// Points in the same half percent overlap.
    pub fn roughly(self) -> i32 {
        self.hundredths / 50
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (f64::from(self.hundredths) / 100.0).fmt(f)
    }
}

impl Axis {
    /// From a round number up to `least`, to one from `most` on.
    pub fn around(least: f64, most: f64) -> Self {
        let step = round_step(if most > least { most - least } else { most.abs().max(1.0) });
        let from = (least / step).floor() * step;
        Self::marked(from, ((most / step).ceil() * step).max(from + step), step, "")
    }

    pub fn over(values: impl Iterator<Item = f64> + Clone) -> Self {
        Self::around(values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max))
    }

    /// For logarithms, from the mark below them to the one above. A mark has its value and its label.
    pub fn of_logarithms(values: impl Iterator<Item = f64> + Clone, marks: &[(f64, &str)]) -> Self {
        let (least, most) =
            (values.clone().fold(f64::MAX, f64::min) - 0.2, values.fold(f64::MIN, f64::max) + 0.2);
        let places = marks.iter().map(|&(value, label)| (value.ln(), label));
        let from = places.clone().rfind(|&(at, _)| at <= least).map_or(least, |(at, _)| at);
        let to = places.clone().find(|&(at, _)| at >= most).map_or(most, |(at, _)| at);
        let ticks = places.filter(|(at, _)| (from..=to).contains(at));
        Self {
            from,
            to,
            ticks: ticks
                .map(|(at, label)| Tick {
                    at: Percent::of(at - from, to - from),
                    label: label.into(),
                })
                .collect(),
        }
    }

    /// From 0 to exactly `length`.
    pub fn up_to(length: f64, unit: &str) -> Self {
        Self::marked(0.0, length, round_step(length), unit)
    }

    fn marked(from: f64, to: f64, step: f64, unit: &str) -> Self {
        let mut axis = Self { from, to, ticks: Vec::new() };
        let values =
            (0..=((to - from) / step + 1e-6) as i32).map(|nth| from + f64::from(nth) * step);
        let tick = |value| Tick { at: axis.place(value), label: short_number(value) + unit };
        axis.ticks = values.map(tick).collect();
        axis
    }

    pub fn place(&self, value: f64) -> Percent {
        Percent::of(value - self.from, self.to - self.from)
    }
}

/// 1, 2 or 5 times a power of ten.
fn round_step(range: f64) -> f64 {
    let power = 10f64.powf((range / MOST_STEPS).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|it| it * power)
        .find(|step| range / step <= MOST_STEPS)
        .unwrap_or(10.0 * power)
}
