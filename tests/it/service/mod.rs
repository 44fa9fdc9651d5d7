//! The service, through the binary.

mod access;
mod agents;
mod api;
mod cluster_file;
mod commands;
mod connections;
mod dashboard;
mod durability;
mod failover;
mod interruptions;
mod liveness;
mod nightly;
mod plans;
mod puppets;
mod rack_map;
mod random;
mod restoring;
mod rollouts;
mod server;
mod warnings;
mod writers;

pub use server::{Answer, Server, eventually};

/// Racks of nodes that have 4 slots, 400 CPU and 4096 MB each. A rack is its name and its hosts.
pub fn racks(racks: &[(&str, &str)]) -> String {
    let rack = |(name, hosts): &(&str, &str)| {
        format!(
            "[[racks]]\nname = '{name}'\n\
             [[racks.nodes]]\nhosts = '{hosts}'\ncpu = 400\nmemory_mb = 4096\nslots = 4\n"
        )
    };
    racks.iter().map(rack).collect()
}

/// A topology of so many workers, each with one executor of `work`. More keys of that may follow.
pub fn workers(name: &str, count: u32) -> String {
    format!(
        "name = '{name}'\nackers = 0\none_executor_per_worker = true\n\
         [[spouts]]\nid = 'work'\nparallelism = {count}\n"
    )
}

/// Such nodes in no rack, and the keys of the `[rack_map]` that places them.
pub fn mapped(keys: &str, hosts: &str) -> String {
    format!(
        "[rack_map]\n{keys}\n[[nodes]]\nhosts = '{hosts}'\ncpu = 400\nmemory_mb = 4096\nslots = 4\n"
    )
}
