//! Sorts jobs into a few classes, by k-means over the logarithms of their size and duration.
//!
//! The jobs are first summed into a fine grid, so only one pass depends on how many there are.

use fastrand::Rng;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Octaves, Profile, Text, write_duration};

const MOST_CLASSES: usize = 9;
/// One more class must take this much off the mean squared distance, in doublings, of a job from its class.
const PRICE_OF_A_CLASS: f32 = 0.4;
const CELLS_AN_OCTAVE: f32 = 4.0;
const STARTS: usize = 6;
const MOST_ROUNDS: usize = 40;

/// Each word, with the millicores or seconds from which it applies.
const SIZES: [(i64, &str); 5] =
    [(0, "tiny"), (750, "small"), (6_000, "medium"), (48_000, "large"), (384_000, "huge")];
const LENGTHS: [(i64, &str); 5] =
    [(0, "brief"), (45, "short"), (1_200, "hour-long"), (9_000, "long"), (172_800, "lasting")];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: Text,
    #[serde(flatten)]
    pub typical: Profile,
    /// Of the jobs.
    pub share: f64,
}

/// Jobs that are as good as alike: their mean, and their share of all.
#[derive(Clone, Copy)]
struct Cell {
    at: Octaves,
    share: f32,
}

/// A sum of weighted points.
#[derive(Clone, Copy, Default)]
struct Heap {
    sum: [f64; 2],
    weight: f64,
}

impl Heap {
    fn add(&mut self, at: Octaves, weight: f64) {
        self.sum = [0, 1].map(|nth| self.sum[nth] + f64::from(at[nth]) * weight);
        self.weight += weight;
    }

    fn cell(&self, of_all: f64) -> Cell {
        Cell {
            at: self.sum.map(|sum| (sum / self.weight) as f32),
            share: (self.weight / of_all) as f32,
        }
    }
}

/// The shortest class comes first. With no job there is none.
pub fn classify(jobs: impl IntoIterator<Item = Profile>) -> Vec<Class> {
    let (cells, mut rng) = (grid(jobs), Rng::with_seed(0));
    let counts = (1..=MOST_CLASSES.min(cells.len())).flat_map(|count| [count; STARTS]);
    let fits = counts.map(|count| settle(&cells, scatter(&cells, count, &mut rng)));
    let cost =
        |(centres, error): &(Vec<Cell>, f32)| error + PRICE_OF_A_CLASS * centres.len() as f32;
    let (centres, _) = fits.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();

    let mut classes = Vec::from_iter(centres.into_iter().map(describe));
    classes.sort_by_key(|class| (class.typical.seconds, class.typical.millicores));
    let names = Vec::from_iter(classes.iter().map(|class| class.name.clone()));
    for Class { name, typical, .. } in &mut classes {
        if names.iter().filter(|&other| other == name).count() > 1 {
            let cpus = typical.millicores as f64 / 1000.0;
            name.push_str(&format!(" ({cpus} CPU, {})", write_duration(typical.seconds)));
        }
    }
    classes
}

fn grid(jobs: impl IntoIterator<Item = Profile>) -> Vec<Cell> {
    let mut heaps = HashMap::<[u16; 2], Heap>::default();
    for at in jobs.into_iter().map(Profile::octaves) {
        heaps.entry(at.map(|it| (it * CELLS_AN_OCTAVE) as u16)).or_default().add(at, 1.0);
    }
    let mut heaps = Vec::from_iter(heaps);
    heaps.sort_unstable_by_key(|&(place, _)| place);
    let count = heaps.iter().map(|(_, heap)| heap.weight).sum();
    heaps.iter().map(|(_, heap)| heap.cell(count)).collect()
}

/// The index of the nearest centre, and the squared distance to it.
fn nearest(centres: &[Cell], at: Octaves) -> Option<(usize, f32)> {
    let distances = centres.iter().map(|centre| Profile::squared_distance(centre.at, at));
    distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
}

/// k-means++: each next centre is likely to be far from the others.
fn scatter(cells: &[Cell], count: usize, rng: &mut Rng) -> Vec<Cell> {
    let mut centres = Vec::new();
    for _ in 0..count {
        let odds =
            |cell: &Cell| cell.share * nearest(&centres, cell.at).map_or(1.0, |(_, far)| far);
        let mut lot = rng.f32() * cells.iter().map(odds).sum::<f32>();
        let drawn = cells.iter().find(|cell| {
            lot -= odds(cell);
            lot <= 0.0
        });
        centres.push(*drawn.unwrap_or(&cells[0]));
    }
    centres
}

/// Lloyd's rounds. Also returns the mean squared distance.
fn settle(cells: &[Cell], mut centres: Vec<Cell>) -> (Vec<Cell>, f32) {
    let mut last_error = f32::INFINITY;
    for _ in 0..MOST_ROUNDS {
        let (mut heaps, mut error) = ([Heap::default(); MOST_CLASSES], 0.0);
        for cell in cells {
            let (nth, distance) = nearest(&centres, cell.at).unwrap_or_default();
            heaps[nth].add(cell.at, cell.share.into());
            error += cell.share * distance;
        }
        centres =
            heaps.iter().filter(|heap| heap.weight > 0.0).map(|heap| heap.cell(1.0)).collect();
        if std::mem::replace(&mut last_error, error) <= error * 1.001 {
            break;
        }
    }
    (centres, last_error)
}

fn describe(Cell { at, share }: Cell) -> Class {
    let [millicores, seconds] = at.map(|octaves| f64::from(octaves).exp2());
    let unit =
        [86_400.0, 3600.0, 60.0].into_iter().find(|unit| seconds >= 3.0 * unit).unwrap_or(1.0);
    let step = if millicores < 3000.0 { 100.0 } else { 1000.0 };
    let [millicores, seconds] =
        [(millicores, step), (seconds, unit)].map(|(it, step)| ((it / step).round() * step) as i64);
    let word = |words: [(i64, &'static str); 5], amount| {
        words[words.partition_point(|&(from, _)| from <= amount) - 1].1
    };
    Class {
        name: format!("{}, {}", word(SIZES, millicores), word(LENGTHS, seconds)).into(),
        typical: Profile { millicores, seconds: seconds.try_into().unwrap_or(u32::MAX) },
        share: (f64::from(share) * 1e4).round() / 1e4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Up to half again as large or long as `typical`, or as much less.
    fn around(typical: (f64, f64), rng: &mut Rng) -> Profile {
        let mut blur = |value: f64| value * 1.5f64.powf(rng.f64() * 2.0 - 1.0);
        Profile { millicores: blur(typical.0 * 1000.0) as i64, seconds: blur(typical.1) as u32 }
    }

    #[test]
    fn it_finds_as_many_classes_as_were_planted_with_their_shares() {
        let grid = [1.0, 32.0, 1024.0].map(|cpus| [20.0, 900.0, 40_000.0].map(|it| (cpus, it)));
        for seed in 0..90 {
            let (mut rng, mut kinds) = (Rng::with_seed(seed), grid.concat());
            rng.shuffle(&mut kinds);
            kinds.truncate(seed as usize % 9 + 1);
            let classes = classify((0..1800).map(|nth| around(kinds[nth % kinds.len()], &mut rng)));
            assert_eq!(classes.len(), kinds.len(), "seed {seed}: {classes:?}");
            assert!(classes.iter().all(|it| (it.share * kinds.len() as f64 - 1.0).abs() < 0.01));
        }
    }

    #[test]
    fn names_can_be_read_and_differ() {
        let job = |millicores, seconds| Profile { millicores, seconds };
        let names = |jobs: &[Profile]| {
            Vec::from_iter(classify(jobs.to_vec()).into_iter().map(|it| it.name))
        };
        assert_eq!(names(&[job(64_000, 30_000), job(1000, 300)]), ["small, short", "large, long"]);
        assert_eq!(
            names(&[job(1000, 60), job(1000, 900)]),
            ["small, short (1 CPU, 1m)", "small, short (1 CPU, 15m)"]
        );
        assert_eq!(names(&[job(0, 0), job(i64::MAX, u32::MAX)]), ["tiny, brief", "huge, lasting"]);
        assert!(names(&[]).is_empty());
    }
}
