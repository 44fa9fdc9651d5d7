//! Keeps hold of a request's body, since a refusal may leave some of it unread.
//!
//! A connection can carry another request only once this one's body is out of the way.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{CONNECTION, EXPECT};
use axum::response::Response;
use futures_util::stream::{self, Fuse};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use tokio::time::timeout;

/// How long an answer waits for the rest of the body, so that the connection can stay open.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long the body is still read after that. A client that is still sending would otherwise see
/// a broken connection instead of the answer.
const DISCARD_FOR: Duration = Duration::from_secs(5);

pub(super) struct KeptBody {
    chunks: Arc<Mutex<Fuse<BodyDataStream>>>,
    /// The client sends nothing until it is asked to, and reading would ask.
    awaits_invitation: bool,
}

impl KeptBody {
    /// The request's route reads the body as usual. `None` if there is no body.
    pub fn of(request: &mut Request) -> Option<Self> {
        if request.body().is_end_stream() {
            return None;
        }
        let chunks = std::mem::take(request.body_mut()).into_data_stream().fuse();
        let awaits_invitation = request.headers().contains_key(EXPECT);
        let kept = Self { chunks: Arc::new(Mutex::new(chunks)), awaits_invitation };
        *request.body_mut() = Body::from_stream(kept.rest());
        Some(kept)
    }

    /// Reads away what the route has left, or says in the response that the connection will close.
    pub async fn finish(self, response: &mut Response) {
        if self.chunks.lock().is_done() {
            return;
        }
        if !self.awaits_invitation {
            if timeout(PATIENCE, discard(self.rest())).await == Ok(true) {
                return;
            }
            tokio::spawn(timeout(DISCARD_FOR, discard(self.rest())));
        }
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }

    fn rest(&self) -> impl Stream<Item = Result<Bytes, axum::Error>> + use<> {
        let chunks = Arc::clone(&self.chunks);
        stream::poll_fn(move |context| chunks.lock().poll_next_unpin(context))
    }
}

/// Says whether the body came to a proper end.
async fn discard(chunks: impl Stream<Item = Result<Bytes, axum::Error>>) -> bool {
    chunks.all(|chunk| std::future::ready(chunk.is_ok())).await
}
