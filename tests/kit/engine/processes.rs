//! The provider processes of one deployment.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::link::Transcript;
use super::{Rejection, Session, Setup};

pub(super) struct Processes {
    setup: Setup,
    timeout: Option<Duration>,
    transcript: Arc<Transcript>,
    running: Mutex<BTreeMap<usize, Session>>,
    pub killed: CancellationToken,
}

impl Processes {
    pub fn new(setup: &Setup, timeout: Option<Duration>) -> Self {
        Self {
            setup: setup.clone(),
            timeout,
            transcript: Arc::new(Transcript::new()),
            running: Mutex::default(),
            killed: CancellationToken::new(),
        }
    }

    /// Starts the process when it is first needed, as late as the engine may.
    pub async fn of(&self, provider: usize) -> Result<Session, Rejection> {
        if let Some(session) = self.running.lock().unwrap().get(&provider) {
            return Ok(session.clone());
        }
        let mut session = Session::start_under(&self.setup, self.transcript.clone()).await?;
        session.timeout = self.timeout;
        self.running.lock().unwrap().insert(provider, session.clone());
        Ok(session)
    }

    pub fn running(&self) -> Vec<Session> {
        self.running.lock().unwrap().values().cloned().collect()
    }
}
