//! Reads records under their caller's guidance, and leaves claims that mean the same without it.

use std::sync::Arc;

use super::Extractor;
use crate::domain::{Claim, Entity, Guidance, Hints, Object, Reading, Record};
use crate::ontology::{self, Ontology, OntologyError, Strategy};

/// What the model is shown in place of the graph's ontology.
pub fn guided_ontology(governing: &Ontology, guidance: &Guidance) -> Result<Ontology, OntologyError> {
    let ontology = match &guidance.ontology {
        Some(overlay) => ontology::merge(governing, &Ontology::from_json(overlay.clone())?, Strategy::Union)?,
        None => Ontology::from_json(governing.to_json())?,
    };
    Ok(ontology.with_instructions(&guidance.instructions))
}

impl Extractor {
    /// Like [`Self::read_or_leave`], for a pack whose records all have the guidance in `hints`, if it has any.
    pub async fn read_guided(
        &self,
        pack: &[&Record],
        hints: &Hints,
        governing: &Arc<Ontology>,
    ) -> Vec<Option<Reading>> {
        let Some(guidance) = &hints.guidance else { return self.read_or_leave(pack, hints, governing).await };
        // The guidance was checked on arrival, but the graph may have a new ontology by now.
        let guided = guided_ontology(governing, guidance).map(Arc::new).unwrap_or_else(|_| {
            tracing::warn!("a call's ontology no longer fits its graph's, so its records are read without it");
            governing.clone()
        });
        let mut readings = self.read_or_leave(pack, hints, &guided).await;
        for reading in readings.iter_mut().flatten() {
            reading.claims.iter_mut().for_each(|claim| spell_out(claim, &guided, governing));
            (reading.ontology, reading.guidance) = (governing.stamp().clone(), Some(guidance.clone()));
        }
        readings
    }
}

/// Beliefs follow from the graph's ontology alone, so a claim must carry what only the caller's says of it.
fn spell_out(claim: &mut Claim, guided: &Ontology, governing: &Ontology) {
    let Ok(meaning) = guided.interpret(claim) else { return };
    if governing.interpret(claim).as_ref() == Ok(&meaning) {
        return;
    }
    let type_of = |entity: &Entity| entity.label.clone().unwrap_or_else(|| "other".to_owned());
    claim.about_type = meaning.about.as_ref().map(type_of);
    if let Some(Object::Entity(entity)) = &meaning.value {
        claim.value_type = Some(type_of(entity));
    }
    (claim.key, claim.many, claim.kind) = (meaning.key, meaning.many, meaning.kind);
}
