//! What storm.yaml and user-resource-pools.yaml say about a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::yaml::{self, Node};
use crate::files::{Diagnostic, Loaded, Place, Report, Severity, read_text};
use crate::model::limits::MAX_AMOUNT;
use crate::model::{Amount, Owner};

const CPU: &str = "supervisor.cpu.capacity";
const MEMORY: &str = "supervisor.memory.capacity.mb";
const PORTS: &str = "supervisor.slots.ports";
const RESOURCES: &str = "supervisor.resources.map";
const MIN_WORKER_CPU: &str = "storm.worker.min.cpu.pcore.percent";
const POOLS: &str = "resource.aware.scheduler.user.pools";
/// How the keys start that bear on a cluster's shape or policy, and that are not carried over.
const LEFT_OUT: [&str; 7] = [
    "supervisor.numa.meta",
    "supervisor.scheduler.meta",
    "scheduler.config.loader.uri",
    "isolation.scheduler.",
    "multitenant.scheduler.",
    "resource.aware.scheduler.",
    "blacklist.scheduler.",
];

/// What every node offers, as far as it is stated.
#[derive(Debug, Default)]
pub(crate) struct Supervisor {
    pub cpu: Option<Amount>,
    pub memory_mb: Option<Amount>,
    pub ports: Option<BTreeSet<u16>>,
    pub resources: BTreeMap<String, Amount>,
    pub min_worker_cpu: Amount,
}

/// Storm's defaults.
impl Supervisor {
    pub const CPU: u32 = 400;
    pub const MEMORY_MB: u32 = 4096;
    pub const SLOTS: usize = 4;
}

/// Reads storm.yaml, with the guarantees in it.
pub(crate) fn read_storm_yaml(path: &Path) -> Result<Loaded<(Supervisor, Vec<Owner>)>, Report> {
    let (mut file, root) = File::open(path)?;
    let mut amount = |key| file.amount(key, root.get(key)?);
    let (cpu, memory_mb) = (amount(CPU), amount(MEMORY));
    let min_worker_cpu = amount(MIN_WORKER_CPU).unwrap_or_default();
    let ports = root.get(PORTS).map(|ports| file.ports(ports));
    let mut supervisor = Supervisor { cpu, memory_mb, ports, min_worker_cpu, ..Default::default() };
    for (name, value) in file.entries(RESOURCES, root.get(RESOURCES)) {
        match (name.as_str(), file.amount(name, value)) {
            (CPU | "cpu.pcore.percent", amount) => supervisor.cpu = amount,
            (MEMORY | "memory.mb", amount) => supervisor.memory_mb = amount,
            (_, amount) => supervisor.resources.extend(amount.map(|it| (name.clone(), it))),
        }
    }
    for (key, value) in file.entries("the file", Some(&root).filter(|root| !root.is_null())) {
        if key != POOLS && !value.is_null() && LEFT_OUT.iter().any(|it| key.starts_with(it)) {
            file.left_out(key, value);
        }
    }
    let owners = file.owners(root.get(POOLS));
    file.report.conclude(Some((supervisor, owners)))
}

/// Reads user-resource-pools.yaml.
pub(crate) fn read_pools(path: &Path) -> Result<Loaded<Vec<Owner>>, Report> {
    let (mut file, root) = File::open(path)?;
    if !root.map().is_some_and(|keys| keys.contains_key(POOLS)) {
        let fix = "put the users under that key, each with `cpu` and `memory`";
        let message = format!("the file has no `{POOLS}`");
        return Err(Diagnostic::error(Place::file(&file.name), &message, fix).into());
    }
    let owners = file.owners(root.get(POOLS));
    file.report.conclude(Some(owners))
}

struct File {
    name: String,
    text: String,
    report: Report,
}

impl File {
    fn open(path: &Path) -> Result<(Self, Node), Report> {
        let (name, text) = (path.to_string_lossy().into_owned(), read_text(path, yaml::MAX_BYTES)?);
        let root = yaml::parse(&name, &text)?;
        Ok((Self { name, text, report: Report::default() }, root))
    }

    fn note(&mut self, severity: Severity, at: &Node, message: &str, fix: &str) {
        self.report.add_with(severity, || {
            let line = self.text.lines().nth(at.line.saturating_sub(1)).unwrap_or_default();
            Diagnostic::new(severity, yaml::place(&self.name, at.line, line), message, fix)
        });
    }

    fn left_out(&mut self, key: &str, at: &Node) {
        let fix = "if it matters, state it in the cluster file's own terms";
        self.note(Severity::Warning, at, &format!("`{key}` is not carried over"), fix);
    }

    fn amount(&mut self, key: &str, value: &Node) -> Option<Amount> {
        let amount = value.number().and_then(Amount::from_f64);
        if amount.is_none() {
            let fix = format!("write a number from 0 to {MAX_AMOUNT}, without a unit");
            self.note(Severity::Error, value, &format!("`{key}` is not an amount"), &fix);
        }
        amount
    }

    fn entries<'n>(&mut self, key: &str, value: Option<&'n Node>) -> Vec<(&'n String, &'n Node)> {
        if let Some(value) = value.filter(|value| value.map().is_none()) {
            let fix = "write one `key: value` on each line, with a space after the colon";
            self.note(Severity::Error, value, &format!("{key} is not a map"), fix);
        }
        value.and_then(Node::map).into_iter().flatten().collect()
    }

    fn ports(&mut self, value: &Node) -> BTreeSet<u16> {
        let port = |item: &Node| {
            let is_port = |it: &f64| it.fract() == 0.0 && (1.0..=f64::from(u16::MAX)).contains(it);
            item.number().filter(is_port).map(|number| number as u16)
        };
        value.list().and_then(|items| items.iter().map(port).collect()).unwrap_or_else(|| {
            let message = format!("`{PORTS}` is not a list of ports");
            self.note(Severity::Error, value, &message, "write it as in [6700, 6701]");
            BTreeSet::new()
        })
    }

    fn owners(&mut self, pools: Option<&Node>) -> Vec<Owner> {
        let mut pools = self.entries(POOLS, pools);
        pools.sort_by_key(|(_, pool)| pool.line);
        let owner = |(user, pool): (&String, &Node)| {
            let mut owner = Owner::new(user);
            for (key, value) in self.entries(user, Some(pool).filter(|pool| !pool.is_null())) {
                let Owner { guarantee, .. } = &mut owner;
                match key.as_str() {
                    "cpu" => guarantee.cpu = self.amount(key, value).unwrap_or_default(),
                    "memory" => guarantee.memory_mb = self.amount(key, value).unwrap_or_default(),
                    _ => self.left_out(key, value),
                }
            }
            owner
        };
        pools.into_iter().map(owner).collect()
    }
}
