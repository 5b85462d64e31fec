//! What `recall` and `passport --query` find, on both stores.

mod embeddings;
mod filters;
mod following;

use std::sync::Arc;

use beliefd::config::RecallSettings;
use beliefd::domain::{Graph, Moment, Space, StoredRecord};
use beliefd::ontology::Ontology;
use beliefd::pipeline::ledger::Ledger;
use beliefd::recall::{Query, Recall};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::story::{column, instant, said, with};
use crate::support::{RUNTIME, Site, for_each_store_in_a_workspace, library};

/// A turn of `u1`'s that needs no model.
fn told(time: &str, text: &str, claims: Value) -> Value {
    let mut record = said(time, text);
    record["claims"] = claims;
    record
}

fn note(id: &str, text: &str) -> Value {
    json!({"id": id, "subject": "u1", "time": "2024-01-01", "text": text, "claims": []})
}

fn moved(time: &str, city: &str) -> Value {
    told(time, &format!("I live in {city}."), json!([{"key": "lives_in", "value": city}]))
}

#[track_caller]
fn recalled(site: &Site, query: &str, flags: &[&str]) -> Vec<Value> {
    site.rows(&[&["recall", query, "--subject", "u1"], flags].concat())
}

#[track_caller]
fn texts(site: &Site, query: &str, flags: &[&str]) -> Vec<String> {
    column(&recalled(site, query, flags), "text")
}

/// The core in this process, beside the commands that a test runs.
struct Reader {
    recall: Recall,
    graph: Graph,
}

impl Reader {
    fn of(site: &Site) -> Self {
        Self::with(site, &RecallSettings::default())
    }

    fn with(site: &Site, settings: &RecallSettings) -> Self {
        let recall = RUNTIME.block_on(async {
            Recall::new(Arc::new(Ledger::new(library::open(site).await, Ontology::builtin())), settings)
        });
        Self { recall, graph: Graph::new(site.workspace.as_deref().unwrap_or("default"), "default") }
    }

    fn space(&self) -> Space {
        self.graph.space(Some("u1"))
    }

    fn query(&self, text: &str) -> Query {
        Query::new(self.space(), text)
    }

    fn texts(&self, query: &Query) -> Vec<String> {
        RUNTIME.block_on(self.recall.search(query)).unwrap().into_iter().map(|memory| memory.text).collect()
    }

    fn finds(&self, text: &str) -> Vec<String> {
        self.texts(&self.query(text))
    }
}

#[test]
fn a_superseded_value_is_never_offered_as_current() {
    for_each_store_in_a_workspace(|site| {
        site.ingest(&[
            moved("2021", "Porto"),
            told("2023", "我搬到上海了", json!([{"key": "lives_in", "value": "上海"}])),
            told("2024", "I own a kayak.", json!([{"key": "owns", "value": "kayak"}])),
            told("2025", "Sold it.", json!([{"key": "owns", "value": "kayak", "op": "end"}])),
            told(
                "2026",
                "A year abroad.",
                json!([{"key": "lives_in", "value": "Oslo", "from": "2019", "until": "2019"}]),
            ),
        ]);
        let rows = recalled(&site, "Where do I live?", &[]);
        let old = "[superseded: lives_in: Porto, now lives_in: 上海] I live in Porto.";
        assert_eq!(column(&rows, "text"), ["lives_in: 上海", old]);
        assert_eq!(column(&rows, "kind"), ["belief", "record"]);
        assert_eq!(column(&rows, "superseded"), ["false", "true"]);
        assert_eq!(column(&rows, "records"), [r#"["2023"]"#, r#"["2021"]"#]);
        assert!(rows[0]["score"].as_f64() > rows[1]["score"].as_f64());

        assert_eq!(texts(&site, "What did I say in January 2021?", &[]), [old]);
        assert_eq!(texts(&site, "kayak", &[]), ["[superseded: owns: kayak] I own a kayak."]);
        assert_eq!(texts(&site, "Where do I live?", &["--as-of", "2022"]), ["lives_in: Porto", "I live in Porto."]);
        assert_eq!(texts(&site, "Where do I live?", &["--as-of", "2019-06"]), ["lives_in: Oslo"]);
    });
}

#[test]
fn it_reads_the_subjects_space_and_the_shared_one_and_no_other() {
    for_each_store_in_a_workspace(|site| {
        site.ingest(&[note("mine", "My refund came."), with(note("theirs", "Their refund is late."), "subject", "u2")]);
        site.run_with_input(&["ingest", "-", "--shared"], "A refund takes ten days.").succeeded();
        site.run_with_input(&["ingest", "-", "--shared", "--graph", "other"], "No refund here.").succeeded();

        let mut found = texts(&site, "refunds", &[]);
        found.sort();
        assert_eq!(found, ["A refund takes ten days.", "My refund came."]);
        assert_eq!(column(&site.rows(&["recall", "refunds"]), "text"), ["A refund takes ten days."]);
        assert_eq!(texts(&site, "refunds", &["--limit", "1"]).len(), 1);
        let nothing = site.run(&["recall", "\" OR *:* zebra", "--subject", "u1"]).succeeded();
        assert_eq!((nothing.stdout.as_str(), nothing.stderr.trim()), ("", "Nothing matches."));
    });
}

#[test]
fn it_finds_any_script_events_and_the_passage_of_a_long_text() {
    for_each_store_in_a_workspace(|site| {
        let long = format!("{0}The spare key is under the fern. {0}", "Nothing of note happened then. ".repeat(200));
        let event = json!([{"key": "event", "value": "dentist appointment", "from": "2030-05-04"}]);
        site.ingest(&[
            note("zh", "我对花生过敏。"),
            note("ko", "저는 서울에서 살아요"),
            note("long", &long),
            told("2025", "Booked it.", event),
        ]);
        let reader = Reader::of(&site);
        assert_eq!(reader.finds("他对什么过敏？"), ["我对花生过敏。"]);
        assert_eq!(reader.finds("서울은 어때요"), ["저는 서울에서 살아요"]);
        let passages = reader.finds("Where is the spare key?");
        assert!(passages[0].contains("under the fern") && passages[0].len() <= 1000, "{passages:?}");
        let rows = recalled(&site, "dentist", &[]);
        assert_eq!(
            (&rows[0]["kind"], &rows[0]["text"]),
            (&json!("event"), &json!("[2030-05-04] event: dentist appointment"))
        );
    });
}

#[test]
fn it_ranks_by_speaker_date_dialogue_and_kindred_words() {
    let turns = [
        ("2023-03", "Ada", "I went hiking."),
        ("2023-03", "Ben", "I went hiking."),
        ("2023-06", "Ben", "I went hiking."),
        ("2023-09", "Ada", "Which novel was your favourite?"),
        ("2023-09", "Ben", "Middlemarch, by far."),
        ("2023-12", "Ben", "We got a puppy."),
    ];
    let turn = |(id, (month, speaker, text)): (usize, (&str, &str, &str))| {
        json!({"id": format!("t{id}"), "subject": "u1", "session": month, "time": instant(month),
               "speaker": speaker, "text": text, "claims": []})
    };
    let site = Site::sqlite();
    site.ingest(&turns.into_iter().enumerate().map(turn).collect::<Vec<_>>());
    let first = |query, count| {
        recalled(&site, query, &[])[..count].iter().map(|row| row["records"][0].clone()).collect::<Vec<_>>()
    };
    assert_eq!(first("Where did Ada hike?", 1), ["t0"]);
    assert_eq!(first("Where did Ben hike in June 2023?", 1), ["t2"]);
    assert_eq!(first("Where did Ben hike in March 2023?", 1), ["t1"]);
    assert_eq!(first("Ben's favourite novel", 2), ["t3", "t4"]);
    assert_eq!(first("Any pets?", 1), ["t5"]);
}

#[test]
fn a_briefing_spends_its_budget_on_the_query() {
    for_each_store_in_a_workspace(|site| {
        let fact =
            |n| told(&format!("2025-01-{n:02}"), "", json!([{"key": format!("setting_{n}"), "value": "x".repeat(40)}]));
        let mut records: Vec<_> = (1..29).map(fact).collect();
        records.push(told("2020", "The boiler was serviced.", json!([{"key": "boiler_model", "value": "Vaillant"}])));
        site.ingest(&records);
        let briefing =
            |flags: &[&str]| site.run(&[&["passport", "u1", "--budget", "500"], flags].concat()).succeeded().stdout;
        assert!(!briefing(&[]).contains("boiler"));
        let focused = briefing(&["--query", "Which boiler?"]);
        let relevant =
            "Relevant to the query:\n- boiler_model: Vaillant\n- [2020-01-01] user: The boiler was serviced.\n";
        assert!(focused.contains(relevant) && focused.contains("setting_28"), "{focused}");
        assert!(focused.trim_end().chars().count() <= 500);
    });
}

#[test]
fn an_event_that_is_over_stands_unless_it_is_retracted() {
    for_each_store_in_a_workspace(|site| {
        let trip = |place: &str| {
            let claim = json!({"key": "trip", "kind": "event", "value": place, "from": "2019-05", "until": "2019-06"});
            with(told("2020", &format!("I toured {place}."), json!([claim])), "id", place)
        };
        // Enough later history to put the trips on an earlier page.
        let later = (0..80).map(|n| {
            told(
                &format!("2022-01-01T{:02}:{:02}:00Z", n / 60, n % 60),
                "More.",
                json!([{"key": "trip", "kind": "event", "value": format!("stop {n}")}]),
            )
        });
        site.ingest(&[trip("Malta"), trip("Crete")].into_iter().chain(later).collect::<Vec<_>>());
        let reader = Reader::of(&site);
        assert_eq!(reader.finds("Malta"), ["I toured Malta."]);
        let denial = json!([{"key": "trip", "kind": "event", "value": "Malta", "op": "retract"}]);
        site.ingest(&[told("2023", "That never happened.", denial)]);
        assert!(reader.finds("Malta").contains(&"[superseded: trip: Malta] I toured Malta.".to_owned()));
        assert_eq!(reader.finds("Crete"), ["I toured Crete."]);
    });
}

#[test]
fn a_record_from_the_far_future_is_marked_and_sinks() {
    for_each_store_in_a_workspace(|site| {
        site.pipe(&[moved("2021", "Porto"), moved("2999", "Atlantis")]);
        let rows = recalled(&site, "Where do I live?", &[]);
        let marked = "[misdated, and not believed] I live in Atlantis.";
        assert_eq!(column(&rows, "text"), ["lives_in: Porto", "I live in Porto.", marked]);
        assert_eq!(rows[2]["misdated"], true);
    });
}

#[test]
fn a_record_is_found_by_its_id_and_a_failed_one_is_listed() {
    for_each_store_in_a_workspace(|site| {
        let again = with(note("m1", "Second."), "time", "2025-01-01");
        site.pipe(&[note("m1", "First."), again, with(note("m2", "From the future."), "time", "2099-01-01")]);
        let reader = Reader::of(&site);
        let texts = |records: Vec<Arc<StoredRecord>>| {
            records.iter().map(|stored| stored.record.content.text.clone()).collect::<Vec<_>>()
        };
        let with_id = |id| texts(RUNTIME.block_on(reader.recall.records(&reader.space(), id)).unwrap());
        assert_eq!(with_id("m1"), ["Second.", "First."]);
        assert!(with_id("m3").is_empty());
        assert_eq!(texts(RUNTIME.block_on(reader.recall.failed(&reader.space(), 5)).unwrap()), ["From the future."]);
    });
}

#[test]
fn a_space_that_format_1_wrote_is_recalled_and_followed() {
    let site = crate::format::FIRST.site();
    assert_eq!(texts(&site, "Where do I live?", &[])[0], "lives_in: Porto");
    let reader = Reader::of(&site);
    assert_eq!(reader.finds("Where do I live?")[0], "lives_in: Porto");
    for (year, city) in [("2025", "Wels"), ("2026", "Enns")] {
        site.ingest(&[moved(year, city)]);
        assert_eq!(reader.finds("Where do I live?")[0], format!("lives_in: {city}"));
    }
}

#[test]
fn at_any_time_in_a_long_history_it_offers_what_was_believed() {
    let (site, mut rng) = (Site::sqlite(), StdRng::seed_from_u64(8));
    let mut record = |year: u32| {
        let mut claim = json!({"key": "lives_in", "value": format!("City{}", rng.random_range(0..4))});
        match rng.random_range(0..12) {
            0 => claim["op"] = json!("end"),
            1 => claim["from"] = json!((year - rng.random_range(1..60)).to_string()),
            2 => claim["until"] = json!((year + rng.random_range(1..9)).to_string()),
            _ => {}
        }
        // Such ids make a checkpoint bulky, so that it gets a page of its own.
        with(told(&year.to_string(), "Home.", json!([claim])), "id", &format!("{year:𝟘>999}"))
    };
    site.ingest(&(1500..2000).map(&mut record).collect::<Vec<_>>());
    let reader = Reader::of(&site);
    let history = RUNTIME.block_on(reader.recall.ledger().beliefs(&[reader.space()], None)).unwrap().remove(0);
    for year in (1495..2010).step_by(3) {
        let time = format!("{year}-06-01T00:00:00Z").parse::<Moment>().unwrap().time;
        let held = history.iter().filter(|belief| belief.holds_at(time));
        let believed: Vec<_> = held.map(|belief| format!("lives_in: {}", belief.value.text(""))).collect();
        assert_eq!(reader.texts(&Query { as_of: Some(time), ..reader.query("live") }), believed, "{year}");
    }
}
