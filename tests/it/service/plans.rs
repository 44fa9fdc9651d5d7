//! Which plans are kept.

use serde_json::json;

use super::{Server, racks, workers};
use crate::support::Sandbox;

/// A server, and so many admins' tokens.
fn with_admins(sandbox: &Sandbox, count: usize) -> (Server, Vec<String>) {
    let add = |at| sandbox.run(&format!("token add admin-{at} --role admin --tokens tokens.toml"));
    let tokens = (0..count).map(|at| add(at).exits(0).stdout.trim().to_owned()).collect();
    sandbox.write("racks.toml", racks(&[("r1", "n[1-2]")]));
    (Server::start(sandbox, "--cluster racks.toml --data data --tokens tokens.toml"), tokens)
}

fn plan(server: &mut Server, token: &str, times: usize) {
    server.token = Some(token.to_owned());
    (0..times).for_each(|_| _ = server.post("/v1/plans", &json!({ "drain": ["n1"] })).is(201));
}

fn kept(server: &Server, last: u64) -> Vec<u64> {
    (1..=last).filter(|id| server.call("GET", &format!("/v1/plans/{id}")).status == 200).collect()
}

#[test]
fn one_callers_previews_push_out_only_their_own() {
    let sandbox = Sandbox::new();
    let (mut server, tokens) = with_admins(&sandbox, 2);
    plan(&mut server, &tokens[0], 1);
    plan(&mut server, &tokens[1], 20);
    assert_eq!(kept(&server, 21), Vec::from_iter([1].into_iter().chain(6..=21)));
    server.call("POST", "/v1/plans/1/apply").is(200);
}

#[test]
fn when_there_are_too_many_in_all_the_stale_go_first_and_then_those_of_whoever_has_most() {
    let sandbox = Sandbox::new();
    let (mut server, tokens) = with_admins(&sandbox, 6);
    plan(&mut server, &tokens[0], 1);
    server.submit("t", &workers("t", 1));
    server.settled();
    plan(&mut server, &tokens[0], 1);
    tokens[1..].iter().for_each(|token| plan(&mut server, token, 16));
    let kept = kept(&server, 82);
    assert_eq!((kept.len(), kept[0], kept[63]), (64, 2, 82));
}
