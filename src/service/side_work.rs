//! Computing for a request, away from the threads that answer requests and those that run rounds.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::Semaphore;

use crate::api::ApiError;

/// Each search holds a copy of the cluster, so these bound memory as well.
const SEARCHES_AT_ONCE: usize = 2;
const CHORES_AT_ONCE: usize = 8;

pub(super) struct SideWork {
    /// Threads of their own, so that a round never queues behind a dry run.
    pool: Arc<ThreadPool>,
    searches: Arc<Semaphore>,
    chores: Arc<Semaphore>,
}

impl SideWork {
    pub fn new() -> Result<Self, ThreadPoolBuildError> {
        let pool =
            ThreadPoolBuilder::new().thread_name(|index| format!("search-{index}")).build()?;
        let [searches, chores] =
            [SEARCHES_AT_ONCE, CHORES_AT_ONCE].map(Semaphore::new).map(Arc::new);
        Ok(Self { pool: Arc::new(pool), searches, chores })
    }

    /// For what may take seconds: a plan, an explanation, a stateless round.
    pub async fn search<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let pool = Arc::clone(&self.pool);
        run(&self.searches, move || pool.install(work)).await
    }

    /// For what takes milliseconds: reading a topology, writing a long answer.
    pub async fn chore<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        run(&self.chores, work).await
    }
}

/// The work keeps its turn until it ends, even if its caller has gone.
async fn run<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    let turn = Arc::clone(turns).acquire_owned().await.map_err(|_| ApiError::bug())?;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await.map_err(|_| ApiError::bug())?
}
