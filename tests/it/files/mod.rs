//! Reading files: what they mean, how they may be written, and what is said about their mistakes.

mod folders;
mod json;
mod meaning;
mod mistakes;
mod policy;
mod service;
mod spelling;
mod state;
mod writing;

/// Two lines.
const SPOUT: &str = "[[spouts]]\nid = 'split'\n";
/// Three lines.
const SIZE: &str = "cpu = 400\nmemory_mb = 4096\nslots = 2\n";

/// A topology whose `top` starts on line 2. `rest` follows its spout, from line 5 if `top` is one
/// line.
fn topology(top: &str, rest: &str) -> String {
    format!("name = 't'\n{top}\n{SPOUT}{rest}\n")
}

/// Seven lines, with the hosts on the fourth. `rest` belongs to the group.
fn rack(name: &str, hosts: &str, rest: &str) -> String {
    format!("[[racks]]\nname = '{name}'\n[[racks.nodes]]\nhosts = {hosts}\n{SIZE}{rest}")
}
