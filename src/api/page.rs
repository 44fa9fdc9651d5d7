//! Lists come a page at a time.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{ApiError, ErrorCode};

const USUAL_LIMIT: u32 = 200;
pub(crate) const MAX_LIMIT: u32 = 2000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Page<T> {
    pub items: Vec<T>,
    /// Give this as `cursor` for the next page. It is null on the last.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most items: 200 unless given, and never over 2000.
    pub limit: Option<u32>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(USUAL_LIMIT).clamp(1, MAX_LIMIT) as usize
    }

    /// For lists that go by id.
    pub fn numbered_cursor(&self) -> Result<Option<u64>, ApiError> {
        let refusal = |_| ApiError::new(ErrorCode::Invalid, "`cursor` is not the `next` of a page");
        self.cursor.as_deref().map(str::parse).transpose().map_err(refusal)
    }

    /// The first page of the items that follow the cursor.
    pub fn page<T>(&self, items: impl Iterator<Item = T>, key: impl Fn(&T) -> String) -> Page<T> {
        let mut items: Vec<T> = items.take(self.limit() + 1).collect();
        let has_more = items.len() > self.limit();
        items.truncate(self.limit());
        Page { next: items.last().filter(|_| has_more).map(key), items }
    }
}
