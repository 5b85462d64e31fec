//! What claims mean.

use serde_json::json;

use super::*;
use crate::domain::{Claim, Entity, Kind, Object};

fn read(ontology: &Ontology, claim: Value) -> Result<Meaning, Rejection> {
    ontology.interpret(&serde_json::from_value::<Claim>(claim).unwrap())
}

fn personal(claim: Value) -> Meaning {
    read(&Ontology::builtin(), claim).unwrap()
}

fn entity(label: Option<&str>, name: &str) -> Entity {
    Entity { label: label.map(str::to_owned), name: name.to_owned() }
}

#[test]
fn every_spelling_of_a_declared_key_means_the_same() {
    for key in ["works_at", "WORKS_AT", "worksAt", " Works at ", "Employer"] {
        let meaning = personal(json!({"key": key, "value": " Quorra\n Labs", "many": true, "kind": "event"}));
        assert_eq!((meaning.key.as_str(), meaning.many, meaning.kind), ("works_at", false, Kind::Fact));
        assert_eq!(meaning.value, Some(Object::Entity(entity(Some("Organization"), "Quorra Labs"))));
    }
}

#[test]
fn an_undeclared_key_is_as_the_claim_says() {
    let meaning = personal(json!({"key": "Shoe Size", "value": 41}));
    assert_eq!((meaning.key.as_str(), meaning.many, meaning.undeclared), ("shoe_size", false, true));
    assert_eq!(meaning.value, Some(Object::Json("41".into())));
    assert!(personal(json!({"key": "dentist", "value": "x", "kind": "event"})).many);
}

#[test]
fn a_type_is_the_given_one_or_the_ontologys_or_none() {
    let label = |key: &str, typed: Option<&str>| {
        personal(json!({"about": "X", "about_type": typed, "key": key, "value": "v"})).about.unwrap().label
    };
    assert_eq!(label("role", None).as_deref(), Some("Person"));
    assert_eq!(label("size", Some("COMPANY")).as_deref(), Some("Organization"));
    assert_eq!(label("size", Some("bank ACCOUNT")).as_deref(), Some("Bankaccount"));
    assert_eq!(label("size", Some("BankAccount")).as_deref(), Some("Bankaccount"));
    assert_eq!(
        [label("size", None), label("name", None), label("alias", None), label("role", Some("Other"))],
        [None, None, None, None]
    );
}

#[test]
fn opposites_hold_both_ways() {
    assert_eq!(personal(json!({"key": "likes", "value": "tea"})).opposite.as_deref(), Some("dislikes"));
    assert_eq!(personal(json!({"key": "dislikes", "value": "tea"})).opposite.as_deref(), Some("likes"));
}

#[test]
fn a_shared_property_follows_the_type_that_has_it() {
    let ontology = yaml("nodes: {A: {properties: {tag: {type: list}}}, B: {properties: {tag: {type: integer}}}}");
    let of =
        |label: &str| read(&ontology, json!({"about": "x", "about_type": label, "key": "tag", "value": "7"})).unwrap();
    assert_eq!((of("a").many, of("a").value), (true, Some(Object::Text("7".into()))));
    assert_eq!((of("b").many, of("b").value), (false, Some(Object::Json("7".into()))));
}

#[test]
fn an_endpoint_may_name_several_types() {
    let strict = yaml("validation: strict\nnodes: {A: , B: , C: }\nrelationships: {R: {source: A|B, target: B | C}}");
    let allowed = |from: &str, to: &str| {
        read(&strict, json!({"about": "x", "about_type": from, "key": "r", "value": "y", "value_type": to})).is_ok()
    };
    assert_eq!(
        [allowed("A", "C"), allowed("B", "B"), allowed("C", "B"), allowed("A", "A")],
        [true, true, false, false]
    );
}

#[test]
fn a_name_beats_an_alias_and_a_shared_alias_finds_nothing() {
    let ontology = yaml("nodes: {A: {properties: {a: {aliases: [b, c]}, b: , d: {aliases: [c]}}}}");
    assert_eq!((ontology.key("B").map(|key| key.name.as_str()), ontology.key("c")), (Some("b"), None));
}

#[test]
fn fields_that_any_table_has_are_not_mapped() {
    let ontology = Ontology::builtin();
    assert_eq!(ontology.key_of_field("JobTitle").unwrap().name, "role");
    assert!(["name", "title", "role"].iter().all(|field| ontology.key_of_field(field).is_none()));
}

#[test]
fn only_strict_rejects_and_only_guided_counts() {
    let [strict, guided, open] = [Validation::Strict, Validation::Guided, Validation::Open]
        .map(|mode| example("support.yaml").with_validation(mode));
    let breach = |breach| Rejection::Breach("value", breach);
    for (claim, rejection, counted) in [
        (json!({"key": "mood", "value": "x"}), Rejection::Undeclared("key"), true),
        (json!({"key": "uses", "value": "x", "value_type": "Pet"}), Rejection::Undeclared("value_type"), true),
        (json!({"key": "uses", "value": "x", "value_type": "Agent"}), Rejection::Endpoint("value"), true),
        (json!({"key": "uses", "value": ["x"]}), Rejection::Endpoint("value"), true),
        (json!({"about": "x", "about_type": "Agent", "key": "seats", "value": 1}), Rejection::Endpoint("about"), true),
        (json!({"key": "uses", "value": "x", "properties": {"price": 1}}), Rejection::UndeclaredProperty, false),
        (json!({"key": "seats", "value": 1.5}), breach(Breach::Type), false),
        (json!({"key": "seats", "value": "0"}), breach(Breach::Range), false),
        (json!({"key": "plan", "value": "gold"}), breach(Breach::Enum), false),
    ] {
        assert_eq!(read(&strict, claim.clone()), Err(rejection));
        assert_eq!(read(&guided, claim.clone()).unwrap().undeclared, counted, "{claim}");
        assert!(!read(&open, claim).unwrap().undeclared);
    }
}

#[test]
fn strict_keeps_what_is_declared_and_the_keys_of_every_ontology() {
    let strict = example("support.yaml").with_validation(Validation::Strict);
    let keep = |claim| read(&strict, claim).unwrap();
    let uses =
        keep(json!({"key": "uses", "value": "Hub", "value_type": "device", "properties": {"Quantity": "2", "x": {}}}));
    assert_eq!(Value::Object(uses.properties), json!({"quantity": 2}));
    assert_eq!(keep(json!({"key": "seats", "value": "7.0"})).value, Some(Object::Json("7".into())));
    assert_eq!(keep(json!({"key": "tier", "value": "Team"})).key, "plan");
    assert_eq!(keep(json!({"key": "uses", "op": "end"})).value, None);
    assert_eq!(keep(json!({"key": "open_loop", "value": "refund"})).kind, Kind::OpenLoop);
    assert_eq!(keep(json!({"key": "event", "value": "outage"})).kind, Kind::Event);
    let alias = keep(json!({"about": "Hub", "key": "alias", "value": "the box", "value_type": "Pet"}));
    assert_eq!((alias.many, alias.value), (true, Some(Object::Text("the box".into()))));
}

#[test]
fn every_mode_rejects_what_is_empty_or_too_long() {
    let open = yaml("validation: open\nnodes: {A: }");
    for (claim, rejection) in [
        (json!({"key": "k".repeat(201), "value": 1}), Rejection::TooLong("key", 200)),
        (json!({"key": "?", "value": 1}), Rejection::Empty("key")),
        (json!({"key": "k"}), Rejection::NoValue),
        (json!({"key": "k", "value": 1, "about": " "}), Rejection::Empty("about")),
        (json!({"key": "k", "value": "v".repeat(1001), "value_type": "A"}), Rejection::TooLong("value", 1000)),
        (json!({"key": "k", "value": 1, "value_type": "t".repeat(1001)}), Rejection::TooLong("value_type", 1000)),
        (json!({"key": "k", "value": "v".repeat(65_537)}), Rejection::TooLarge),
    ] {
        assert_eq!(read(&open, claim), Err(rejection));
    }
    assert!(read(&open, json!({"key": "ü".repeat(200), "value": "v".repeat(65_536)})).is_ok());
}
