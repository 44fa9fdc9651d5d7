//! A file as people save or type it reads like the clean one.

use rackwise::files::read_topologies;
use rackwise::model::Topology;
use rstest::rstest;

use crate::support::Sandbox;

const CLEAN: &str = "name = 'größe-単語'
exclusive_nodes = true
favoured_hosts = ['a']
max_worker_heap_mb = 2048
[[spouts]]
id = 'in'
parallelism = 4
[[streams]]
from = 'in'
to = 'in'
grouping = 'local_or_shuffle'
";

fn read(bytes: impl AsRef<[u8]>) -> Topology {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", bytes).run("validate t.toml").exits(0);
    read_topologies(&[sandbox.path("t.toml")]).unwrap().value.remove(0)
}

fn utf16(bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).encode_utf16().flat_map(bytes).collect()
}

#[rstest]
#[case::byte_order_mark(format!("\u{feff}{CLEAN}").into())]
#[case::crlf(CLEAN.replace('\n', "\r\n").into())]
#[case::utf16_little_endian(utf16(u16::to_le_bytes))]
#[case::utf16_big_endian(utf16(u16::to_be_bytes))]
fn however_it_is_saved(#[case] bytes: Vec<u8>) {
    let topology = read(bytes);
    assert_eq!(topology.name(), "größe-単語");
    assert_eq!(topology, read(CLEAN));
}

#[rstest]
#[case::upper_case_keyword("local_or_shuffle", "LOCAL_OR_SHUFFLE")]
#[case::hyphenated_keyword("local_or_shuffle", "Local-Or-Shuffle")]
#[case::quoted_count("= 4", "= ' 4'")]
#[case::count_with_a_point("= 4", "= 4.0")]
#[case::quoted_flag("true", "'True'")]
#[case::quoted_size("2048", "'2048'")]
#[case::iec_unit("2048", "'2 GiB'")]
#[case::si_unit_is_binary("2048", "'2GB'")]
#[case::jvm_unit("2048", "'2048m'")]
#[case::small_unit("2048", "'2097152k'")]
#[case::american_key("favoured", "favored")]
#[case::one_for_a_list("['a']", "'a'")]
#[case::single_brackets("[[spouts]]", "[spouts]")]
#[case::space_around_a_name("to = 'in'", "to = 'in '")]
fn however_it_is_typed(#[case] clean: &str, #[case] typed: &str) {
    assert!(CLEAN.contains(clean));
    assert_eq!(read(CLEAN.replace(clean, typed)), read(CLEAN));
}
