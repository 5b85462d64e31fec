//! What a call tells the model: approved artifacts, inline or by id, and a prompt context.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::scope::given;
use crate::api::{ApiError, ApiResult};
use crate::domain::{Entity, Graph, Guidance};
use crate::ontology::Candidates;
use crate::ontology::artifact::Status;
use crate::service::Core;

/// The field of `metadata` in which the client sends it.
pub const PROMPT_CONTEXT: &str = "semantic_prompt_context";
/// The client's label for an entity of no type.
const NO_LABEL: &str = "Entity";

#[derive(Deserialize, JsonSchema)]
pub struct Artifacts {
    approved_artifacts: Option<Candidates>,
    approved_artifact_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptContext {
    instructions: Vec<String>,
    known_entities: Vec<KnownEntity>,
    #[serde(flatten)]
    candidates: Candidates,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name, or an object with a `name`")]
enum KnownEntity {
    Named(String),
    Labelled { name: String, label: Option<String> },
}

impl From<KnownEntity> for Entity {
    fn from(known: KnownEntity) -> Self {
        match known {
            KnownEntity::Named(name) => Self { name, label: None },
            KnownEntity::Labelled { name, label } => Self { name, label: label.filter(|label| label != NO_LABEL) },
        }
    }
}

impl Artifacts {
    /// The stored one first, so that what the call spells out is laid over it.
    pub async fn layers(self, core: &Core, graph: &Graph) -> ApiResult<Vec<Candidates>> {
        let mut layers = Vec::new();
        if let Some(id) = given(&self.approved_artifact_id) {
            let artifact = core.ledger.artifact(&graph.workspace, id).await?;
            match artifact.summary.status() {
                Status::Approved => layers.push(artifact.content.candidates),
                other => return Err(ApiError::invalid(format!("the artifact is {}, not approved", other.name()))),
            }
        }
        layers.extend(self.approved_artifacts);
        Ok(layers)
    }
}

/// The guidance of these layers with a prompt context on top, and notes on what was not taken as given.
pub async fn guidance(
    core: &Core,
    graph: &Graph,
    layers: &[Candidates],
    context: Option<&Value>,
) -> ApiResult<(Guidance, Vec<String>)> {
    let misfit = |error| crate::api::wire::misfit("prompt context", error);
    let context: Option<PromptContext> = context.map(serde_path_to_error::deserialize).transpose().map_err(misfit)?;
    let PromptContext { instructions, known_entities, candidates } = context.unwrap_or_default();
    let entities = known_entities.into_iter().map(Entity::from).filter(|entity| !entity.name.trim().is_empty());
    let (mut guidance, mut notes) = (Guidance { ontology: None, instructions, entities: entities.collect() }, vec![]);

    let layers: Vec<_> = layers.iter().chain([&candidates]).filter(|layer| !layer.is_empty()).collect();
    if !layers.is_empty() {
        let governing = core.ledger.ontology(graph).await?;
        let mut ontology = governing.clone();
        for layer in layers {
            let overlaid = ontology.overlaid(layer, &[]).map_err(|error| ApiError::invalid(error.to_string()))?;
            notes.extend(overlaid.notes);
            ontology = overlaid.ontology.into();
        }
        guidance.ontology = (ontology.stamp() != governing.stamp()).then(|| ontology.to_json());
    }
    Ok((guidance, notes))
}
