//! The governing ontology: changing it, being held to it, and seeing what lags behind it.

use serde_json::{Value, json};

use super::SUPPORT;
use crate::support::story::{claimed, on_both_stores, said};
use crate::support::{Model, Site, Topic, for_each_store, library, neo4j, oracle, wait_until, workload};

fn homes(version: &str, cardinality: &str) -> String {
    format!(
        "graph_type: homes\nversion: {version}\nnodes: {{Person: {{}}, Place: {{}}, Firm: {{}}}}\nrelationships:
  LIVES_IN: {{source: Person, target: Place, cardinality: {cardinality}}}
  WORKS_AT: {{source: Person, target: Firm, cardinality: MANY_TO_ONE}}
  LIKES: {{source: Person}}\n"
    )
}

fn write_ontologies(site: &Site) {
    site.write("many.yaml", homes("1.0.0", "MANY_TO_MANY"));
    site.write("one.yaml", homes("2.0.0", "MANY_TO_ONE"));
}

/// The stored passports and, on Neo4j, all that is drawn.
fn stored(site: &Site) -> Vec<Value> {
    let Some(prefix) = &site.label_prefix else {
        return library::sqlite_passports(site).into_iter().map(Value::from).collect();
    };
    neo4j::cypher(&format!(
        "MATCH (n:{prefix}Entity|{prefix}Passport) OPTIONAL MATCH (n)-[r]->(m)
         RETURN n.uid, n.name, n.json, n._ontology_version, type(r), toString(r.valid_from), toString(r.valid_to),
                r.records, r._ontology_version, m.name ORDER BY `n.uid`, r._belief"
    ))
}

#[test]
fn a_key_turns_from_many_values_to_one_while_two_workers_consume() {
    for_each_store(|site| {
        let (model, topic) = (Model::start(), Topic::new(2));
        let site = site.with_model(&model).reading(&topic);
        write_ontologies(&site);
        let workers = [(); 2].map(|()| site.spawn(&["worker", "--ontology", "many.yaml"]));
        wait_until("each worker has one partition", || {
            let held = |log: String| log.matches("\"assigned\"").count() - log.matches("\"revoked\"").count();
            workers.iter().all(|worker| held(worker.stderr()) == 1)
        });
        let records = workload::records(240, 6, 3);
        let (early, in_flight, late) = (&records[..60], &records[60..66], &records[200..]);
        topic.produce(early);
        topic.wait_until_committed();
        let homes_now = || site.rows(&["beliefs"]).iter().filter(|row| row["key"] == "lives_in").count();
        assert!(homes_now() > 6, "so far, a subject can have several homes");

        model.hold();
        topic.produce(in_flight);
        wait_until("calls are in flight", || model.records_read() == 66);
        let mut apply = site.spawn(&["ontology", "apply", "one.yaml"]);
        workload::with_claims(&records[66..200]).chunks(20).for_each(|some| topic.produce(some));
        wait_until("the ontology is applied", || !apply.is_running());
        apply.wait().succeeded();
        model.release();
        topic.produce(late);
        topic.wait_until_committed();
        assert_eq!(model.records_read(), 66 + late.len(), "each text was read once");
        assert_eq!(homes_now(), 6);
        oracle::assert_agrees(&site.history(), &records);

        let fresh = if site.label_prefix.is_some() { Site::neo4j() } else { Site::sqlite() };
        write_ontologies(&fresh);
        let fresh = fresh.set("ontology.file", "one.yaml");
        fresh.ingest(&workload::with_claims(&records));
        assert_eq!(site.history(), fresh.history());
        assert_eq!(stored(&site), stored(&fresh));
        assert_eq!(site.rows(&["status"])[0]["stored"], records.len());

        assert_eq!(site.outcomes(&["reextract"]), "66 stored");
        assert_eq!(site.outcomes(&["reextract"]), "");
        assert_eq!(model.records_read(), 2 * 66 + late.len());
        assert_eq!(stored(&site), stored(&fresh));
        for worker in workers {
            worker.signal("TERM");
            worker.wait().succeeded();
        }
    });
}

#[test]
fn status_reports_records_read_under_another_ontology_until_they_are_read_again() {
    on_both_stores(|site, _| {
        write_ontologies(site);
        site.run(&["ontology", "apply", "many.yaml"]).succeeded();
        site.ingest(&[
            said("2021", "I live in Porto."),
            claimed("2023", json!([{"key": "lives_in", "value": "Graz"}])),
        ]);
        let status = || site.rows(&["status"]).remove(0);
        let before = status();
        assert_eq!(before["mismatch"], false);

        site.run(&["ontology", "apply", "one.yaml"]).succeeded();
        let (after, old) = (status(), before["ontology"]["context_hash"].as_str().unwrap());
        assert_eq!((&after["mismatch"], &after["ontology"]["version"]), (&json!(true), &json!("2.0.0")));
        assert_eq!(after["read_under"], json!({format!("homes 1.0.0 ({old})"): 1}));
        assert!(site.run(&["status"]).succeeded().stdout.contains("mismatch  1 records were read under homes 1.0.0"));
        assert_eq!(site.outcomes(&["reextract", "--reason", "ontology"]), "1 stored");
        assert_eq!(status()["mismatch"], false);
    });
}

#[test]
fn a_file_that_differs_from_the_governing_ontology_is_an_error() {
    on_both_stores(|site, _| {
        write_ontologies(site);
        let ingest = |year, flags: &[&str]| {
            site.run_with_input(&[&["ingest", "-"], flags].concat(), said(year, "I live in Porto.").to_string())
        };
        ingest("2021", &["--ontology", "many.yaml"]).succeeded();
        ingest("2022", &["--ontology", "many.yaml"]).succeeded();
        ingest("2023", &[]).succeeded();
        ingest("2024", &["--ontology", "one.yaml"]).failed_saying("ontology apply");
        let status = site.rows(&["status"]).remove(0);
        assert_eq!((&status["stored"], &status["ontology"]["version"]), (&json!(3), &json!("1.0.0")));
    });
}

#[test]
fn strict_validation_rejects_a_claim_visibly_and_a_looser_mode_takes_it_in() {
    on_both_stores(|site, _| {
        site.run(&["ontology", "apply", SUPPORT, "--validation", "strict"]).succeeded();
        let claims =
            json!([{"key": "plan", "value": "team"}, {"key": "seats", "value": 0}, {"key": "pet", "value": "cat"}]);
        site.ingest(&[claimed("2024", claims)]);
        assert_eq!(site.timeline(), ["plan team 2024.."]);
        let counts = || site.rows(&["status"])[0]["claims"].clone();
        assert_eq!(counts(), json!({"accepted": 1, "undeclared": 0, "rejected": 2, "dropped": 0}));
        let record = site.run(&["status", "--record", "2024"]).succeeded().stdout;
        let rejected: Vec<_> = record.lines().filter(|line| line.starts_with("rejected")).collect();
        assert!(rejected.len() == 2 && rejected[0].contains("range") && rejected[1].contains("pet"), "{record}");

        site.run(&["ontology", "apply", SUPPORT]).succeeded();
        assert_eq!(site.timeline(), ["pet cat 2024..", "plan team 2024..", "seats 0 2024.."]);
        assert_eq!((&counts()["undeclared"], &counts()["rejected"]), (&json!(1), &json!(0)));
    });
}
