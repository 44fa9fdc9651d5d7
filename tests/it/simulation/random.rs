//! Seeded clusters and workloads with everything in them, verified after every round.

use std::collections::BTreeMap;

use rstest::rstest;

use super::simulate;
use crate::cases::dice::Dice;

fn cluster(dice: &mut Dice) -> String {
    let mut text = format!(
        "[scheduling]\nmin_worker_cpu = {}\norder = '{}'\nstrategy = '{}'\n\
         [rebalance]\nschedule = '0 */6 * * *'\ngoal = '{}'\nmax_restarts = 4\n\
         [[cells]]\nname = 'c0'\npool = 'general'\n[[cells]]\nname = 'c1'\npool = '{}'\n",
        dice.pick(&[0, 50]),
        dice.pick(&["dominant-share", "fifo", "guarantee"]),
        dice.pick(&["traffic", "resource-aware", "least-loaded"]),
        dice.pick(&["traffic", "balance", "pack"]),
        dice.pick(&["general", "other"]),
    );
    for rack in 0..4 {
        text += &format!(
            "[[racks]]\nname = 'r{rack}'\ncell = 'c{}'\nnodes = [{{ hosts = 'r{rack}n[1-2]', cpu = {}, \
             memory_mb = 4096, slots = 4, resources = {{ gpu = {} }} }}]\n",
            rack / 2,
            dice.pick(&[400, 800]),
            if rack == 3 { 2 } else { 0 },
        );
    }
    text
}

fn workload(dice: &mut Dice) -> String {
    let mut text = format!(
        "duration = '13h'\nlaunch_delay = {{ tail_mean = 40 }}\nresubmit_delay = {}\n",
        dice.pick(&[0, 90])
    );
    text += "[[launch_failures]]\nprobability = 0.03\n";
    for (kind, pick) in
        [("down", "node"), ("down", "rack"), ("silent", "node"), ("lagging", "node")]
    {
        text += &format!(
            "[[outages]]\nkind = '{kind}'\npick = '{pick}'\nevery = {{ tail_mean = '3h' }}\nlasts = {{ tail_mean = '30m' }}\n"
        );
    }
    for template in 0..4 {
        let extras = [
            "",
            "cancel = { share = 0.3, after = '20m' }",
            "uses = { cpu = 1.5 }",
            "scale = [{ after = '5m', parallelism = { b = 1 } }, { after = '9m', parallelism = { b = 4 } }]",
        ];
        let rules = ["", ", max_per_node = 2", ", prefer_spread = 'rack'", ", spread = 'rack'"];
        text += &format!(
            "[[templates]]\nid = 't{template}'\nowner = 'o{}'\npriority = {}\narrivals_per_hour = 0.8\n\
             runtime = {{ tail_mean = '2h' }}\n{}\n[templates.topology]\n\
             spouts = [{{ id = 's', resources = {{ gpu = {} }} }}]\n\
             bolts = [{{ id = 'b', parallelism = {}, cpu = 90, heap_mb = 256{} }}]\n\
             streams = [{{ from = 's', to = 'b' }}]\n",
            dice.between(0, 2),
            dice.between(0, 29),
            dice.pick(&extras),
            u8::from(template == 0),
            dice.between(2, 6),
            dice.pick(&rules),
        );
    }
    text
}

#[rstest]
fn every_round_is_valid_and_every_topology_is_accounted_for(
    #[values(1, 2, 3, 4, 5, 6, 7, 8)] seed: u64,
) {
    let mut dice = Dice::new(seed);
    let run = simulate(&cluster(&mut dice), &workload(&mut dice));
    let ends = ["/succeeded", "/cancelled", "/terminated", "/running_at_end", "/waiting_at_end"];
    assert_eq!(ends.map(|it| run.overall(it)).iter().sum::<f64>(), run.overall("/submitted"));
    assert!(
        run.overall("/succeeded") >= 5.0
            && run.overall("/degraded_seconds") <= run.overall("/running_seconds")
    );
    assert!(run.events.is_sorted_by_key(|event| event["seconds"].as_f64()));

    let mut last: BTreeMap<&str, &str> = BTreeMap::new();
    for event in &run.events {
        let (Some(name), Some(kind)) = (event["topology"].as_str(), event["event"].as_str()) else {
            continue;
        };
        let before: &[&str] = match kind {
            "submitted" => &["", "preempted", "failed"],
            "placed" => &["submitted", "preempted"],
            "running" => &["placed"],
            "succeeded" => &["running"],
            "preempted" | "failed" => &["placed", "running"],
            _ => continue,
        };
        assert!(before.contains(&last.insert(name, kind).unwrap_or_default()), "{event}");
    }
}
