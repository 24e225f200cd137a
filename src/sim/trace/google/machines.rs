//! `machine_events`: nodes that come and go.

use anyhow::{Result, bail};
use compact_str::format_compact;
use foldhash::HashMap;

use super::{BYTES, MILLICORES, OPENING, id, time};
use crate::files::table::{self, Column, Row};
use crate::model::time::Millis;
use crate::model::{Node, Resource, Text, cloud};
use crate::sim::format::Opened;
use crate::sim::site::Given;

/// Borg has no such limit.
const PODS_EACH: i64 = 10_000;

/// Each spell of each machine. One that changes its size leaves, and joins again.
pub fn read_machines(files: Vec<Opened>) -> Result<Vec<Given>> {
    let (mut spells, mut present) = (Vec::<Given>::new(), HashMap::<Text, usize>::default());
    let names = [(1, "time"), (2, "machine ID"), (3, "event type"), (5, "CPUs"), (6, "memory")];
    let mut read = |[at, machine, event, cpus, memory]: &[Column; 5], row: &Row| {
        row.expect_width(3)?;
        let Some(time) = row.require(at, time)? else { return Ok(()) };
        let name = format_compact!("machine-{}", row.require(machine, id)?);
        let stays = row.require(event, |text| match table::whole(text)? {
            event @ 0..=2 => Ok(event != 1),
            _ => bail!("expected 0 to 2, not {text}"),
        })?;
        let size = row
            .parse(cpus, table::amount)?
            .zip(row.parse(memory, table::amount)?)
            .filter(|_| stays);
        let size = size.map(|(cpus, memory)| {
            let amounts = [(Resource::Cpu, cpus * MILLICORES), (Resource::Memory, memory * BYTES)];
            let amounts = amounts.map(|(resource, amount)| (resource, amount.round() as i64));
            amounts.into_iter().chain([(Resource::Pods, PODS_EACH)]).collect()
        });
        if let Some(spell) = present.get(&name).map(|&index| &mut spells[index]) {
            if stays && size.as_ref().is_none_or(|size| *size == spell.node.allocatable) {
                return Ok(());
            }
            spell.life.end = time;
            present.remove(&name);
        }
        if let Some(allocatable) = size {
            present.insert(name.clone(), spells.len());
            let labels = [(cloud::HOST_KEY, name.clone())].into_iter().collect();
            let mut spell = Given::lasting(Node { name, labels, allocatable, ..Node::default() });
            spell.life.start = if time == OPENING { Millis::MIN } else { time };
            spells.push(spell);
        }
        Ok(())
    };
    for file in files {
        file.each_row(
            |_| Ok(names.map(|(number, name)| Column::numbered(number, name))),
            &mut read,
        )?;
    }
    Ok(spells)
}
