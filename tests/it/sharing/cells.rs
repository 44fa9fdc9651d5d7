//! Cells and pools.

use rstest::rstest;

use super::{Round, Shared, nodes};

/// Cells `east` and `west`, each with a rack of its name.
fn racks(east: u32, west: u32) -> String {
    let cell = |name: &str, units: u32| {
        nodes(name, units).replace("[[racks]]", &format!("[[racks]]\ncell = \"{name}\""))
    };
    cell("east", east) + &cell("west", west)
}

fn cell_of<'r>(round: &'r Round, name: &str) -> &'r str {
    &round.entry(name)["workers"][0]["node"].as_str().unwrap()[..4]
}

#[test]
fn a_topology_lives_in_one_cell() {
    let shared = Shared::of(&racks(2, 3), "");
    let round = shared.submit("a1", 4, "").submit("a2", 3, "").round().runs("a2");
    assert_eq!(cell_of(&round, "a2"), "west");
}

#[test]
fn a_cell_keeps_out_what_is_below_its_minimum() {
    let shared = Shared::of(
        &racks(3, 1),
        "[[cells]]\nname = \"east\"\nmin_topology = { cpu = 200 }\n[[cells]]\nname = \"west\"",
    );
    shared.submit("a1 a2", 1, "").submit("a3", 2, "").submit("a4", 1, "cell = \"east\"");
    let round = shared.round().runs("a1 a3").tells("a4", "`min_topology` of cell `east`");
    assert_eq!([cell_of(&round, "a1"), cell_of(&round, "a3")], ["west", "east"]);
}

#[test]
fn free_room_in_any_cell_comes_before_eviction() {
    let shared = Shared::of(&racks(2, 1), "");
    shared.submit("a1 a2", 1, "cell = \"east\"").round();
    let round = shared.submit("b1", 1, "").round().runs("a1 a2 b1");
    assert_eq!(round.0["round"]["preempted"], 0);
}

#[test]
fn shares_are_counted_in_each_pool() {
    let contend = |west_pool: &str| {
        let cells = format!(
            "[[cells]]\nname = \"east\"\n[[cells]]\nname = \"west\"\npool = \"{west_pool}\""
        );
        let shared = Shared::of(&racks(2, 2), &cells);
        shared.submit("a1", 2, "cell = \"west\"").round();
        shared.submit("a2 a3 b1 b2", 1, "cell = \"east\"").round()
    };
    contend("default").runs("a1 b1 b2");
    assert_eq!(contend("spare").runs("a1 a2 b1").fair_percentages(), [50.0, 50.0, 100.0]);
}

#[test]
fn the_next_round_starts_after_the_last_cell() {
    let shared = Shared::of(&racks(1, 1), "");
    shared.0.write("state.toml", "version = 1\nlast_cell = \"east\"");
    assert_eq!(cell_of(&shared.submit("a1", 1, "").round_at(0), "a1"), "west");
}

#[rstest]
#[case::pool("cell = 'east'; pool = 'defualt'", "no pool `defualt`")]
#[case::cell("cell = 'eats'; pool = 'default'", "no cell `eats`")]
fn the_name_that_is_wrong_is_blamed(#[case] keys: &str, #[case] text: &str) {
    Shared::of(&racks(1, 1), "").submit("a1", 1, keys).round().runs("").tells("a1", text);
}
