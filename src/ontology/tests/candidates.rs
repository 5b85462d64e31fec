use serde_json::json;

use super::*;

fn overlay(base: &Ontology, candidates: Value) -> Result<Overlaid, OntologyError> {
    base.overlaid(&serde_json::from_value(candidates).unwrap(), &[])
}

#[test]
fn an_ontologys_own_candidates_change_nothing() {
    for ontology in [Ontology::builtin(), Arc::new(example("support.yaml")), Arc::new(example("orchard.jsonld"))] {
        let overlaid = ontology.overlaid(&ontology.candidates(), &[]).unwrap();
        assert_eq!(overlaid.ontology.to_json(), ontology.to_json());
        assert_eq!(overlaid.notes, [""; 0]);
    }
}

#[test]
fn candidates_bring_their_keys_and_leave_the_others() {
    let (builtin, support) = (Ontology::builtin(), example("support.yaml"));
    let Overlaid { ontology, .. } = builtin.overlaid(&support.candidates(), &["Be\nbrief.".into()]).unwrap();
    for key in builtin.keys().chain(support.keys()) {
        let now = ontology.key(&key.name).unwrap();
        assert_eq!((now.many, &now.range), (key.many, &key.range), "{}", key.name);
    }
    assert_eq!(ontology.key("tier").unwrap().name, "plan");
    assert_eq!(ontology.key("likes").unwrap().opposite.as_deref(), Some("dislikes"));
    assert_eq!(ontology.instructions(), ["Be brief."]);
    assert!(ontology.is_builtin());
}

#[test]
fn a_name_in_use_keeps_its_meaning_and_its_number_of_values() {
    let candidates = json!({"ontology_candidate": {
        "classes": [
            {"name": "Company", "properties": [{"name": "city"}, {"name": "motto", "aliases": ["job"]}]},
            {"name": "person", "properties": [{"name": "speaks", "datatype": "string"}]}],
        "relationships": [{"type": "WORKS_AT", "source": "Person", "target": "Company"},
                          {"type": "works with", "target": "Retail Account"}]}});
    let Overlaid { ontology, notes } = overlay(&Ontology::builtin(), candidates).unwrap();
    let key = |name| ontology.key(name).map(|key| (key.name.as_str(), key.many));
    assert_eq!(
        ["city", "job", "speaks", "works_at", "works_with"].map(|name| key(name).unwrap()),
        [("lives_in", false), ("role", false), ("speaks", true), ("works_at", false), ("works_with", true)]
    );
    assert!(ontology.satisfies(Some("Company"), Some("Organization")));
    assert_eq!(ontology.label("retail account"), Some("Retail_Account"));
    assert_eq!(notes.len(), 3, "{notes:?}");
    assert!(notes[1].starts_with("city already names the key lives_in"), "{notes:?}");
}

#[test]
fn a_stated_cardinality_is_taken_and_noted() {
    let limit = |path, value| json!({"path": path, "constraint": "maxCount", "params": {"value": value}});
    let shapes = json!([{"target_class": "Person", "properties": [limit("OWNS", 1), limit("role", 3)]}]);
    let overlaid = overlay(&Ontology::builtin(), json!({"shacl_candidate": {"shapes": shapes}})).unwrap();
    assert_eq!(overlaid.notes, ["role now holds many values", "owns now holds one value"]);
}

#[test]
fn terms_become_aliases_or_instructions() {
    let terms = json!([{"pref_label": "WORKS_AT", "alt_labels": ["on the payroll of"]},
                       {"pref_label": "Seoul retail", "alt_labels": ["SRA"]}]);
    let Overlaid { ontology, .. } =
        overlay(&Ontology::builtin(), json!({"vocabulary_candidate": {"terms": terms}})).unwrap();
    assert_eq!(ontology.key("on the payroll of").unwrap().name, "works_at");
    assert_eq!(ontology.instructions(), [r#"Write "Seoul retail" for ["SRA"]."#]);
}

#[test]
fn what_would_drop_beliefs_or_cannot_be_used_is_refused() {
    let strict = example("support.yaml").with_validation(Validation::Strict);
    for (candidate, problem) in [
        (json!({"relationships": [{"type": "USES", "target": "Agent"}]}), "another source or target for USES"),
        (json!({"classes": [{"name": "Agent", "properties": [{"name": "plan"}]}]}), "another owner for plan"),
        (json!({"relationships": [{"type": "R", "source": "A|".repeat(33)}]}), "more than 32 types"),
        (json!({"classes": [{"name": " "}]}), "a class has no name"),
        (json!({"classes": [{"name": "Product", "broader": ["Device"]}]}), "cycle"),
        (json!({"classes": [{"name": "A", "description": "x".repeat(300_000)}]}), "over the limit of 256 KiB"),
    ] {
        let error = overlay(&strict, json!({"ontology_candidate": candidate})).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}
