//! What indexing designs change in ingestion. Agent designs and bundles are tried with SEOCHO's client.

use serde_json::json;

use crate::support::{Model, Reply, Site};

const LEDGERS: &str = "name: ledgers\nnodes: {Company: {properties: {revenue: {type: FLOAT}}}}";

/// The system prompt and the believed keys, after a record was read under a design with these further lines.
fn ingested(lines: &str, settings: &[(&str, &str)]) -> (String, Vec<String>) {
    let claim = |key| json!({"n": 1, "about": "Quorra", "key": key, "value": "12"});
    let model = Model::scripted(move |_| Reply::claims(json!([claim("revenue"), claim("shops")])));
    let site = Site::sqlite().with_model(&model).set("design.indexing", "designs/filings.yaml");
    let site = settings.iter().fold(site, |site, (name, value)| site.set(name, value));
    site.write("designs/ledgers.yaml", LEDGERS);
    site.write(
        "designs/filings.yaml",
        format!("name: filings\nstorage_target: neo4j\nontology: {{path: ledgers.yaml}}\n{lines}"),
    );
    let stderr = site.ingest(&[json!({"subject": "ana", "text": "Quorra made 12 million in its 12 shops."})]).stderr;
    assert!(stderr.contains("designs/filings.yaml: these have no meaning here: storage_target"), "{stderr}");
    let keys = site.rows(&["beliefs"]).iter().map(|row| row["key"].as_str().unwrap().to_owned()).collect();
    (model.requests()[0].prompt(), keys)
}

#[test]
fn each_kind_of_indexing_design_changes_the_prompt_and_what_is_admitted() {
    let marks = ["Use no other key", "only what belongs to the domain", "follows necessarily", "Give a figure"];
    let ingestion = |mode| {
        format!("ingestion: {{extraction_strategy: domain, validation_on_fail: reject, inference_mode: {mode}}}")
    };
    for (model, ingestion, drawing, expected) in [
        ("lpg", String::new(), "", [false; 4]),
        ("lpg", ingestion("base"), "metric_model: property", [true, true, false, true]),
        ("rdf", ingestion("deductive"), "rdf_mode: neo4j_labels, metric_model: node", [true, true, true, false]),
        ("hybrid", ingestion("abductive"), "metric_model: node", [true, true, false, false]),
    ] {
        let (prompt, keys) =
            ingested(&format!("graph_model: {model}\n{ingestion}\nmaterialization: {{{drawing}}}"), &[]);
        assert_eq!(marks.map(|mark| prompt.contains(mark)), expected, "{prompt}");
        assert!(prompt.contains("revenue (of Company)"), "{prompt}");
        assert_eq!(keys, if expected[0] { &["revenue"][..] } else { &["revenue", "shops"] });
    }
}

#[test]
fn settings_win_over_a_design() {
    let design = "graph_model: lpg\ningestion: {extraction_strategy: domain, strict_validation: true}";
    let (prompt, keys) = ingested(design, &[("ontology.validation", "open"), ("llm.instructions", "Mind the units.")]);
    assert!(prompt.contains("Mind the units.") && !prompt.contains("domain"), "{prompt}");
    assert_eq!(keys, ["revenue", "shops"]);
}
