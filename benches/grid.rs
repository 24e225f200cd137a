//! A year of jobs over eight electricity grids: lsmos against trying every zone and minute, against
//! staying at home, and against the TimeLine paper's rule.
//!
//! `cargo bench --bench grid -- FOLDER`, where docs/benchmarks.md says what the folder holds.

mod common;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use lsmos::files::Input;
use lsmos::model::parse_time_zone;
use lsmos::model::time::parse_time;
use serde_json::json;

/// Each with the factor that turns its prices into US dollars.
const ZONES: [(&str, &str, f64); 8] = [
    ("US-CAL-CISO", "America/Los_Angeles", 1.0),
    ("US-TEX-ERCO", "America/Chicago", 1.0),
    ("US-NY-NYIS", "America/New_York", 1.0),
    ("DE-LU", "Europe/Berlin", 1.0),
    ("IN-WE", "Asia/Kolkata", 1.0),
    ("SG", "Asia/Singapore", 1.0),
    ("JP-TK", "Asia/Tokyo", 1.0),
    ("AU-NSW", "Australia/Sydney", 0.63056),
];
/// The eve of each change of the clocks in those. Half of the jobs come within two days of one.
const EVES: [&str; 6] = ["03-11", "03-25", "04-01", "09-30", "10-28", "11-04"];
const JOBS: usize = 2000;
/// The paper keeps a smaller job at home. It is lsmos's default for `timeline`.
const THRESHOLD: u32 = 4;
const NEW_YEAR: i64 = 1_672_531_200;

/// Times are seconds from the new year.
struct Job {
    submitted: i64,
    seconds: i64,
    cpus: u32,
    home: usize,
}

struct Zone {
    file: PathBuf,
    time_zone: TimeZone,
    /// The sum of its values up to each minute of the year.
    sums: Vec<f64>,
}

impl Zone {
    /// It reads the file apart from lsmos, by the columns' places.
    fn read(file: PathBuf, column: usize, time_zone: &str, scale: f64) -> Result<Self> {
        let mut sums = vec![0.0];
        for row in csv::Reader::from_reader(Input::open(&file, Input::LARGE)?).into_records() {
            let row = row?;
            let minute = (parse_time(&row[0]).context("no time")?.as_second() - NEW_YEAR) / 60;
            let value = row[column].parse::<f64>()? * scale;
            while sums.len() as i64 <= minute + 60 {
                sums.push(sums[sums.len() - 1] + value);
            }
        }
        Ok(Self { file, time_zone: parse_time_zone(time_zone)?, sums })
    }

    fn cost(&self, job: &Job, start: i64) -> f64 {
        let up_to = |time: i64| {
            let (minute, part) = ((time / 60) as usize, (time % 60) as f64 / 60.0);
            self.sums[minute] * (1.0 - part) + self.sums[minute + 1] * part
        };
        (up_to(start + job.seconds) - up_to(start)) * f64::from(job.cpus)
    }

    /// In seconds from midnight.
    fn clock(&self, time: i64) -> i64 {
        let offset = self.time_zone.to_offset(Timestamp::constant(NEW_YEAR + time, 0));
        (time + i64::from(offset.seconds())).rem_euclid(86_400)
    }
}

fn jobs() -> Result<Vec<Job>> {
    let mut rng = Rng::with_seed(6);
    let job = |nth: usize| {
        let eve = parse_time(&format!("2023-{}", EVES[nth / 2 % 6])).context("no date")?;
        let minute = match nth % 2 {
            0 => (eve.as_second() - NEW_YEAR) / 60 + rng.i64(0..2 * 1440),
            _ => rng.i64(1440..360 * 1440),
        };
        let (seconds, cpus) = (60 * rng.i64(10..720), 1 << rng.u32(0..6));
        Ok(Job { submitted: minute * 60, seconds, cpus, home: rng.usize(..ZONES.len()) })
    };
    (0..JOBS).map(job).collect()
}

/// The zone and the start of each job.
fn placed_by_lsmos(
    jobs: &[Job],
    zones: &[Zone],
    measure: &str,
    slack: i64,
) -> Result<Vec<(usize, i64)>> {
    let folder = tempfile::tempdir()?;
    let mut trace = "name,submitted,duration,cpu\n".to_owned();
    for (nth, Job { submitted, seconds, cpus, .. }) in jobs.iter().enumerate() {
        writeln!(trace, "{nth},{},{seconds},{cpus}", NEW_YEAR + submitted)?;
    }
    let size = json!({"cpu": 10_000, "memory": "1Pi", "pods": 10_000});
    let pools = (0..zones.len()).map(|nth| {
        json!({"name": format!("{nth}"), "min": 1, "max": 1, "allocatable": size, "labels": {"grid": ZONES[nth].0}})
    });
    let rules = zones.iter().zip(ZONES).map(|(zone, (name, time_zone, rate))| {
        let feed =
            json!({"file": zone.file, "scale": if measure == "carbon" { 1.0 } else { rate }});
        json!({"match": {"grid": name}, "timeZone": time_zone, measure: feed})
    });
    let preset = if measure == "carbon" { "carbon" } else { "cost" };
    let policy = json!({"spec": {"preset": preset, "prices": Vec::from_iter(rules)}}).to_string();
    let fleet = json!({"kind": "Fleet", "pools": Vec::from_iter(pools)}).to_string();
    let mut command = common::simulate();
    for (option, text) in [("trace", trace), ("cluster", fleet), ("policy", policy)] {
        std::fs::write(folder.path().join(option), text)?;
        command.arg(format!("--{option}={option}"));
    }
    command.args(["--compare=lsmos", "--durations=exact", "--placements=out"]);
    common::runs_of(command.arg(format!("--slack={slack}s")).current_dir(&folder))?;

    let mut placed = vec![(usize::MAX, 0); jobs.len()];
    for row in csv::Reader::from_path(folder.path().join("out"))?.into_records() {
        let row = row?;
        let nth: usize = row[1].trim_start_matches("default/").parse()?;
        placed[nth] = (row[3].parse()?, row[6].parse::<f64>()? as i64 - NEW_YEAR);
    }
    Ok(placed)
}

/// A large job goes where the clock differs most from that at home.
fn by_the_paper<'a>(job: &Job, zones: &'a [Zone]) -> &'a Zone {
    let home = &zones[job.home];
    let gap = |zone: &&Zone| {
        let ahead = (zone.clock(job.submitted) - home.clock(job.submitted)).abs();
        ahead.min(86_400 - ahead)
    };
    zones.iter().max_by_key(gap).filter(|_| job.cpus >= THRESHOLD).unwrap_or(home)
}

fn measure(folder: &Path, jobs: &[Job], measure: &str) -> Result<()> {
    let zone = |(name, time_zone, rate)| match measure {
        "carbon" => {
            Zone::read(folder.join(format!("carbon/{name}_2023_hourly.csv.gz")), 5, time_zone, 1.0)
        }
        _ => Zone::read(
            folder.join(format!("price/{name}_electricity_prices_2023.csv.gz")),
            2,
            time_zone,
            rate,
        ),
    };
    let zones = ZONES.into_iter().map(zone).collect::<Result<Vec<_>>>()?;
    let at_home: f64 = jobs.iter().map(|job| zones[job.home].cost(job, job.submitted)).sum();
    let paper: f64 =
        jobs.iter().map(|job| by_the_paper(job, &zones).cost(job, job.submitted)).sum();
    println!("{measure}: TimeLine's rule comes to {:.3} of staying at home", paper / at_home);
    for hours in [0, 4, 24] {
        let (mut ours, mut least, mut worst, mut over) = (0.0, 0.0, 0f64, 0);
        for (job, (zone, start)) in
            jobs.iter().zip(placed_by_lsmos(jobs, &zones, measure, hours * 3600)?)
        {
            let starts = (job.submitted..=job.submitted + hours * 3600).step_by(60);
            let every =
                starts.flat_map(|start| zones.iter().map(move |zone| zone.cost(job, start)));
            let (found, best) = (zones[zone].cost(job, start), every.fold(f64::MAX, f64::min));
            let excess = (found - best) / best.abs().max(f64::MIN_POSITIVE);
            (ours, least, worst) = (ours + found, least + best, worst.max(excess));
            over += usize::from(excess > 0.01);
        }
        println!(
            "  slack {hours:2} h: {:.3} of home, {:.3} of TimeLine; over brute force by {:.2}% in all, {:.2}% at worst, and by more than 1% for {over} jobs",
            ours / at_home,
            ours / paper,
            100.0 * (ours - least) / f64::abs(least),
            100.0 * worst,
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let (folder, jobs) = (common::data_folder()?.join("grid"), jobs()?);
    ["electricity", "carbon"].into_iter().try_for_each(|name| measure(&folder, &jobs, name))
}
