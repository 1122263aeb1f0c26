//! What all requests share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::guard::{self, Reply};
use super::{job_list, listing, project};
use crate::campaign::Settings;
use crate::components::link::VirtualBoard;

pub struct App {
    pub project: project::Project,
    pub settings: Settings,
    pub jobs: job_list::Jobs,
    pub board: Mutex<Option<VirtualBoard>>,
    pub listed: Mutex<listing::Listed>,
    pub quick: Arc<Semaphore>,
    pub campaigns: Arc<Semaphore>,
    pub queries: Arc<Semaphore>,
}

pub type State = axum::extract::State<Arc<App>>;

/// Stops the work of a request whose client has gone.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl App {
    /// Does work off the async runtime, once `turns` has room for it.
    pub async fn work_in<T: Send + 'static>(
        self: Arc<Self>,
        turns: Arc<Semaphore>,
        work: impl FnOnce(&Self, Settings) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let (turn, stop) = (turns.acquire_owned().await, StopOnDrop(Arc::default()));
        let settings = Settings { stop: stop.0.clone(), ..self.settings.clone() };
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&self, settings)
        });
        task.await.unwrap_or_else(|_| Err(guard::Failure::bug()))
    }

    /// Does quick work, and writes its JSON, off the async runtime.
    pub async fn answer<T: serde::Serialize>(
        self: Arc<Self>,
        work: impl FnOnce(&Self, Settings) -> Reply<T> + Send + 'static,
    ) -> Reply {
        let turns = self.quick.clone();
        self.work_in(turns, |app, settings| work(app, settings).map(|reply| guard::json(&reply))).await
    }
}
