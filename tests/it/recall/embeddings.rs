//! Embeddings from a scripted endpoint: found by meaning, paid for once, erased with their records, and never needed.

use beliefd::sinks::Access;
use parking_lot::Mutex;
use serde_json::json;

use super::{Reader, note, recalled, texts};
use crate::support::model::Request;
use crate::support::{Model, RUNTIME, Reply, Site, for_each_store_in_a_workspace, library, wait_until};

fn inputs(request: &Request) -> Vec<&str> {
    request.body["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

/// A dimension for each topic. The reply is in reverse order, as `index` allows.
fn embedding(request: &Request) -> Reply {
    let topics = [["sailing", "dinghy"], ["baking", "sourdough"]];
    let vector = |text: &str| topics.map(|words| u8::from(words.iter().any(|word| text.contains(word))));
    let data = inputs(request).into_iter().enumerate().rev();
    let data: Vec<_> = data.map(|(index, text)| json!({"index": index, "embedding": vector(text)})).collect();
    Reply::raw(200, &json!({"data": data}).to_string())
}

fn using(site: Site, endpoint: &Model) -> Site {
    site.ingest(&[note("boat", "I mended the dinghy."), note("bread", "My sourdough rose.")]);
    site.set("embeddings.base_url", &endpoint.base_url).set("embeddings.model", "topics")
}

fn stored_vectors(site: &Site) -> usize {
    let prefix = format!("vector/{}/", Reader::of(site).space().id());
    RUNTIME.block_on(async {
        let mut transaction = library::open(site).await.begin(Access::Read).await.unwrap();
        transaction.cells_under(&prefix, "", 100).await.unwrap().len()
    })
}

#[test]
fn they_find_by_meaning_are_paid_for_once_and_are_erased_with_their_records() {
    for_each_store_in_a_workspace(|site| {
        let endpoint = Model::scripted(embedding);
        let site = using(site, &endpoint).set("embeddings.api_key", "k1");
        let rows = recalled(&site, "sailing", &[]);
        assert_eq!((rows.len(), &rows[0]["records"], &rows[0]["reasons"]), (1, &json!(["boat"]), &json!(["meaning"])));
        assert_eq!(texts(&site, "baking", &[]), ["My sourdough rose."]);
        let requests = endpoint.requests();
        assert_eq!(requests.iter().map(|request| inputs(request).len()).collect::<Vec<_>>(), [1, 2, 1]);
        assert!(requests.iter().all(|it| it.body["model"] == "topics" && it.headers["authorization"] == "Bearer k1"));

        assert_eq!(stored_vectors(&site), 2);
        site.run(&["forget", "--subject", "u1", "--record", "boat"]).succeeded();
        assert_eq!(stored_vectors(&site), 1);
        assert!(texts(&site, "sailing", &[]).is_empty());
        site.run(&["forget", "--subject", "u1"]).succeeded();
        assert_eq!(stored_vectors(&site), 0);
    });
}

#[test]
fn an_embedding_that_arrives_after_its_record_was_erased_is_not_kept() {
    let (erased, gate) = std::sync::mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let endpoint = Model::scripted(move |request| {
        if request.number == 1 {
            tokio::task::block_in_place(|| gate.lock().recv().unwrap_or_default());
        }
        embedding(request)
    });
    let site = using(Site::sqlite(), &endpoint);
    let recall = site.spawn(&["recall", "sailing", "--subject", "u1"]);
    wait_until("the records are being embedded", || endpoint.calls() == 2);
    site.run(&["forget", "--subject", "u1", "--record", "boat"]).succeeded();
    drop(erased);
    recall.wait().succeeded();
    assert_eq!(stored_vectors(&site), 1);
}

#[test]
fn a_refused_text_or_a_failing_endpoint_leaves_the_words() {
    let picky = Model::scripted(|request| match inputs(request).iter().any(|text| text.contains("dinghy.")) {
        true => Reply::status(400),
        false => embedding(request),
    });
    let site = using(Site::sqlite(), &picky);
    assert_eq!(texts(&site, "baking", &[]), ["My sourdough rose."]);
    assert_eq!(texts(&site, "dinghy", &[]), ["I mended the dinghy."]);

    for (status, body, cause) in [(401, "", "embeddings.api_key"), (503, "", "503"), (200, "{}", "did not reply")] {
        let broken = Model::scripted(move |_| Reply::raw(status, body));
        let run = using(Site::sqlite(), &broken).run(&["recall", "dinghy", "--subject", "u1"]).succeeded();
        assert!(run.stdout.contains("I mended the dinghy.") && run.stderr.contains(cause), "{run:?}");
    }
    site.set("embeddings.base_url", "").run(&["recall", "dinghy"]).failed_saying("embeddings.base_url is missing");
}
