//! Files that are cut off, damaged or made to exhaust memory.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rstest::rstest;

use super::wire::{
    STRUCT, Thrift, component, gzip, input, map, raw, record, set, text, zstd, zstd_bomb,
};
use super::{conf, feeding, orders, shuffle};
use crate::support::Sandbox;

fn with_last_byte_changed(mut bytes: Vec<u8>) -> Vec<u8> {
    *bytes.last_mut().unwrap() ^= 1;
    bytes
}

fn with_undefined_region() -> Vec<u8> {
    let spouts = map(vec![component("a", 1, "", vec![])]);
    record([(1, spouts), (9, map(vec![(text("a"), set(&["cache"]))]))]).1
}

#[rstest]
#[case::empty(vec![], "the file is empty")]
#[case::bomb(zstd_bomb(100_000), "more than the limit of 100 MiB")]
#[case::huge_window(vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0xf0, 1, 0, 0], "zstd data")]
#[case::zstd_checksum(with_last_byte_changed(zstd(&orders())), "checksum")]
#[case::cut_gzip(gzip(&orders())[..40].to_vec(), "gzip data is cut off")]
#[case::false_text_length(vec![11, 0, 7, 0x7f, 0xff, 0xff, 0xff, 0], "a length in it is false")]
#[case::false_map_length(vec![13, 0, 1, 11, 12, 0x7f, 0xff, 0xff, 0xff], "a length in it is false")]
#[case::negative_length(vec![15, 0, 4, 2, 0xff, 0xff, 0xff, 0xff, 0], "a length in it is false")]
#[case::deep_structs([STRUCT, 0, 4].repeat(100_000), "nested more than 64")]
#[case::deep_lists([vec![15, 0, 4], [15, 0, 0, 0, 1].repeat(100_000)].concat(), "nested more")]
#[case::wrong_types(record([(1, map(vec![(text("a"), text("b"))]))]).1, "the wrong types")]
#[case::trailing_data([orders(), vec![0]].concat(), "more data follows")]
#[case::java(vec![0xac, 0xed, 0, 5], "serialised Java object")]
#[case::too_many(feeding(vec![(text("b"), Thrift(STRUCT, vec![0])); 20_000]), "components")]
#[case::broken_json(feeding(vec![component("b", 1, "{", vec![])]), "of `b` is not a JSON object")]
#[case::negative_hint(feeding(vec![component("b", -1, "", vec![])]), "parallelism")]
#[case::no_sender(feeding(vec![component("b", 1, "", vec![input("c", "s", shuffle())])]), "`c`")]
#[case::undefined_region(with_undefined_region(), "`cache` has no size")]
fn bad_code_is_refused_with_its_cause(#[case] code: Vec<u8>, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("x-stormcode.ser", code);
    sandbox.run("validate x-stormcode.ser").exits(2).says(cause).says("x-stormcode.ser");
}

#[rstest]
#[case::gzip_bomb(gzip(&[b' '; 1 << 20]).repeat(1000), "more than the limit of 8 MiB")]
#[case::not_an_object(b"\"hunter2\"".to_vec(), "not a JSON object")]
#[case::deep(format!("{{\"topology.tasks\":{}", "[".repeat(100_000)).into_bytes(), "not a JSON")]
fn bad_settings_are_refused_and_never_quoted(#[case] conf: Vec<u8>, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("x-stormcode.ser", orders()).write("x-stormconf.ser", conf);
    let run = sandbox.run("validate x-stormcode.ser").exits(2).says(cause).says("x-stormconf.ser");
    assert!(!run.stderr.contains("hunter2"));
}

#[rstest]
#[case::raw(raw)]
#[case::gzip(gzip)]
#[case::zstd(zstd)]
fn every_cut_is_refused_and_no_mutation_panics(#[case] pack: fn(&[u8]) -> Vec<u8>) {
    const MUTANTS: usize = 500;
    let (sandbox, mut dice) = (Sandbox::new(), ChaCha8Rng::seed_from_u64(7));
    let files = [("code", pack(&orders())), ("conf", pack(&conf("orders", 3)))];
    for length in 0..files[0].1.len() {
        sandbox.write(&format!("cut/{length}-stormcode.ser"), &files[0].1[..length]);
    }
    for mutant in 0..MUTANTS {
        let mut files = files.clone();
        let bytes = &mut files[usize::from(mutant % 4 == 0)].1;
        for _ in 0..dice.random_range(1..4) {
            let at = dice.random_range(0..bytes.len());
            bytes[at] = dice.random();
        }
        for (kind, bytes) in files {
            sandbox.write(&format!("mutated/m{mutant}-storm{kind}.ser"), bytes);
        }
    }
    let checked = |folder| {
        let run = sandbox.run(&format!("validate --format json {folder}")).exits(2);
        run.json()["files"].as_array().unwrap().clone()
    };
    let refused = checked("cut").into_iter().filter(|file| file["valid"] == false);
    assert_eq!(refused.count(), files[0].1.len());
    assert_eq!(checked("mutated").len(), MUTANTS);
}
