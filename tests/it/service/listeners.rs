//! Stand-ins for those who listen to a server: a node's agent, and a follower of the events.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};

use super::Server;

/// Fetches a node's assignments and reports them running, as its agent would, and gives them.
/// The workers of the topology `crashing` have crashed once.
#[track_caller]
pub fn report(server: &Server, node: &str, crashing: Option<&str>) -> Value {
    let assignments = server.get(&format!("/v1/agents/{node}/assignments"));
    let running = |worker: &Value| {
        let crashes = u32::from(worker["topology"].as_str() == crashing);
        json!({
            "port": worker["port"], "launch": worker["launch"],
            "state": "running", "crashes": crashes,
        })
    };
    let workers: Value = assignments["workers"].as_array().unwrap().iter().map(running).collect();
    let heartbeat = json!({ "revision": assignments["revision"], "workers": workers });
    server.post(&format!("/v1/agents/{node}/heartbeat"), &heartbeat).is(200);
    assignments
}

/// The events from now on. It panics if the stream is cut rather than ended.
pub fn follow(server: &Server) -> impl Iterator<Item = Value> + use<> {
    let request = ureq::get(format!("{}/v1/events/stream", server.url)).config().proxy(None);
    let response = request.timeout_global(Some(Duration::from_secs(60))).build().call().unwrap();
    let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
    lines.filter_map(|line| Some(line.strip_prefix("data:")?.parse().unwrap()))
}
