//! Flux files that cannot be read.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rstest::rstest;

use super::{WORDS, configured, with};

#[rstest]
#[case::source("name: a\ntopologySource: { className: B }".into(), 2, "cannot be evaluated")]
#[case::source_and_graph(format!("{WORDS}topologySource: {{ className: B }}"), 13, "not allow both")]
#[case::placeholder(WORDS.replace('3', "${n}"), 7, "unresolved placeholder `${n}`")]
#[case::placeholder_in_key(configured("topology.priority: '${p}'"), 13, "placeholder `${p}`")]
#[case::placeholder_breaks_yaml(format!("{WORDS}components: [${{n}}]"), 13, "placeholders: ${n}")]
#[case::template(WORDS.replace('3', "{{ count }}"), 7, "not been rendered")]
#[case::no_break_space(WORDS.replace("to: ", "to:\u{a0}"), 10, "no-break space")]
#[case::zero(WORDS.replace('3', "0"), 7, "not a whole number above 0")]
#[case::unknown_end(WORDS.replace("to: count", "to: cuont"), 10, "no component `cuont`")]
#[case::into_spout(WORDS.replace("to: count", "to: read"), 9, "cannot enter the spout")]
#[case::grouping(WORDS.replace("FIELDS", "FEILDS"), 12, "`type` is not one of")]
#[case::dotted_name(WORDS.replace("words", "a.b"), 1, "in a topology's name")]
#[case::heap(WORDS.replace("parallelism: 3", "onHeapMemoryLoad: 900"), 7, "max.heap.size.mb` to 900")]
#[case::missing_include(format!("{WORDS}includes: [{{ file: gone.yaml }}]"), 13, "was not found")]
#[case::cycle(format!("{WORDS}includes: [{{ file: words.yaml }}]"), 13, "cycle of includes")]
#[case::two_documents(format!("{WORDS}---\nname: b"), 14, "second YAML document")]
#[case::nesting(format!("a: {}{}", "[".repeat(100), "]".repeat(100)), 1, "more than 64 deep")]
#[case::alias_bomb(alias_bomb(), 20, "aliases expanded")]
fn the_cause_and_the_line_are_named(
    #[case] flux: String,
    #[case] line: usize,
    #[case] cause: &str,
) {
    let run = with(flux).run("import topology words.yaml").exits(2);
    assert_eq!(run.says(cause).says(&format!("words.yaml:{line}:")).stdout, "");
}

fn alias_bomb() -> String {
    let level = |level: usize| format!("- &a{} [*a{level}, *a{level}]\n", level + 1);
    format!("- &a0 x\n{}", (0..50).map(level).collect::<String>())
}

#[test]
fn cut_and_mutated_files_never_panic() {
    const MARKS: &[u8] = b"{}[]&*:-,#'\"\\$<>|!%? \t\r\n09\xc3\xff";
    let whole = configured("topology.ras.constraints: &c [[read, count]], x: { <<: { y: *c } }")
        + "includes:\n- { file: '/é${x[0]}.yaml', resource: true }\n";
    let sandbox = with(&whole);
    let read = |bytes: &[u8]| {
        let path = sandbox.write("words.yaml", bytes).path("words.yaml");
        let read = rackwise::files::read_topologies(&[path]);
        read.map_err(|report| assert!(report.to_string().contains("error"))).is_ok()
    };
    let whole = whole.into_bytes();
    let mut valid = (0..whole.len()).filter(|&end| read(&whole[..end])).count();
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for _ in 0..2000 {
        let mut bytes = whole.clone();
        bytes.truncate(random.random_range(WORDS.len()..=whole.len()));
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            let mark = MARKS[random.random_range(0..MARKS.len())];
            bytes.splice(at..at + random.random_range(0..2), [mark]);
        }
        valid += usize::from(read(&bytes));
    }
    assert!((1..2000).contains(&valid), "{valid} were valid");
}
