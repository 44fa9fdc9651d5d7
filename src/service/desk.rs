//! The one way to change the world: edits queue here, and each is answered once it is durable.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::sync::{mpsc, oneshot};

use super::edit::{Author, Edit};
use super::world::World;
use crate::api::{ApiError, ErrorCode, Event};

/// The edits that may wait; further callers wait to join them.
const QUEUE: usize = 1024;

pub(super) struct Desk(mpsc::Sender<Request>);

/// Makes an edit on the world that it is given, if it is given one.
pub(super) type Request = Box<dyn FnOnce(Option<&World>) -> Staged + Send>;
/// Told whether the commit succeeded.
pub(super) type Reply = Box<dyn FnOnce(Result<(), ApiError>) + Send>;

pub(super) struct Staged {
    /// `None` if the edit was refused.
    pub result: Option<(World, Vec<Event>)>,
    pub reply: Reply,
}

impl Desk {
    pub fn new() -> (Self, mpsc::Receiver<Request>) {
        let (sender, receiver) = mpsc::channel(QUEUE);
        (Self(sender), receiver)
    }

    pub async fn edit<T: Send + 'static>(
        &self,
        author: Author,
        change: impl FnOnce(&mut Edit) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let (request, answer) = request(author, change);
        self.0.send(request).await.map_err(|_| closed())?;
        answer.await.map_err(|_| closed())?
    }

    /// For the planner's thread.
    pub fn edit_blocking<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Edit) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (request, answer) = request(Author::service(), |edit| Ok(change(edit)));
        self.0.blocking_send(request).map_err(|_| closed())?;
        answer.blocking_recv().map_err(|_| closed())?
    }
}

fn request<T: Send + 'static>(
    author: Author,
    change: impl FnOnce(&mut Edit) -> Result<T, ApiError> + Send + 'static,
) -> (Request, oneshot::Receiver<Result<T, ApiError>>) {
    let (sender, answer) = oneshot::channel();
    let request = move |world: Option<&World>| {
        let attempt = || {
            let mut edit = Edit::new(world.ok_or_else(closed)?, author);
            Ok((change(&mut edit)?, edit.finish()))
        };
        // A bug in one edit must not take the only writer with it.
        let (value, result) = match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(Ok((value, result))) => (Ok(value), Some(result)),
            Ok(Err(refusal)) => (Err(refusal), None),
            Err(_) => (Err(ApiError::bug()), None),
        };
        let reply = move |stored: Result<(), ApiError>| _ = sender.send(stored.and(value));
        Staged { result, reply: Box::new(reply) }
    };
    (Box::new(request), answer)
}

fn closed() -> ApiError {
    ApiError::new(ErrorCode::Unavailable, "the service is stopping; try again when it is back")
}
