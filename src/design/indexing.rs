//! An indexing design: how text is read, and what is admitted.

use super::choices::Choices;
use super::reader::{Reader, Result, choice, extraction, flag, needed};
use crate::config::Validation;

pub fn read(reader: &Reader<'_>) -> Result<Choices> {
    let model = needed(&reader.top.get("graph_model"), |field| choice(field, &["lpg"], &["rdf", "hybrid"]))?;
    needed(&reader.top.get("storage_target"), |field| choice(field, &[], &["ladybug", "neo4j", "dozerdb"]))?;
    // Whatever they say, every record has a workspace.
    flag(&reader.section("constraints")?.get("require_workspace_id"))?;

    let (ingestion, drawing) = (reader.section("ingestion")?, reader.section("materialization")?);
    let rdf_mode = drawing.get("rdf_mode");
    if choice(&rdf_mode, &["neo4j_labels"], &["rdf_overlay"])?.is_none() && model == "rdf" {
        return Err(rdf_mode.misfit("is missing, and graph_model is rdf"));
    }
    choice(&drawing.get("provenance_mode"), &["full"], &["none", "source", "temporal"])?;
    let own = Choices {
        validation: flag(&ingestion.get("strict_validation"))?.filter(|strict| *strict).map(|_| Validation::Strict),
        deduce: choice(&ingestion.get("inference_mode"), &["base", "deductive"], &["abductive"])? == Some("deductive"),
        plain_figures: choice(&drawing.get("metric_model"), &["property"], &["node"])? == Some("property"),
        ..reader.design()?
    };
    Ok(own.or(extraction(&ingestion)?))
}
