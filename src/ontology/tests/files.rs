//! Reading and writing files.

use super::*;

const ORCHARD: &str = "\
graph_type: orchard
package_id: demo.orchard
version: 1.2.0
nodes:
  Grower:
    description: Tends plots
    aliases: [Farmer]
    properties: {name: {type: STRING, constraint: UNIQUE}}
  Plot:
    properties: {name: {constraint: UNIQUE}, acres: {type: FLOAT}}
relationships:
  TENDS: {source: Grower, target: Plot, cardinality: MANY_TO_ONE}
";

fn refusal(name: &str, content: &str) -> String {
    with_file(name, content, Ontology::load).unwrap_err().to_string()
}

#[test]
fn both_dialects_give_one_ontology_with_seochos_hashes() {
    let descriptor = yaml(ORCHARD).descriptor("default");
    assert_eq!(descriptor, example("orchard.jsonld").descriptor("default"));
    assert!(descriptor.stamps().contains(&("_ontology_schema_fingerprint", "4cf6f744e24bf740")));
    assert!(descriptor.stamps().contains(&("_ontology_glossary_hash", "4a18b7a615d294f3")));
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_result() {
    let typed = ORCHARD.replace("MANY_TO_ONE", "many-to-one").replace("UNIQUE", "unique").replace("[Farmer]", "Farmer");
    let typed = format!("\u{feff}{typed}instructions:\nvalidation: Guided\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [typed.into_bytes(), utf16] {
        assert_eq!(with_file("ORCHARD.YML", bytes, Ontology::load).unwrap().to_json(), yaml(ORCHARD).to_json());
    }
}

#[test]
fn empty_maps_numeric_versions_and_anchors_load() {
    let ontology =
        yaml("version: 1.0\nnodes:\n  A:\n  B: &b {properties: {y: , 'no': {}}}\n  C: {<<: *b}\nrelationships: []");
    assert_eq!(&*ontology.stamp().version, "1.0");
    assert_eq!(ontology.key("y").unwrap().sources, ["B", "C"]);
}

#[test]
fn an_error_names_the_file_the_place_and_the_cause() {
    for (content, expected) in [
        ("nodes: {A: {properties: {x: {type: text}}}}", "nodes.A.properties.x.type cannot be `text`, expected one of"),
        ("nodes: {A: {properties: {x: {range: [5, 1]}}}}", "nodes.A.properties.x.range must be two numbers"),
        ("nodes: {A: {properties: {x: {phrases: [I am]}}}}", "x.phrases[0] must be a sentence with {value}"),
        ("nodes: {A: {properties: {x: {opposite: z}}}}", "the opposite of x is 'z', which is not a declared"),
        ("nodes: [A, B]", "nodes must be a map"),
        ("nodes: {A: }\nrelationships: {R: {target: B}}", "relationships.R.target is 'B', which is not under nodes"),
        ("nodes: {A: {broader: [B]}, B: {broader: [A]}, C: {broader: [A]}}", "cycle among A, B"),
        ("nodes: {Bank Account: }", "nodes has 'Bank Account'"),
        ("nodes:\n  A: {}\n  A: {}", "line 3"),
        ("", "nodes is empty"),
    ] {
        let message = refusal("mine.yaml", content);
        assert!(message.contains("mine.yaml") && message.contains(expected), "{message}");
    }
    assert!(refusal("mine.json", "{\n\"nodes\": {},}").contains("trailing comma at line 2"));
    assert!(refusal("mine.ttl", "").contains("must end in .yaml"));
}

#[test]
fn files_past_a_limit_are_refused() {
    assert!(refusal("big.yaml", &"#".repeat((4 << 20) + 1)).contains("over the limit of 4 MiB"));
    let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n}, ").repeat(9));
    let nested = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a, ".repeat(10_000));
    for bomb in [nested, wide, format!("a: {}\n", "[".repeat(100_000))] {
        let message = refusal("bomb.yaml", &format!("nodes: {{A: }}\n{bomb}"));
        assert!(message.contains("limit"), "{message}");
    }
}

#[test]
fn what_is_written_loads_as_the_same_ontology() {
    let awkward = yaml(
        "{name: '1.10', namespace: 'x:', graph_model: rdf, validation: strict, description: \" a: b\\n\\n#c \\n\",
          nodes: {A: {identity_keys: [x], properties: {x: {required: true, type: datetime, enum: ['007', 7, 'null']}}}},
          relationships: {R: {sourceRole: payer, degreeHint: {p99: 1.5}}}}",
    );
    for ontology in [&*Ontology::builtin(), &example("support.yaml"), &example("orchard-2.yaml"), &awkward] {
        let json = ontology.to_json();
        assert_eq!(Ontology::from_json(json.clone()).unwrap().to_json().to_string(), json.to_string());
        for (name, format) in [("out.yaml", Format::Yaml), ("out.jsonld", Format::Jsonld)] {
            assert_eq!(with_file(name, export(ontology, format), Ontology::load).unwrap().to_json(), json, "{name}");
        }
    }
}

#[test]
fn the_stamp_covers_everything_but_version_and_order() {
    let hash = |text: &str| yaml(text).stamp().context_hash.clone();
    let plain = hash("nodes: {A: , B: }");
    assert_eq!(plain.len(), 16);
    assert_eq!(plain, hash("version: 9.0.0\nnodes: {B: , A: }"));
    assert_ne!(plain, hash("nodes: {A: , B: }\ninstructions: Be brief"));
    let strict = yaml("nodes: {A: , B: }").with_validation(Validation::Strict);
    assert_ne!(plain, strict.stamp().context_hash);
    assert_eq!(plain, strict.with_validation(Validation::Guided).stamp().context_hash);
}
