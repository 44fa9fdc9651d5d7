//! Writes Nimbus's files, byte by byte.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// A Thrift value: its type, and its bytes in the binary protocol.
#[derive(Clone)]
pub struct Thrift(pub u8, pub Vec<u8>);

const TEXT: u8 = 11;
pub const STRUCT: u8 = 12;

fn length(count: usize) -> Vec<u8> {
    (count as i32).to_be_bytes().into()
}

pub fn text(text: impl AsRef<[u8]>) -> Thrift {
    Thrift(TEXT, [&length(text.as_ref().len()), text.as_ref()].concat())
}

pub fn double(number: f64) -> Thrift {
    Thrift(4, number.to_be_bytes().into())
}

pub fn record(fields: impl IntoIterator<Item = (i16, Thrift)>) -> Thrift {
    let field = |(id, Thrift(kind, bytes)): (i16, Thrift)| {
        [&[kind][..], &id.to_be_bytes(), &bytes].concat()
    };
    Thrift(STRUCT, fields.into_iter().flat_map(field).chain([0]).collect())
}

pub fn map(entries: Vec<(Thrift, Thrift)>) -> Thrift {
    let kinds = entries.first().map_or([TEXT, STRUCT], |(key, value)| [key.0, value.0]);
    let head = kinds.into_iter().chain(length(entries.len()));
    Thrift(13, head.chain(entries.into_iter().flat_map(|(k, v)| [k.1, v.1].concat())).collect())
}

pub fn list(items: &[&str]) -> Thrift {
    let head = [TEXT].into_iter().chain(length(items.len()));
    Thrift(15, head.chain(items.iter().flat_map(|item| text(item).1)).collect())
}

pub fn set(items: &[&str]) -> Thrift {
    Thrift(14, list(items).1)
}

/// An entry of a bolt's inputs; `grouping` is the field of Storm's union.
pub fn input(from: &str, stream: &str, grouping: (i16, Thrift)) -> (Thrift, Thrift) {
    (record([(1, text(from)), (2, text(stream))]), record([grouping]))
}

/// An entry of a topology's spouts or bolts.
pub fn component(
    id: &str,
    hint: i32,
    conf: &str,
    inputs: Vec<(Thrift, Thrift)>,
) -> (Thrift, Thrift) {
    let hint = Thrift(8, hint.to_be_bytes().into());
    let common = record([(1, map(inputs)), (2, map(vec![])), (3, hint), (4, text(conf))]);
    (text(id), record([(1, record([(1, text([0xac, 0xed, 0, 5, 0xff]))])), (2, common)]))
}

pub fn raw(bytes: &[u8]) -> Vec<u8> {
    bytes.to_vec()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

/// A zstd frame of one repeated byte, which takes four bytes for each 128 KiB.
pub fn zstd_bomb(mebibytes: usize) -> Vec<u8> {
    let header = [0x28, 0xb5, 0x2f, 0xfd, 0, 0x38];
    [&header[..], &[2, 0, 0x10, b' '].repeat(8 * mebibytes), &[1, 0, 0]].concat()
}
