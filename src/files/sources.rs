//! Files whose text is sent to a service.

use std::path::Path;

use super::{Report, read_text};

const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// The text of a token file, without the space around it.
pub(crate) fn read_token(path: &Path) -> Result<String, Report> {
    Ok(read_text(path, MAX_TOKEN_BYTES)?.trim().to_owned())
}
