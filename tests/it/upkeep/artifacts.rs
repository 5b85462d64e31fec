//! Artifacts as versions of a graph's ontology.

use serde_json::{Value, json};

use crate::support::{Model, Site, Topic, for_each_store_in_a_workspace, wait_until};

const RETAIL: &str = "name: retail
nodes: {Person: {}, Account: {}}
relationships:
  MANAGES: {source: Person, target: Account, description: looks after the account}
  WORKS_AT: {source: Person}";

fn record(year: u32, key: &str, value: &str) -> Value {
    json!({"subject": "ana", "time": format!("{year}-01-01"), "claims": [{"key": key, "value": value}]})
}

fn believed(site: &Site) -> Vec<String> {
    site.rows(&["beliefs"]).iter().map(|row| row["value"].as_str().unwrap().to_owned()).collect()
}

fn draft(site: &Site, ontology: &str) -> String {
    site.write("draft.yaml", ontology);
    site.run(&["artifact", "draft", "draft.yaml"]).succeeded().stdout.trim().to_owned()
}

fn ingest_rivals(site: &Site) {
    site.ingest(&[
        record(2020, "manages", "Busan"),
        record(2021, "manages", "Seoul"),
        record(2020, "works_at", "Quorra"),
        record(2021, "employer", "Veltrix"),
    ]);
}

#[test]
fn approval_adds_to_the_ontology_and_deprecation_returns_to_it() {
    for_each_store_in_a_workspace(|site| {
        ingest_rivals(&site);
        let (before, id) = (site.run(&["ontology", "export"]).stdout, draft(&site, RETAIL));
        assert_eq!(believed(&site), ["Seoul", "Veltrix"]);

        assert_eq!(site.rows(&["artifact", "approve", &id])[0]["rebuilt"], 1);
        assert_eq!(believed(&site), ["Busan", "Seoul", "Veltrix"], "works_at keeps its alias and its one value");

        assert_eq!(site.rows(&["artifact", "deprecate", &id])[0]["notes"], json!(["manages is no longer declared"]));
        assert_eq!(believed(&site), ["Seoul", "Veltrix"]);
        assert_eq!(site.run(&["ontology", "export"]).stdout, before);
        site.run(&["artifact", "approve", &id]).failed_saying("a deprecated artifact cannot be approved");
    });
}

#[test]
fn an_approved_artifact_outlasts_a_restart_with_the_file_and_a_new_file() {
    let site = Site::sqlite().set("ontology.file", "base.yaml");
    site.write("base.yaml", "name: base\nnodes: {Person: {}}");
    ingest_rivals(&site);
    site.run(&["artifact", "approve", &draft(&site, RETAIL)]).succeeded();
    assert!(believed(&site).contains(&"Busan".to_owned()));

    site.write("base.yaml", "name: base\nnodes: {Person: {}, Shop: {}}");
    site.run(&["beliefs"]).failed_saying("another ontology governs");
    site.run(&["ontology", "apply", "base.yaml"]).succeeded();
    assert!(believed(&site).contains(&"Busan".to_owned()));
}

#[test]
fn export_carries_artifacts_and_a_restore_never_moves_one_back() {
    let (site, copy) = (Site::sqlite(), Site::sqlite());
    ingest_rivals(&site);
    let [approved, _] = [RETAIL, "nodes: {Shop: {}}"].map(|ontology| draft(&site, ontology));
    site.run(&["artifact", "approve", &approved, "--by", "ops", "--note", "for retail"]).succeeded();
    let export = site.run(&["export"]).succeeded().stdout;

    copy.run_with_input(&["ingest", "-"], export.clone()).succeeded();
    for command in [["artifact", "list", "--json"], ["ontology", "export", "--json"]] {
        assert_eq!(copy.run(&command).succeeded().stdout, site.run(&command).stdout);
    }
    assert_eq!(believed(&copy), ["Busan", "Seoul", "Veltrix"]);

    copy.run(&["artifact", "deprecate", &approved]).succeeded();
    copy.run_with_input(&["ingest", "-"], export).succeeded();
    assert_eq!(believed(&copy), ["Seoul", "Veltrix"]);
}

#[test]
fn a_full_workspace_refuses_a_draft_until_one_is_deprecated() {
    let site = Site::sqlite();
    let line = |n: u32| {
        json!({"beliefd": "artifact", "id": format!("{n:024}"), "workspace": "default", "graph": "default",
               "name": "n", "created_at": "2025-01-01T00:00:00Z"})
    };
    site.ingest(&(0..100).map(line).collect::<Vec<_>>());
    site.write("draft.yaml", RETAIL);
    site.run(&["artifact", "draft", "draft.yaml"]).failed_saying("deprecate one to make room");
    site.run(&["artifact", "deprecate", &format!("{:024}", 7)]).succeeded();
    draft(&site, RETAIL);
    let listed = site.rows(&["artifact", "list"]);
    assert!(listed.len() == 100 && listed.iter().all(|row| row["status"] == "draft"));
}

#[test]
fn a_running_worker_follows_an_approval() {
    let (model, topic) = (Model::start(), Topic::new(1));
    let site = Site::sqlite().with_model(&model).reading(&topic);
    let _worker = site.spawn(&["worker"]);
    let prompt_for = |text: &str| {
        topic.produce(&[json!({"subject": "ana", "text": text})]);
        let prompt = || model.requests().iter().map(|request| request.prompt()).find(|prompt| prompt.contains(text));
        wait_until("the model is asked", || prompt().is_some());
        prompt().unwrap()
    };
    assert!(!prompt_for("I manage the Busan account.").contains("looks after the account"));
    site.run(&["artifact", "approve", &draft(&site, RETAIL)]).succeeded();
    assert!(prompt_for("I manage the Seoul account.").contains("looks after the account"));
}
