//! What a Cypher user finds in Neo4j, and what other tools in the same database keep.

use regex::Regex;
use serde_json::{Value, json};

use crate::support::story::{claimed, column, plain, with};
use crate::support::{Site, neo4j};

/// Runs Cypher that is written with plain labels on the site's prefixed ones.
#[track_caller]
fn cypher(site: &Site, statement: &str) -> Vec<Value> {
    let prefixed = format!(":{}${{1}}", site.label_prefix.as_ref().unwrap());
    neo4j::cypher(&Regex::new(r":([A-Z][a-z]\w*)").unwrap().replace_all(statement, prefixed))
}

fn home(year: &str, city: &str) -> Value {
    let claims = json!([{"key": "lives_in", "value": city}, {"key": "role", "value": format!("mayor of {city}")}]);
    claimed(year, claims)
}

#[test]
fn another_tools_nodes_under_the_same_labels_are_never_touched() {
    let site = Site::neo4j();
    site.ingest(&[home("2021", "Porto")]);
    // Its nodes have every property of ours, `uid` included, and relationships that copy ours too.
    let copy_ours = || {
        for (kind, labels) in
            [("Entity", "Entity:Person"), ("Record", "Record"), ("Fact", "Fact"), ("Passport", "Passport")]
        {
            cypher(&site, &format!("MATCH (n:Beliefd{kind}) CREATE (copy:{labels}:Theirs) SET copy = properties(n)"));
        }
        cypher(
            &site,
            "MATCH (a:BeliefdEntity)-[r:LIVES_IN]->(b), (x:Theirs {uid: a.uid}), (y:Theirs {uid: b.uid})
             CREATE (x)-[copy:LIVES_IN]->(y) SET copy = properties(r)",
        );
    };
    copy_ours();
    cypher(&site, "CREATE (:Theirs:Person {name: 'u1'})-[:KNOWS]->(:Theirs:Entity {name: 'Graz'}), (:Theirs:Record)");
    let theirs = || {
        cypher(
            &site,
            "MATCH (n:Theirs) UNWIND [n] + [(n)-[r]-() | r] AS thing
             RETURN elementId(n) AS node, labels(n) AS labels, [name IN keys(thing) | [name,
                 CASE WHEN thing[name] IS :: LIST<ANY> THEN [item IN thing[name] | toString(item)]
                      ELSE toString(thing[name]) END]] AS properties ORDER BY node, properties",
        )
    };
    let before = theirs();
    assert_eq!(before.len(), 8 + 2 * 2, "eight nodes, and two relationships from both ends");

    site.ingest(&[home("2021", "Porto"), home("2023", "Graz")]);
    assert_eq!(theirs(), before);
    assert_eq!(site.believed(&[]), ["lives_in Graz 2023..", "role mayor of Graz 2023.."]);
    assert_eq!(site.rows(&["export"]).len(), 3, "the ontology, and our two records");
    for command in
        [&["rebuild"][..], &["forget", "--subject", "u1", "--record", "2023"], &["forget", "--subject", "u1"]]
    {
        site.run(command).succeeded();
        assert_eq!(theirs(), before, "{command:?}");
    }
    assert!(site.history().is_empty());

    site.ingest(&[with(home("2021", "Porto"), "subject", "u2")]);
    copy_ours();
    copy_ours();
    assert_eq!(cypher(&site, "MATCH (n:Theirs {subject: 'u2'}) RETURN n.uid").len(), 10, "the owner can still write");
}

#[test]
fn another_tools_constraint_is_named_with_the_way_out() {
    let site = Site::neo4j();
    cypher(&site, "CREATE CONSTRAINT FOR (n:Place) REQUIRE n.name IS UNIQUE");
    cypher(&site, "CREATE (:Place {name: 'Porto'})");
    let run = site.pipe(&[home("2021", "Porto")]).failed_saying("set store.label_prefix");
    assert!(!run.stderr.contains("Porto"), "{}", run.stderr);
    assert!(site.rows(&["export"]).is_empty(), "nothing is half written");

    let prefix = format!("{}Ours", site.label_prefix.as_ref().unwrap());
    let site = site.set("store.label_prefix", &prefix);
    assert_eq!(site.pipe(&[home("2021", "Porto")]).succeeded().outcomes(), "1 stored");
    assert_eq!(cypher(&site, "MATCH (n:Place) RETURN n.name").len(), 1);
}

#[test]
fn a_value_that_neo4j_refuses_fails_only_its_own_record() {
    let site = Site::neo4j();
    let prefix = site.label_prefix.as_ref().unwrap();
    neo4j::cypher(&format!("CREATE INDEX {prefix}_theirs FOR (n:{prefix}Fact) ON (n.value)"));
    neo4j::cypher(&format!("CALL db.awaitIndex('{prefix}_theirs')"));
    let long = json!({"id": "long", "subject": "u1", "claims": [{"key": "bio", "value": "x".repeat(20_000)}]});
    let run = site.pipe(&[home("2021", "Porto"), long, home("2022", "Graz")]).failed_saying("cannot take a value");
    assert_eq!(run.outcomes(), "2 stored, 1 failed");

    neo4j::cypher(&format!("DROP INDEX {prefix}_theirs"));
    assert_eq!(site.run(&["reextract", "--json"]).succeeded().outcomes(), "1 stored");
    assert_eq!(column(&site.history(), "key"), ["bio", "lives_in", "lives_in", "role", "role"]);
}

#[test]
fn the_database_is_the_one_that_the_settings_name() {
    let site = Site::neo4j().set("store.database", "absent");
    site.pipe(&[home("2021", "Porto")]).failed_saying("absent");
    let site = site.set("store.database", "neo4j");
    assert!(site.history().is_empty());
    site.ingest(&[home("2021", "Porto")]);
    assert_eq!(column(&cypher(&site, "MATCH (n:Place) RETURN n.name AS name"), "name"), ["Porto"]);
}

#[test]
fn a_custom_ontology_names_labels_types_and_properties_and_stamps_them() {
    let site = Site::neo4j().set("ontology.file", concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ontologies/support.yaml"));
    let claims = json!([
        {"key": "uses", "value": "Router", "value_type": "device", "properties": {"quantity": 3, "key": "spare"}},
        {"key": "managed by", "value": "Desk 4"},
        {"about": "Acme", "about_type": "client", "key": "tier", "value": "team"},
    ]);
    site.ingest(&[claimed("2024", claims)]);
    let drawn = cypher(
        &site,
        "MATCH (:Entity {type: 'subject'})-[r:USES]->(device:Entity:Device), (:Entity)-[:MANAGED_BY]->(agent:Agent),
               (customer:Customer)-[:HAS_FACT]->(fact:Fact)
         RETURN [device.name, r.key, r.quantity, r.property_key, agent.name, customer.name, fact.key, fact.value] AS all",
    );
    assert_eq!(drawn, [json!({"all": ["Router", "uses", 3, "spare", "Desk 4", "Acme", "plan", "team"]})]);

    let stamps = ["Entity", "Fact", "Record", "Passport"].map(|label| {
        cypher(
            &site,
            &format!(
                "MATCH (n:{label}) UNWIND [n] + [(n)-[r]-() | r] AS thing RETURN DISTINCT thing._ontology_id AS id,
                 thing._ontology_version AS version, thing._ontology_context_hash AS context_hash"
            ),
        )
    });
    let governing = site.rows(&["status"])[0]["ontology"].clone();
    assert_eq!((&governing["id"], &governing["version"]), (&json!("example.support"), &json!("1.0.0")));
    assert_eq!(stamps, [(); 4].map(|()| vec![governing.clone()]));
}

#[test]
fn the_documented_queries_give_the_documented_results() {
    let page = include_str!("../../docs/graph.md");
    let site = Site::neo4j();
    let records = &Regex::new(r"(?s)```jsonl\n(.*?)```").unwrap().captures(page).unwrap()[1];
    site.run_with_input(&["ingest", "-"], records).succeeded();

    let examples = Regex::new(r"```cypher\n([^`]*)```\n\n((?:\|.*\n)+)").unwrap();
    assert_eq!([examples.find_iter(page).count(), page.matches("```cypher").count()], [10, 10]);
    for (_, [query, table]) in examples.captures_iter(page).map(|example| example.extract()) {
        let cells = |line: &'static str| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>();
        let table: Vec<_> = table.lines().map(cells).collect();
        let as_text =
            format!("CALL {{ {query} }} RETURN [cell IN [{}] | toString(cell)] AS cells", table[0].join(", "));
        let row = |row: &Value| row["cells"].as_array().unwrap().iter().map(plain).collect::<Vec<_>>();
        assert_eq!(cypher(&site, &as_text).iter().map(row).collect::<Vec<_>>(), table[2..], "{query}");
    }
}
