//! Check, diff, merge and SHACL.

use serde_json::json;

use super::*;

#[test]
fn check_lists_every_finding_of_a_file_that_does_not_load() {
    let text = "version: 1\ngraph_model: tree\nnodes: {plot: {properties: {tags: LIST}}}\n\
                relationships: {HAS: {description: x, source: Farm, cardinalty: ONE_TO_ONE}}";
    let report = with_file("bad.yaml", text, check).unwrap();
    assert_eq!(
        report.to_string(),
        "Unnamed@1: has errors (types: 1, relationships: 1)
error: graph_model is 'tree', and must be lpg, rdf or hybrid
error: relationships.HAS.source is 'Farm', which is not under nodes
warning: version is not of the form MAJOR.MINOR.PATCH
warning: nodes.plot has no unique property
warning: nodes.plot has no description
warning: nodes.plot is not UpperCamelCase
warning: relationships.HAS.source needs its type declared, or the word Any
ignored: nodes.plot.properties.tags
ignored: relationships.HAS.cardinalty"
    );
}

#[test]
fn nothing_in_the_built_in_ontology_is_ignored() {
    let report = with_file("builtin.yaml", include_str!("../builtin.yaml"), check).unwrap();
    assert!(report.ok && report.ignored.is_empty(), "{report}");
}

#[test]
fn the_bump_follows_the_gravest_change() {
    let old = yaml("nodes: {A: , B: }");
    for (new, bump, warnings) in [
        ("nodes: {B: , A: }", Bump::None, 0),
        ("version: 1.0.1\nnodes: {A: , B: }\ninstructions: x", Bump::Patch, 0),
        ("version: 1.1.0\nnodes: {A: , B: , C: }", Bump::Minor, 0),
        ("version: 1.0.9\nnodes: {A: , B: , C: }", Bump::Minor, 1),
        ("version: 2.0.0\nnodes: {A: }", Bump::Major, 1),
        ("version: 2.0.0\nnodes: {A: , B: }\nvalidation: strict", Bump::Major, 1),
        ("version: 1.1.0\nnodes: {A: , B: {description: x}}", Bump::Major, 2),
    ] {
        let found = diff(&old, &yaml(new));
        assert_eq!((found.recommended_bump, found.migration_warnings.len()), (bump, warnings), "{found}");
    }
}

#[test]
fn each_strategy_settles_a_shared_type_its_own_way() {
    let merged = |strategy| merge(&example("orchard.jsonld"), &example("orchard-2.yaml"), strategy);
    for (strategy, aliases, acres) in [
        (Strategy::Union, json!(["Farmer", "Orchardist"]), json!({"type": "FLOAT", "index": true})),
        (Strategy::LeftWins, json!(["Farmer"]), json!({"type": "FLOAT"})),
        (Strategy::RightWins, json!(["Orchardist"]), json!({"type": "INTEGER", "index": true})),
    ] {
        let nodes = &merged(strategy).unwrap().to_json()["nodes"];
        assert_eq!((&nodes["Grower"]["aliases"], &nodes["Plot"]["properties"]["acres"]), (&aliases, &acres));
        assert!(nodes["Variety"].is_object());
    }
    let clashes = merged(Strategy::Strict).unwrap_err().to_string();
    assert!(clashes.contains("acres.type is FLOAT on the left and INTEGER") && clashes.contains("TENDS.cardinality"));
}

#[test]
fn additions_survive_a_merge() {
    let mine = yaml("validation: strict\ninstructions: x\nnodes: {Person: {properties: {tone: {fields: [style]}}}}");
    let merged = merge(&mine, &Ontology::builtin(), Strategy::Strict).unwrap();
    assert_eq!((merged.validation(), merged.instructions()), (Validation::Strict, &["x".to_owned()][..]));
    assert_eq!(merged.key_of_field("style"), merged.key_of_field("preferredTone"));
    assert_eq!(merged.key_of_field("style").unwrap().kind, crate::domain::Kind::Preference);
    assert_eq!(merged.phrases().count(), Ontology::builtin().phrases().count());
}

#[test]
fn shapes_carry_counts_choices_and_ranges() {
    let shapes: Value = serde_json::from_str(&export(&example("support.yaml"), Format::Shacl)).unwrap();
    let customer = &shapes["shapes"][0]["properties"];
    assert_eq!((&customer[0]["unique"], &customer[1]["in"][0]), (&json!(true), &json!("free")));
    assert_eq!((&customer[2]["maxInclusive"], &customer[4]["path"]), (&json!(1e4), &json!("seocho:MANAGED_BY")));
}

#[test]
fn turtle_escapes_names_and_text() {
    let turtle = export(&yaml(r#"nodes: {A: {description: "a \"b\"\n", properties: {"x ] .": }}}"#), Format::Turtle);
    assert!(turtle.contains(r#""a \"b\"\n""#) && turtle.contains("sh:path seocho:x%20%5D%20%2E ;"), "{turtle}");
}
