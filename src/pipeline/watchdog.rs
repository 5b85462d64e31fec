//! Notices that no record gets an outcome although nothing reports an error, as when a server hangs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Shared;
use crate::metrics::{Component, IN_FLIGHT, SECONDS_WITHOUT_OUTCOME};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// While one of these is reported, a stall has been explained already.
const EXPLAINING: [Component; 5] =
    [Component::Pipeline, Component::Model, Component::Budget, Component::Store, Component::Transaction];

/// When each unanswered request to the store was made.
#[derive(Default)]
pub struct StoreWaits(Mutex<Vec<Instant>>);

impl StoreWaits {
    pub async fn timed<T>(&self, request: impl Future<Output = T>) -> T {
        let start = Instant::now();
        self.0.lock().push(start);
        let answer = request.await;
        let mut starts = self.0.lock();
        if let Some(place) = starts.iter().position(|other| *other == start) {
            starts.swap_remove(place);
        }
        answer
    }

    fn longest(&self) -> Duration {
        self.0.lock().iter().map(Instant::elapsed).max().unwrap_or_default()
    }
}

pub async fn watch(shared: Arc<Shared>, limit: Duration) {
    let (mut moved, mut settled_before) = (Instant::now(), 0);
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let (settled, waiting) = shared.unsettled.progress();
        if waiting == 0 || settled != settled_before {
            (moved, settled_before) = (Instant::now(), settled);
            shared.health.working(Component::Pipeline);
        } else if moved.elapsed() > limit && !EXPLAINING.iter().any(|it| shared.health.is_stalled(*it)) {
            let cause = format!("no record has had an outcome for {} s: {}", limit.as_secs(), suspect(&shared, limit));
            shared.health.stalled(Component::Pipeline, &cause);
        }
        SECONDS_WITHOUT_OUTCOME.set(moved.elapsed().as_secs() as i64);
    }
}

fn suspect(shared: &Shared, limit: Duration) -> &'static str {
    if shared.store_waits.longest() > limit / 2 {
        "the store does not answer; check its load, and whether a long transaction holds a lock"
    } else if IN_FLIGHT.with_label_values(&["model_calls"]).get() > 0 {
        "the model does not answer; check its server, or raise metrics.stall_seconds if it is only slow"
    } else {
        "calls to the model wait their turn; check llm.requests_per_minute and llm.tokens_per_minute"
    }
}
