//! A decision in words.

use std::fmt;

use super::{Decision, Favour, Feasibility};

/// One line on why the node won or, in kube-scheduler's words, why there is none.
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Feasibility { node_count, feasible, .. } = &self.feasibility;
        if let Some(obstacle) = &self.obstacle {
            return f.write_str(obstacle);
        }
        if feasible.is_clear() {
            f.write_str(&self.feasibility.message())?;
            return self.preemption.iter().try_for_each(|preemption| preemption.fmt(f));
        }
        write!(f, "{}/{node_count} nodes fit", feasible.count_ones(..))?;
        if !self.yielded.is_clear() {
            write!(f, "; {} left to another scheduler for a moment", self.yielded.count_ones(..))?;
        }
        let Some(choice) = &self.choice else { return Ok(()) };
        self.remark.iter().try_for_each(|remark| write!(f, "; {remark}"))?;
        if choice.values.is_empty() {
            return f.write_str("; the pod was nominated to this one");
        }
        for (guard, nodes) in &self.guarded {
            write!(f, "; {guard} guard left out {}", nodes.count_ones(..))?;
        }
        match choice.favour {
            None => write!(f, "; best of {} on the front:", choice.front_size)?,
            Some(Favour::LastWeek) => {
                f.write_str("; this one ends soon, and has time for the pod:")?
            }
            Some(Favour::Group) => {
                f.write_str("; grouped with other waiting pods to fill this one:")?
            }
        }
        choice.values.iter().try_for_each(|&(name, value)| write!(f, " {name}={}", Figure(value)))
    }
}

/// Shows a value to four significant digits.
pub struct Figure(pub f32);

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = f64::from(self.0);
        if value == 0.0 {
            return f.write_str("0");
        }
        let scale = 10f64.powi((3 - value.abs().log10().floor() as i32).max(0));
        let rounded = ((value * scale).round() / scale) as f32;
        if rounded.abs() < 1e-5 { write!(f, "{rounded:e}") } else { write!(f, "{rounded}") }
    }
}
