//! A quantity over time, in as many steps as a chart can show.

use std::ops::Range;

use crate::model::time::Millis;

const STEPS: i64 = 160;

#[derive(Default)]
pub struct Series {
    pub span: Range<Millis>,
    pub step: Millis,
    pub values: Vec<f64>,
}

impl Series {
    pub fn over(span: Range<Millis>) -> Self {
        let length = (span.end - span.start).max(1);
        let step = (length - 1) / STEPS + 1;
        Self { span, step, values: vec![0.0; ((length - 1) / step + 1) as usize] }
    }

    /// Gives each step the amount of its part of `times`.
    pub fn add(&mut self, times: Range<Millis>, amount: impl Fn(Range<Millis>) -> f64) {
        let mut from = times.start;
        while from < times.end {
            let nth = (from - self.span.start) / self.step;
            let to = times.end.min(self.span.start + (nth + 1) * self.step);
            self.values[nth as usize] += amount(from..to);
            from = to;
        }
    }

    /// The times of each step, and its value.
    pub fn steps(&self) -> impl Iterator<Item = (Range<Millis>, f64)> {
        let starts = (0..).map(|nth| self.span.start + nth * self.step);
        starts
            .map(|start| start..self.span.end.min(start + self.step))
            .zip(self.values.iter().copied())
    }
}
