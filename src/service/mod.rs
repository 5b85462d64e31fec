//! The one core under every API and under the commands that read a space.
//!
//! It trusts its caller with any space. Who may touch which is decided before, in `api`.

mod beliefs;
mod browse;
mod changes;
mod error;
mod input;
mod neighbourhood;
mod schema;
mod status;
mod submit;
mod why;

use std::sync::Arc;

pub use self::beliefs::{BeliefRow, BeliefsQuery, beliefs};
pub use self::browse::{Page, SubjectSummary};
pub use self::changes::Changes;
pub use self::error::{Error, Result};
pub use self::input::{Input, MOST_RECORDS, parse_time};
pub use self::neighbourhood::{Centre, Neighbourhood, neighbourhood};
pub use self::status::{GraphStatus, RecordStatus, Rejected};
pub use self::submit::{LONGEST_WAIT, Receipt, Submission, Submitted};
pub use self::why::{About, Reason, Reasons, Wanted, key_name, why};
use crate::answer::{Answer, Answerer, Request};
use crate::config::Settings;
use crate::consumers::requests::{Background, Requests};
use crate::domain::passport::Passport;
use crate::domain::{Graph, Space, Time};
use crate::extract::Extractor;
use crate::metrics::Health;
use crate::pipeline::ledger::Ledger;
use crate::recall::{Recall, empty_passport};

pub struct Core {
    pub settings: Settings,
    pub ledger: Arc<Ledger>,
    /// Search, and the briefing.
    pub recall: Arc<Recall>,
    /// Questions, and the registry of their runs.
    pub answerer: Answerer,
    pub extractor: Arc<Extractor>,
    pub health: Arc<Health>,
    requests: Arc<Requests>,
}

impl Core {
    /// Pending records are read only while the [`Background`] is run.
    pub fn start(
        settings: Settings,
        recall: Recall,
        extractor: Arc<Extractor>,
        health: Arc<Health>,
    ) -> (Self, Background) {
        let ledger = recall.ledger().clone();
        let (requests, background) = Requests::start(ledger.clone(), extractor.clone(), health.clone());
        let recall = Arc::new(recall);
        let answerer = Answerer::new(recall.clone(), extractor.clone());
        (Self { settings, ledger, recall, answerer, extractor, health, requests }, background)
    }

    pub async fn ask(&self, request: &Request) -> Result<Answer> {
        Ok(self.answerer.ask(request).await?)
    }

    /// Empty if nothing is stored of the subject.
    pub async fn passport(&self, space: &Space, as_of: Option<Time>, known_at: Option<Time>) -> Result<Passport> {
        let found = self.ledger.passport(space, as_of.unwrap_or_else(Time::now), known_at).await?;
        Ok(found.unwrap_or_else(|| empty_passport(space)))
    }

    /// The graphs of a workspace that have been written to.
    pub async fn graphs(&self, workspace: &str) -> Result<Vec<Graph>> {
        let mut graphs = self.ledger.graphs().await?;
        graphs.retain(|graph| *graph.workspace == *workspace);
        Ok(graphs)
    }

    /// Like [`forget`], and this process keeps nothing of it in memory either.
    pub async fn forget(&self, space: &Space, record: Option<&str>) -> Result<usize> {
        let erased = forget(&self.ledger, space, record).await;
        self.recall.release(space);
        self.requests.withdraw(space);
        erased
    }

    /// Starts no more calls to the model, and lets callers that wait for one go.
    pub fn stop_reading(&self) {
        self.requests.stop_reading();
    }
}

/// Erases the records of a space that have this id, or the whole space. Returns how many there were.
pub async fn forget(ledger: &Ledger, space: &Space, record: Option<&str>) -> Result<usize> {
    match ledger.in_turn(space, ledger.forget(space, record)).await? {
        0 if record.is_some() => Err(Error::no_such_record(space)),
        erased => Ok(erased),
    }
}
