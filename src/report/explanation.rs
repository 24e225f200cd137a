//! An explanation as text for a terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use crate::engine::Figure;
use crate::explain::{Explanation, GangReport, Lifetime, NodeReport, Victims};
use crate::model::{
    Billing, GIB, Goal, Guard, LongRun, Objective, QueueClass, Resource, write_duration,
};
use crate::report::text::{Plain, amount, columns, counted, duration, write_notes};

/// Past these, the rest are only counted. `-o json` has them all.
const MOST_ROWS: usize = 12;
const MOST_NAMES: usize = 4;

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_verdict(f)?;
        writeln!(f)?;
        self.write_stages(f)?;
        self.write_ranking(f)?;
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        write_notes(f, &self.notes)
    }
}

impl Explanation {
    fn write_verdict(&self, f: &mut Formatter) -> fmt::Result {
        let mut subject = Plain(&self.pod).to_string();
        if let Some(placed) = &self.placed {
            writeln!(f, "{subject} is on {}.", Plain(&placed.node))?;
            match &placed.decision {
                Some(decision) => writeln!(f, "As decided then: {}", Plain(decision))?,
                None => writeln!(f, "It carries no lsmos.io/decision, so lsmos did not bind it.")?,
            }
            subject = "Placed afresh, it".into();
        }
        match (&self.chosen, &self.preemption) {
            (Some(node), _) => writeln!(f, "{subject} would go to {}.", Plain(node)),
            (None, Some(Victims { node, victims })) => {
                writeln!(
                    f,
                    "{subject} would go to {} after preempting {}.",
                    Plain(node),
                    Plain(&victims.join(", "))
                )
            }
            (None, None) if self.held.is_some() => {
                writeln!(f, "{subject} would be {}.", Plain(&self.message))
            }
            (None, None) => writeln!(f, "{subject} would stay pending: {}", Plain(&self.message)),
        }
    }

    fn write_policy(&self, f: &mut Formatter) -> fmt::Result {
        let goals: Vec<_> = self.goals.iter().filter(|it| it.has_say()).map(goal).collect();
        let tuned =
            self.tuned_since.map(|since| format!(", as tuned at {since:.0}")).unwrap_or_default();
        writeln!(f, "Policy    {}{tuned}: {}", Plain(&self.policy), goals.join(", "))?;
        let weights @ LongRun { overhang, youth, vacancy } = self.settings.long_run;
        if weights != LongRun::default() {
            writeln!(
                f,
                "          longRun has overhang {overhang}, youth {youth} and vacancy {vacancy}"
            )?;
        }
        self.class.iter().try_for_each(|QueueClass { name, yields, .. }| {
            let name =
                name.as_ref().map(|name| format!(" \"{}\"", Plain(name))).unwrap_or_default();
            writeln!(f, "Queue     its class{name} yields for {}", write_duration(*yields))
        })
    }

    fn write_stages(&self, f: &mut Formatter) -> fmt::Result {
        let requests = self.requests.iter().filter(|(resource, _)| **resource != Resource::Pods);
        let requests: Vec<_> =
            requests.map(|(resource, amount)| request(resource, amount)).collect();
        let requests = if requests.is_empty() { "none".into() } else { requests.join(", ") };
        writeln!(f, "Requests  {}", Plain(&requests))?;
        self.lifetime
            .iter()
            .try_for_each(|it| writeln!(f, "Runs for  {}", Plain(&lifetime(it))))?;
        if let Some(GangReport { name, size, running, pending, fit }) = &self.gang {
            let size = size.map_or("unknown size".into(), |size| size.to_string());
            let name = Plain(name);
            writeln!(
                f,
                "Gang      {name}, of {size}: {running} running, and {fit} of {pending} pending fit"
            )?;
        }
        self.write_policy(f)?;

        let count =
            |test: fn(&NodeReport) -> bool| self.nodes.iter().filter(|node| test(node)).count();
        writeln!(f, "Filters   {} of {} nodes fit", count(|node| node.feasible), self.nodes.len())?;
        let mut by_reason: BTreeMap<&str, Vec<&NodeReport>> = BTreeMap::new();
        for node in &self.nodes {
            node.reasons.iter().for_each(|reason| by_reason.entry(reason).or_default().push(node));
        }
        let mut by_reason: Vec<_> = by_reason.into_iter().collect();
        by_reason.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        for (reason, nodes) in by_reason {
            writeln!(f, "          {} {}: {}", nodes.len(), Plain(reason), names(&nodes))?;
            let details: BTreeSet<_> = nodes.iter().flat_map(|node| &node.details).collect();
            for detail in details.into_iter().take(MOST_NAMES) {
                writeln!(f, "            {}", Plain(detail))?;
            }
        }

        let mut heading = "Guards";
        for guard in Guard::IN_ORDER {
            let removed: Vec<_> =
                self.nodes.iter().filter(|n| n.removed_by == Some(guard)).collect();
            if !removed.is_empty() {
                let heading = std::mem::take(&mut heading);
                writeln!(f, "{heading:10}{guard} left out {}: {}", removed.len(), names(&removed))?;
            }
        }
        match count(|node| node.on_front) {
            0 if self.chosen.is_some() => writeln!(f, "Front     none, as the pod is nominated"),
            0 => Ok(()),
            on_front => {
                let ranked = count(|node| node.feasible && node.removed_by.is_none());
                writeln!(f, "Front     {on_front} of the {ranked} left")
            }
        }
    }

    fn write_ranking(&self, f: &mut Formatter) -> fmt::Result {
        let is_chosen = |node: &NodeReport| Some(&node.name) == self.chosen.as_ref();
        let mut nodes: Vec<_> = self.nodes.iter().filter(|node| node.feasible).collect();
        if nodes.is_empty() {
            return Ok(());
        }
        let leading = self.goals.iter().position(Goal::has_say).unwrap_or(0);
        nodes.sort_by(|a, b| {
            let standing =
                |node: &NodeReport| (!is_chosen(node), !node.on_front, node.removed_by.is_some());
            let (ours, theirs) = (a.objectives[leading].1, b.objectives[leading].1);
            standing(a).cmp(&standing(b)).then(ours.total_cmp(&theirs))
        });

        let objectives = self.goals.iter().map(|goal| self.heading(goal.objective));
        let (before, after) = (["NODE", "STANDING"], ["PRICE", "PRICE FROM", "LOCAL TIME"]);
        let headings =
            before.map(String::from).into_iter().chain(objectives).chain(after.map(String::from));
        let rows = nodes.iter().take(MOST_ROWS).map(|node| {
            let standing = match node.removed_by {
                _ if is_chosen(node) => "chosen".into(),
                Some(guard) => format!("{guard} guard"),
                None if node.on_front => "front".into(),
                None if self.nodes.iter().any(|node| node.on_front) => "dominated".into(),
                None => "fits".into(),
            };
            let values = node.objectives.iter().map(|&(objective, value)| amount(objective, value));
            let time = node.local_time.iter().chain(&node.time_zone).cloned().collect::<Vec<_>>();
            let last = [price(node), node.price.source.clone(), time.join(" ")];
            [Plain(&node.name).to_string(), standing].into_iter().chain(values).chain(last)
        });
        writeln!(
            f,
            "\n{}",
            columns(headings, rows, before.len()..before.len() + self.goals.len())
        )?;
        match nodes.len().saturating_sub(MOST_ROWS) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more that fit; -o json lists every node"),
        }
    }

    fn heading(&self, objective: Objective) -> String {
        match objective {
            Objective::Cost => return format!("COST OF {:#}", self.costed_time),
            Objective::LongRunCost => "IN THE LONG RUN",
            Objective::Carbon => "CARBON",
            Objective::CpuLeft => "CPU LEFT",
            Objective::MemoryLeft => "MEMORY LEFT",
            Objective::CpuLoad => "CPU LOAD",
            Objective::MemoryLoad => "MEMORY LOAD",
            Objective::Stranding => "STRANDING",
            Objective::Headroom => "E-PVM RISE",
        }
        .into()
    }
}

fn request(resource: &Resource, amount: i64) -> String {
    let name = resource.name();
    let is_bytes = matches!(name, "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
    match amount as f64 {
        amount if *resource == Resource::Cpu => format!("cpu {}", amount / 1000.0),
        amount if is_bytes && amount >= GIB => {
            format!("{name} {} GiB", Figure((amount / GIB) as f32))
        }
        amount if is_bytes => format!("{name} {} MiB", Figure((amount * 1024.0 / GIB) as f32)),
        _ => format!("{name} {amount}"),
    }
}

fn lifetime(Lifetime { kind, declared_seconds, learned_from, seconds, .. }: &Lifetime) -> String {
    let mut range = Vec::from([seconds[0], seconds[3]].map(|it| duration(it.into())));
    range.dedup();
    let declared = declared_seconds.map(|it| duration(it.into()));
    let source = match (kind.as_ref().filter(|_| *learned_from > 0), declared) {
        (None, None) => "a guess".into(),
        (None, Some(_)) => "as declared".into(),
        (Some(kind), declared) => {
            let declared = declared.map(|it| format!("; it declares {it}")).unwrap_or_default();
            format!("by {} of {kind}{declared}", counted(*learned_from, "run"))
        }
    };
    format!("{}, {source}", range.join(" to "))
}

fn goal(Goal { objective, within, weight }: &Goal) -> String {
    let within = within.map(|within| format!(" within {}%", Figure(within * 100.0)));
    let weight = (*weight != 1.0).then(|| format!(" (weight {weight})"));
    format!("{objective}{}{}", within.unwrap_or_default(), weight.unwrap_or_default())
}

fn price(NodeReport { price, .. }: &NodeReport) -> String {
    let hourly = Figure(price.hourly as f32);
    let tariff = price.tariff_factor.map(|it| format!(", now x{it}")).unwrap_or_default();
    let node = match price.billing {
        Billing::Prepaid => "prepaid".into(),
        Billing::Node => format!("{hourly}/h{tariff}"),
        Billing::Use => format!("{hourly}/h by use{tariff}"),
    };
    let electricity = price.electricity.map(|it| format!(" + {}/MWh", Figure(it)));
    node + &electricity.unwrap_or_default()
}

fn names(nodes: &[&NodeReport]) -> String {
    let names: Vec<_> = nodes.iter().take(MOST_NAMES).map(|n| Plain(&n.name).to_string()).collect();
    match nodes.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
