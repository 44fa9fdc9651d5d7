//! Submitting, scaling, pinning and removing.

use serde_json::json;

use super::{WORDS, column, running, spouts};

#[test]
fn a_folder_is_submitted_as_written_and_again_without_harm() {
    let lab = running("");
    let windows = format!("\u{feff}{}", spouts("a", 2, 10).replace('\n', "\r\n"));
    let in_json = json!({ "name": "b", "spouts": [{ "id": "s" }] }).to_string();
    lab.write("more/a.toml", &windows).write("b.json", &in_json);
    let first = lab.json("submit more b.json words.toml --wait", 0);
    assert_eq!(column(&first["topologies"], "status"), ["placed"; 3]);
    assert_eq!(lab.json("submit more b.json words.toml --wait", 0), first);
    assert_eq!(lab.run("status words --source").exits(0).stdout, WORDS);
}

#[test]
fn a_typo_in_one_file_submits_none() {
    let lab = running("");
    lab.write("more/a.toml", &spouts("a", 1, 10));
    lab.write("more/b.toml", &spouts("b", 1, 10).replace("parallelism", "paralelism"));
    lab.run("submit more").exits(2).says("b.toml").says("did you mean `parallelism`?");
    assert_eq!(lab.names(), ["words"]);
}

#[test]
fn one_that_never_fits_does_not_hold_up_the_others() {
    let lab = running("");
    lab.write("more/a.toml", &spouts("huge", 1, 500)).write("more/b.toml", &spouts("small", 1, 10));
    let answer = lab.run("submit more --wait --format json").exits(3).says("huge").json();
    assert_eq!(answer["refused"][0]["error"]["code"], "never_fits");
    assert_eq!(answer["topologies"][0]["status"], "placed");
    assert_eq!(lab.names(), ["small", "words"]);
}

#[test]
fn one_that_must_queue_gives_3_after_waiting_and_starts_when_there_is_room() {
    let lab = running("");
    lab.run("submit whole.toml").exits(0);
    lab.prints("submit whole.toml --wait", 3, &["whole is unplaced:"]);
    lab.prints("kill words", 0, &["Killed words"]);
    lab.comes_to_print("status whole", "whole is placed");
}

#[test]
fn cancel_removes_only_what_waits() {
    let lab = running("");
    lab.run("submit whole.toml --wait").exits(3);
    let run = lab.run("cancel words whole").exits(1).says("kill it instead");
    assert_eq!(run.stdout, "Cancelled whole\n");
    assert_eq!(lab.names(), ["words"]);
}

#[test]
fn an_unknown_name_is_bad_input_and_the_others_go_ahead() {
    let lab = running("");
    let answer = lab.json("kill wrods words words", 2);
    assert_eq!(column(&answer["refused"], "name"), ["wrods"]);
    assert_eq!(lab.names(), [""; 0]);
}

#[test]
fn a_change_of_parallelism_takes_effect_or_is_refused() {
    let lab = running("");
    let before = lab.json("status words", 0);
    lab.run("scale words cuont=3").exits(2).says("cuont").says("`count`");
    lab.run("scale words count=8").exits(2).says("tasks");
    assert_eq!(lab.json("status words", 0), before);

    let scaled = lab.json("scale words count=4 --wait", 0);
    assert_eq!(scaled["parallelism"], json!({ "count": 4, "read": 2 }));
    let held = scaled["workers"].as_array().unwrap().iter();
    let held = held.filter_map(|worker| worker["executors"]["count"].as_array());
    assert_eq!(held.flatten().count(), 4);
}

#[test]
fn a_scale_that_does_not_fit_gives_3() {
    let lab = running("");
    lab.write("wide.toml", &(spouts("wide", 1, 400).replace("cpu", "tasks = 4, cpu")));
    lab.run("submit wide.toml --wait").exits(0);
    lab.prints("scale wide s=4 --wait", 3, &["wide is degraded", "Why:"]);
}

#[test]
fn pins_come_and_go() {
    let lab = running("");
    lab.prints("pin words", 0, &["Pinned words"]);
    lab.prints("status", 0, &["words default placed, pinned"]);
    assert_eq!(lab.json("unpin words", 0)["topologies"][0]["pinned"], false);
}
