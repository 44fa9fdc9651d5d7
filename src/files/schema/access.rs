//! The schemas of an agent's file and of the token file.

use super::builder::{
    Schema, duration, flag, keyword, list, name, names, port, size, some, table, text,
};
use crate::files::agent::{GRACE, LOG_MB, SETTLE};
use crate::files::tokens::Role;

pub(super) fn agent() -> Schema {
    let command = list(text()).with("minItems", 1).or(text());
    let command = command.example(["java", "-jar", "worker.jar"]);
    let ports = some(port().or(text())).example("6700-6703,6710");
    table()
        .key("command", command, "The worker's program and its arguments. No shell reads them.")
        .key("data", text(), "The agent's own folder, on a local disk.")
        .key("node", name(), "The node's name in the cluster file; the host name if left out.")
        .key("servers", names(), "The URL of every server, standbys too.")
        .key("token_file", text(), "A file with a token of the agent role for this node.")
        .key("ca", text(), "A file of certificates to trust as well as the system's.")
        .key("ports", ports, "The node's slots; the cluster file's if left out.")
        .key("settle", duration(SETTLE), "How long a worker must live to count as running.")
        .key("ready_file", flag(false), "Wait for the worker's ready file instead of `settle`.")
        .key("grace", duration(GRACE), "The time from SIGTERM to SIGKILL.")
        .key("log_mb", size().default(LOG_MB), "The size at which a worker's log is rotated.")
        .key("stop_workers", flag(false), "Stop the workers when the agent is told to stop.")
}

pub(super) fn tokens() -> Schema {
    let hash = text().with("pattern", "^[0-9a-fA-F]{64}$");
    let token = table()
        .required("name", name().example("deploy"), "Unique; the history shows it.")
        .required("role", keyword::<Role>(), "What the token is for.")
        .required("sha256", hash, "The token's SHA-256, never the token itself.")
        .key("owners", names(), "For an operator: the owners whose topologies it may change.")
        .key("classes", names(), "For an operator: the classes it may use besides the default.")
        .key("node", name(), "For an agent: the node or host that it speaks for.");
    table().key("tokens", some(token), "Who may call the service.")
}
