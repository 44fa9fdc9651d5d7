//! The bytes of one of Nimbus's files, decompressed within a limit.

use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;

const GZIP: &[u8] = &[0x1f, 0x8b];
const ZSTD: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
const JAVA_OBJECT: &[u8] = &[0xac, 0xed];

#[derive(Debug, thiserror::Error)]
pub(super) enum BlobError {
    #[error("the file is empty")]
    Empty,
    #[error("the file expands to more than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    #[error("the file's {0} data is cut off or damaged: {1}")]
    Damaged(&'static str, io::Error),
    #[error("this is a serialised Java object, as Storm wrote before 0.10")]
    JavaObject,
}

impl BlobError {
    pub fn fix(&self) -> &'static str {
        match self {
            Self::Empty | Self::Damaged(..) => super::COPY_AGAIN,
            Self::TooLarge(_) => "check that this is the file you meant",
            Self::JavaObject => "use the files of a later Storm, or write the topology as TOML",
        }
    }
}

/// Tells gzip and zstd by their first bytes; anything else is not compressed.
pub(super) fn expand(bytes: Vec<u8>, most: u64) -> Result<Vec<u8>, BlobError> {
    let mut plain = Vec::new();
    if bytes.starts_with(GZIP) {
        let read = MultiGzDecoder::new(&bytes[..]).take(most + 1).read_to_end(&mut plain);
        read.map_err(|error| BlobError::Damaged("gzip", error))?;
    } else if bytes.starts_with(ZSTD) {
        expand_zstd(&bytes, most, &mut plain).map_err(|error| BlobError::Damaged("zstd", error))?;
    } else {
        plain = bytes;
    }
    match plain.len() as u64 {
        0 => Err(BlobError::Empty),
        length if length > most => Err(BlobError::TooLarge(most)),
        _ if plain.starts_with(JAVA_OBJECT) => Err(BlobError::JavaObject),
        _ => Ok(plain),
    }
}

/// Reads frame after frame, and stops one byte past `most`.
fn expand_zstd(mut rest: &[u8], most: u64, plain: &mut Vec<u8>) -> io::Result<()> {
    while !rest.is_empty() {
        let mut frame = StreamingDecoder::new(&mut rest).map_err(io::Error::other)?;
        (&mut frame).take(most + 1 - plain.len() as u64).read_to_end(plain)?;
        if plain.len() as u64 > most {
            break;
        }
        let stated = frame.decoder.get_checksum_from_data();
        if stated.is_some() && stated != frame.decoder.get_calculated_checksum() {
            return Err(io::Error::other("its checksum does not match"));
        }
    }
    Ok(())
}
