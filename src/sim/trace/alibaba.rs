//! Alibaba's 2023 GPU trace: its pod lists, and its node lists.

use anyhow::Result;

use super::{Builder, Life, Sketch, Task};
use crate::files::table::{self, Column, Row, Table};
use crate::model::{Node, Resource, Text, cloud};
use crate::sim::format::Opened;
use crate::sim::site::Given;

// The names in the trace's own node manifests.
/// Thousandths of a GPU.
pub const GPU_SHARES: &str = "alibabacloud.com/gpu-milli";
const GPU_COUNT: &str = "alibabacloud.com/gpu-count";
const CARD_MODEL: &str = "alibabacloud.com/gpu-card-model";
const PODS_EACH: i64 = 1001;

/// What both lists have.
struct Size {
    cpu: Column,
    memory: Column,
    gpus: Column,
}

impl Size {
    fn of(table: &Table, gpus: &str) -> Result<Self> {
        Ok(Self {
            cpu: table.column(&["cpumilli"])?,
            memory: table.column(&["memorymib"])?,
            gpus: table.column(&[gpus])?,
        })
    }

    /// Millicores, bytes and GPUs.
    fn read(&self, row: &Row) -> Result<[i64; 3]> {
        let amount =
            |column, unit: f64| anyhow::Ok((row.require(column, table::amount)? * unit) as i64);
        Ok([
            amount(&self.cpu, 1.0)?,
            amount(&self.memory, f64::from(1 << 20))?,
            amount(&self.gpus, 1.0)?,
        ])
    }
}

struct PodColumns {
    name: Column,
    size: Size,
    gpu_share: Column,
    models: Option<Column>,
    /// Of creation, scheduling and deletion. Some lists have none.
    times: Option<[Column; 3]>,
}

impl PodColumns {
    fn of(table: &Table) -> Result<Self> {
        let times = |created| {
            anyhow::Ok([
                created,
                table.column(&["scheduledtime"])?,
                table.column(&["deletiontime"])?,
            ])
        };
        Ok(Self {
            name: table.column(&["name"])?,
            size: Size::of(table, "numgpu")?,
            gpu_share: table.column(&["gpumilli"])?,
            models: table.optional(&["gpuspec"])?,
            times: table.optional(&["creationtime"])?.map(times).transpose()?,
        })
    }
}

pub fn read_pods(files: Vec<Opened>, trace: &mut Builder) -> Result<()> {
    files.into_iter().try_for_each(|file| {
        file.each_row(PodColumns::of, |columns, row| read_pod(columns, row, trace))
    })
}

fn read_pod(columns: &PodColumns, row: &Row, trace: &mut Builder) -> Result<()> {
    let name = row.require(&columns.name, Ok)?;
    let [millicores, bytes, gpus] = columns.size.read(row)?;
    let share = row.require(&columns.gpu_share, table::amount)? as i64;
    let models = row
        .parse(&columns.models, |text| Ok(text.split('|').map(|it| it.trim().into()).collect()))?;
    let (arrival, life) = match &columns.times {
        Some([created, scheduled, deleted]) => {
            let arrival = row.require(created, table::seconds)?;
            let deleted = row.require(deleted, table::seconds)?;
            match row.parse(scheduled, table::seconds)?.map(|scheduled| deleted - scheduled) {
                None => return trace.skip("it never ran"),
                Some(..=0) => return trace.skip("its run time is 0"),
                Some(run_time) => (arrival, Life::Runs(run_time)),
            }
        }
        None => {
            trace.note("the list has no times, so its pods arrive together and stay");
            (0, Life::Endless)
        }
    };
    let shape = trace.sketch(Sketch {
        millicores,
        bytes,
        accelerators: Some((GPU_SHARES, gpus.saturating_mul(share))),
        node_labels: Vec::from_iter(models.map(|models| (CARD_MODEL.into(), models))),
        ..Sketch::default()
    })?;
    trace.add(Task::new(name, shape, arrival, life))
}

pub fn read_nodes(files: Vec<Opened>) -> Result<Vec<Given>> {
    let mut nodes = Vec::new();
    let columns = |table: &Table| {
        Ok((table.column(&["sn"])?, Size::of(table, "gpu")?, table.optional(&["model"])?))
    };
    for file in files {
        file.each_row(columns, |(name, size, model), row| {
            let (name, [millicores, bytes, gpus]) = (row.require(name, Ok)?, size.read(row)?);
            let model = row.parse(model, Ok)?.map(|model| (CARD_MODEL, model));
            let amounts = [
                ("cpu", millicores),
                ("memory", bytes),
                ("pods", PODS_EACH),
                (GPU_COUNT, gpus),
                (GPU_SHARES, gpus.saturating_mul(1000)),
            ];
            nodes.push(Given::lasting(Node {
                name: Text::from(name),
                labels: model.into_iter().chain([(cloud::HOST_KEY, name)]).collect(),
                allocatable: amounts
                    .into_iter()
                    .map(|(name, it)| (Resource::named(name), it))
                    .collect(),
                ..Node::default()
            }));
            Ok(())
        })?;
    }
    Ok(nodes)
}
