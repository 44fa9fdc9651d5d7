//! Workloads that are wrong, or that would never end.

use rstest::rstest;

use super::{attempt, job, nodes, simulate};

const OUTAGES: &str = "[[outages]]\npick = 'node'\nevery = '10m'\nlasts = '1m'\n";

#[rstest]
#[case::unknown_dependency(job("extract", "a", "") + &job("b", "a", "after = 'extrcat'"), "did you mean `extract`")]
#[case::cycle(job("a", "a", "after = 'b'") + &job("b", "a", "after = 'a'"), "`a`, `b` form a cycle")]
#[case::own_dependency(job("a", "a", "after = 'a'"), "form a cycle")]
#[case::duplicate_id(job("a", "a", "") + &job("a", "b", ""), "two templates have the id `a`")]
#[case::named_like_a_copy(job("a", "a", "count = 2") + &job("a-2", "b", ""), "what a copy of `a` may be called")]
#[case::after_an_endless_one("duration = 60\n".to_owned() + &job("a", "a", "runtime = 'endless'") + &job("b", "a", "after = 'a'"), "`a` never ends")]
#[case::endless(job("a", "a", "runtime = 'endless'"), "add `duration")]
#[case::endless_arrivals(job("a", "a", "arrivals_per_hour = 1"), "add `duration")]
#[case::too_many_arrivals("duration = '365 days'\n".to_owned() + &job("a", "a", "arrivals_per_hour = 100000"), "make it rarer")]
#[case::no_rate(job("a", "a", "count = 1\narrivals_per_hour = 0"), "nothing arrives")]
#[case::no_templates("duration = 60".to_owned(), "has no templates")]
#[case::typo(job("a", "a", "earlist = 5"), "did you mean `earliest`")]
#[case::mistake_in_a_topology(job("a", "a", "").replace("cpu = 3200", "heap_mb = 9000"), "max_worker_heap_mb")]
#[case::missing_topology("[[templates]]\ntopology = 'gone.toml'\nruntime = 1".to_owned(), "`gone.toml` does not exist")]
#[case::scaling_nothing(
    job("a", "a", "scale = [{ after = 1, parallelism = { t = 2 } }]"),
    "has no component `t`"
)]
#[case::outage_at_no_time(job("a", "a", "") + "[[outages]]\npick = 'node'\nlasts = 1", "does not say when")]
#[case::outage_of_no_places(job("a", "a", "") + "[[outages]]\nplaces = []\nat = 1\nlasts = 1", "does not say where")]
#[case::outages_without_pause(job("a", "a", "") + &OUTAGES.replace("'10m'", "0"), "make it rarer")]
fn a_mistake_is_shown_at_its_line(#[case] workload: String, #[case] message: &str) {
    attempt(&nodes("r", 1), &workload, "").1.exits(2).says(message).says("work.toml:");
}

#[rstest]
#[case::too_large(nodes("r", 1), job("a", "a", "").replace("3200", "3300"), "template `a` could not start")]
#[case::unknown_place(nodes("rack", 1), job("a", "a", "") + OUTAGES + "places = 'rakc'", "did you mean `rack`")]
#[case::cordoned(nodes("r", 1) + "state = 'cordoned'", job("a", "a", ""), "`a` waits for ever")]
#[case::cordoned_among_outages(nodes("r", 1) + "state = 'cordoned'", job("a", "a", "") + OUTAGES, "`a` waits for ever")]
#[case::never_left_in_peace(nodes("r", 1), job("a", "a", "runtime = '1h'") + OUTAGES, "interrupted 1000 times")]
#[case::never_launched_in_peace(nodes("r", 1), "launch_delay = '15m'\n".to_owned() + &job("a", "a", "") + OUTAGES, "interrupted 1000 times")]
fn what_could_never_finish_is_an_error_and_no_hang(
    #[case] cluster: String,
    #[case] workload: String,
    #[case] message: &str,
) {
    attempt(&cluster, &workload, "").1.exits(2).says(message);
}

#[test]
fn what_saves_its_work_may_be_interrupted_any_number_of_times() {
    let workload = job("a", "a", "runtime = '7 days'\ncheckpoints = true") + OUTAGES;
    let run = simulate(&nodes("r", 1), &workload);
    assert!(run.overall("/lost") > 1000.0 && run.overall("/succeeded") == 1.0);
}

#[test]
fn files_in_each_others_places_are_named() {
    attempt(&job("a", "a", ""), &nodes("r", 1), "").1.exits(2).says("this is a workload file");
    attempt(&nodes("r", 1), &nodes("r", 1), "").1.exits(2).says("this is a cluster file");
}

#[test]
fn an_owner_without_work_is_taken_for_a_typo() {
    let workload = job("a", "ads", "") + "[[owners]]\nname = 'adds'\nweight = 2";
    attempt(&nodes("r", 1), &workload, "").1.exits(0).says("no template has the owner `adds`");
}
