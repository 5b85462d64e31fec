//! After `forget`, the store holds none of the erased text, and nothing brings it back.

use serde_json::{Value, json};

use crate::support::story::{claimed, reading, said, with};
use crate::support::{Model, Site, Topic, for_each_store, neo4j, wait_until};

const SUBJECT: &str = "Ysolde";
/// In one record only: its id, its text, and the entity that the model finds there.
const OF_THE_RECORD: [&str; 3] = ["msg-wqx", "whispered", "Quillhaven"];
const OF_THE_SUBJECT: [&str; 9] =
    [SUBJECT, "Porto", "Brzezinka", "Nyxie", "vexillology", "sess-jfk", "thimbleful", "Ozymandia", "glassblower"];

fn secret() -> Value {
    with(with(said("2023", "I live in Quillhaven. I whispered it."), "id", "msg-wqx"), "subject", SUBJECT)
}

/// Text in every place that a record has for it, and a bystander.
fn records() -> Vec<Value> {
    let claims = json!([
        {"about": "Brzezinka", "about_type": "person", "key": "alias", "value": "Nyxie"},
        {"key": "vexillology", "value": true},
    ]);
    let claims = with(with(claimed("2022", claims), "session", "sess-jfk"), "mood", "thimbleful");
    let row = json!({"id": 1, "user_id": SUBJECT, "company": "Ozymandia", "job_title": "glassblower"});
    vec![
        with(said("2021", "I live in Porto."), "subject", SUBJECT),
        with(with(claims, "subject", SUBJECT), "text", "Notes."),
        secret(),
        json!({"table": "jobs", "row": with(row, "updated_at", "2022-06-01T00:00:00Z")}),
        said("2021", "I live in Linz."),
    ]
}

/// Every value in the store, as it lies there and decompressed.
fn contents(site: &Site) -> Vec<Vec<u8>> {
    let values = site.label_prefix.as_deref().map_or_else(|| sqlite_contents(site), neo4j_contents);
    // The first four bytes of what is not compressed may ask for gigabytes.
    let compressed = values.iter().filter(|bytes| bytes.get(3) == Some(&0));
    let decompressed = compressed.filter_map(|bytes| lz4_flex::block::decompress_size_prepended(bytes).ok());
    [decompressed.collect(), values].concat()
}

fn sqlite_contents(site: &Site) -> Vec<Vec<u8>> {
    let path = site.path(Site::SQLITE_FILE);
    let mut values = vec![std::fs::read(&path).unwrap()];
    values.extend(std::fs::read(site.path(&format!("{}-wal", Site::SQLITE_FILE))));
    let connection = rusqlite::Connection::open(path).unwrap();
    let mut blobs = connection.prepare("SELECT data FROM cells UNION ALL SELECT data FROM items").unwrap();
    values.extend(blobs.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap().map(Result::unwrap));
    values
}

fn neo4j_contents(prefix: &str) -> Vec<Vec<u8>> {
    let rows = neo4j::cypher(&format!(
        "MATCH (n) WHERE any(label IN labels(n) WHERE label STARTS WITH '{prefix}')
         UNWIND [n] + [(n)-[r]-() | r] AS thing UNWIND keys(thing) AS name WITH name, thing[name] AS value
         RETURN name, CASE WHEN value IS :: LIST<ANY> THEN [item IN value | toString(item)]
                           ELSE toString(value) END AS value"
    ));
    let bytes = |value: &Value| -> Option<Vec<u8>> {
        value.as_array()?.iter().map(|item| Some(item.as_str()?.parse::<i16>().ok()? as u8)).collect()
    };
    rows.iter().flat_map(|row| [Some(row.to_string().into_bytes()), bytes(&row["value"])]).flatten().collect()
}

/// Those of the words that the store holds, in any case.
fn found<'a>(site: &Site, words: &[&'a str]) -> Vec<&'a str> {
    let text = String::from_utf8_lossy(&contents(site).concat()).to_ascii_lowercase();
    words.iter().copied().filter(|word| text.contains(&word.to_ascii_lowercase())).collect()
}

#[track_caller]
fn assert_gone(site: &Site, words: &[&str]) {
    assert_eq!(found(site, &[words, &["Linz"]].concat()), ["Linz"], "only the bystander's city may be left");
}

#[test]
fn forgotten_text_is_nowhere_in_the_store_also_after_a_replay() {
    for_each_store(|site| {
        let (model, topic) = (Model::scripted(reading), Topic::new(1));
        let site = site.with_model(&model).reading(&topic);
        // A worker stays up, so SQLite's log is not tidied away by the last process to close it.
        let _worker = site.spawn(&["worker"]);
        let replay = || {
            topic.produce(&records());
            topic.wait_until_committed();
        };
        replay();
        let (everything, calls) = ([&OF_THE_RECORD[..], &OF_THE_SUBJECT].concat(), model.calls());
        assert_eq!(found(&site, &everything), everything);

        site.run(&["forget", "--subject", SUBJECT, "--record", "msg-wqx"]).succeeded();
        assert_eq!(found(&site, &everything), OF_THE_SUBJECT);
        replay();
        assert_eq!(found(&site, &everything), OF_THE_SUBJECT);

        assert_eq!(site.rows(&["forget", "--subject", SUBJECT]), [json!({"erased": 3})]);
        assert_gone(&site, &everything);
        replay();
        assert_gone(&site, &everything);
        assert_eq!(model.calls(), calls, "an erased record was sent to the model");

        site.ingest(&[json!({"subject": SUBJECT, "text": "I live in Graz."})]);
        assert_eq!(site.rows(&["beliefs", "--subject", SUBJECT, "--history"]).len(), 1, "new records are accepted");
    });
}

#[test]
fn the_scan_sees_into_compressed_values() {
    for_each_store(|site| {
        // Compression leaves no long run of one letter, and only derived values spell a key in lower case.
        let key = "Z".repeat(60);
        site.ingest(&[claimed("2021", json!([{"key": key, "value": 1}]))]);
        let holds_key = |bytes: &&Vec<u8>| bytes.windows(60).any(|window| window == key.to_lowercase().as_bytes());
        let is_binary = |bytes: &&Vec<u8>| !bytes.starts_with(b"{") && !bytes.starts_with(b"SQLite");
        assert!(contents(&site).iter().filter(is_binary).any(|bytes| holds_key(&bytes)));
    });
}

#[test]
fn a_reply_that_comes_after_the_subject_was_forgotten_writes_nothing() {
    for_each_store(|site| {
        let model = Model::scripted(reading);
        let site = site.with_model(&model);
        site.ingest(&[said("2021", "I live in Linz.")]);
        model.hold();
        let undated = json!({"subject": SUBJECT, "text": "I live in Porto."});
        site.write("late.jsonl", crate::support::json_lines(&[secret(), undated]));
        let ingest = site.spawn(&["ingest", "late.jsonl", "--json"]);
        wait_until("the model has both records", || model.records_read() == 3);
        site.run(&["forget", "--subject", SUBJECT]).succeeded();
        model.release();
        assert_eq!(ingest.wait().succeeded().outcomes(), "2 erased");
        assert_eq!(site.outcomes(&["ingest", "late.jsonl"]), "2 erased");
        assert_gone(&site, &[&OF_THE_RECORD[..], &[SUBJECT, "Porto"]].concat());
    });
}

#[test]
fn a_reply_that_comes_after_its_record_was_forgotten_writes_nothing() {
    for_each_store(|site| {
        site.ingest(&records());
        let model = Model::scripted(reading);
        let site = site.with_model(&model);
        model.hold();
        let reextract = site.spawn(&["reextract", "--since", "2023", "--json"]);
        wait_until("the model has the record", || model.in_flight() == 1);
        site.run(&["forget", "--subject", SUBJECT, "--record", "msg-wqx"]).succeeded();
        model.release();
        assert_eq!(reextract.wait().succeeded().outcomes(), "1 erased");
        assert_gone(&site, &OF_THE_RECORD);
    });
}

#[test]
fn an_export_carries_the_markers_and_none_of_the_text() {
    let source = Site::sqlite();
    let bystanders = with(said("2022", "I work at Hushwell."), "id", "hush");
    let all = [records(), vec![bystanders]].concat();
    source.ingest(&all);
    source.run(&["forget", "--subject", SUBJECT]).succeeded();
    source.run(&["forget", "--subject", "u1", "--record", "hush"]).succeeded();
    let export = source.run(&["export"]).succeeded().stdout;
    let erased = [&OF_THE_RECORD[..], &OF_THE_SUBJECT, &["Hushwell"]].concat();
    assert!(erased.iter().all(|word| !export.contains(word)), "{export}");

    for_each_store(|site| {
        // What this store holds already is erased too.
        site.ingest(&[secret()]);
        site.run_with_input(&["ingest", "-"], &*export).succeeded();
        assert_eq!(site.pipe(&all).succeeded().outcomes(), "1 duplicate, 5 erased");
        assert_gone(&site, &erased);
    });
}
