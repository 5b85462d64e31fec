//! The ways in which a backfill spends less: it only counts, it stops at a cap, or it sends batches.

mod batched;
mod estimate;
mod tray;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use estimate::Estimate;
use parking_lot::Mutex;
pub use tray::{Call, Order, Tray};

use super::Extractor;
use super::material::Material;
use super::model::{Model, SMALLEST_PACK_BYTES};
use crate::domain::{Hints, Reading, Record};
use crate::llm::{Cap, Client, OVER_CAP};
use crate::ontology::Ontology;

/// How an extractor's packs reach the model.
pub enum Manner {
    /// Records come as they happen.
    Live,
    /// All records are at hand, so a pack can wait to be full.
    Backfill,
    /// They do not: a backfill is only counted, and nothing is stored.
    DryRun { estimate: Arc<Mutex<Estimate>>, batched: bool },
    /// Through the provider's Batch API.
    Batched(Arc<Tray>),
}

impl Manner {
    /// Batches have no summaries, which would cost a second wait, and no slots to share packs among.
    pub(super) fn is_batched(&self) -> bool {
        matches!(self, Self::Batched(_) | Self::DryRun { batched: true, .. })
    }
}

impl Extractor {
    pub fn manner(&self) -> &Manner {
        &self.manner
    }

    pub fn client(&self) -> Option<&Client> {
        self.model.as_ref().map(|model| &model.client)
    }

    /// Like [`Self::read`], but a record that is left for a later pass or run has no reading.
    pub async fn read_or_leave(
        &self,
        pack: &[&Record],
        hints: &Hints,
        ontology: &Arc<Ontology>,
    ) -> Vec<Option<Reading>> {
        let readings = match (&self.model, &self.manner, self.cap()) {
            (Some(model), Manner::DryRun { estimate, .. }, _) => {
                let calls = model.foresee(&self.materials(pack, ontology), hints, &self.speakers, ontology);
                estimate.lock().add(pack.len(), &calls);
                vec![Some(Reading::new(model.reader(), ontology.stamp(), Vec::new())); pack.len()]
            }
            (Some(model), Manner::Batched(tray), _) => {
                model.read_batched(tray, self.materials(pack, ontology), hints, &self.speakers, ontology).await
            }
            (Some(model), _, Some(cap)) => self.read_under(cap, model, pack, hints, ontology).await,
            _ => self.read(pack, hints, ontology).await.into_iter().map(Some).collect(),
        };
        self.left.fetch_add(readings.iter().filter(|reading| reading.is_none()).count() as u64, Relaxed);
        readings
    }

    /// Returns what is unused of the daily budget to the other processes. For the end of a run.
    pub async fn give_back(&self) {
        if let Some(client) = self.client() {
            client.meter.give_back().await;
        }
    }

    /// Resolves once the cap has too little left for an ordinary record.
    pub async fn capped(&self) {
        match self.cap() {
            Some(cap) => cap.reached().await,
            None => std::future::pending().await,
        }
    }

    fn cap(&self) -> Option<&Cap> {
        self.client()?.meter.cap.as_ref()
    }

    /// How many records were left since this was last asked.
    pub fn take_left(&self) -> u64 {
        self.left.swap(0, Relaxed)
    }

    /// Dates an undated record as when it first went into a batch, so that an erasure since then covers it.
    pub fn redate(&self, record: &mut Record) {
        if let Manner::Batched(tray) = &self.manner
            && record.undated
            && let Some(Some(received)) = tray.checked(tray.received(record.uid))
        {
            record.time.time = record.time.time.min(received);
        }
    }

    pub(super) fn materials<'a>(&self, pack: &[&'a Record], ontology: &Ontology) -> Vec<Material<'a>> {
        pack.iter().map(|record| Material::of(record, ontology, &self.speakers)).collect()
    }

    /// Reads as much of the pack as the cap pays for. A long record that it cannot pay for holds up no other.
    async fn read_under(
        &self,
        cap: &Cap,
        model: &Model,
        pack: &[&Record],
        hints: &Hints,
        ontology: &Arc<Ontology>,
    ) -> Vec<Option<Reading>> {
        let (materials, mut readings) = (self.materials(pack, ontology), Vec::with_capacity(pack.len()));
        while readings.len() < pack.len() {
            let (rest, materials) = (&pack[readings.len()..], &materials[readings.len()..]);
            let cost = |count| model.needs(&model.foresee(&materials[..count], hints, &self.speakers, ontology));
            match cap.promise(rest.len(), cost).await {
                Some((count, _promise)) => {
                    let paid_for = |reading: Reading| (reading.failure.as_deref() != Some(OVER_CAP)).then_some(reading);
                    readings.extend(self.read(&rest[..count], hints, ontology).await.into_iter().map(paid_for));
                }
                None if materials[0].weight() > SMALLEST_PACK_BYTES => readings.push(None),
                None => {
                    cap.reach();
                    readings.resize(pack.len(), None);
                }
            }
        }
        readings
    }
}
