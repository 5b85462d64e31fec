//! The model of a run: it can be made to misbehave, and notes which worker it answered about which records.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::feed::{POISON, numbers_in};
use super::until;
use crate::support::{Model, Reply};

pub const LATENCY: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct Call {
    pub worker: usize,
    pub arrived: Timestamp,
    pub records: Vec<usize>,
}

#[derive(Default)]
struct State {
    /// Those that got the right answer, and so were paid for.
    calls: Vec<Call>,
    misbehaviour: Option<fn() -> Reply>,
    misanswered: Vec<Call>,
}

pub struct Provider {
    pub model: Model,
    state: Arc<Mutex<State>>,
}

impl Provider {
    /// A worker's API key must end with its number.
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let model = Model::scripted(move |request| {
            let texts: String = request.records.iter().map(|(_, text)| text.as_str()).collect();
            let key = request.headers["authorization"].to_str().unwrap();
            let (worker, records) = (key.rsplit('-').next().unwrap().parse().unwrap(), numbers_in(texts.as_bytes()));
            let mut state = shared.lock();
            let call = Call { worker, arrived: Timestamp::now(), records: records.collect() };
            if let Some(misbehave) = state.misbehaviour {
                state.misanswered.push(call);
                return misbehave();
            }
            if texts.contains(POISON) {
                return Reply::status(400);
            }
            state.calls.push(call);
            Reply::reading(request).after(LATENCY)
        });
        Self { model, state }
    }

    /// Gives only this reply, from the next call until `seconds` after it.
    pub fn misbehave(&self, seconds: u64, reply: fn() -> Reply) {
        let before = self.state.lock().misanswered.len();
        self.state.lock().misbehaviour = Some(reply);
        until("a call meets the model's fault", || self.state.lock().misanswered.len() > before);
        std::thread::sleep(Duration::from_secs(seconds));
        self.state.lock().misbehaviour = None;
    }

    /// Waits for a call that `wanted` accepts, and returns its worker while the answer is still to come.
    pub fn next_caller(&self, wanted: impl Fn(usize) -> bool) -> usize {
        let (mut seen, mut caller) = (self.state.lock().calls.len(), None);
        until("a worker calls the model", || {
            let calls = self.state.lock().calls[seen..].to_vec();
            seen += calls.len();
            caller = calls.iter().rfind(|call| !call.records.is_empty() && wanted(call.worker)).map(|call| call.worker);
            caller.is_some()
        });
        caller.unwrap()
    }

    pub fn misanswered(&self) -> Vec<Call> {
        self.state.lock().misanswered.clone()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().calls.clone()
    }
}
