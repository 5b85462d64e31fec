//! What comes of a model that fails.

use std::time::{Duration, Instant};

use beliefd::domain::Turn;
use futures_util::future::join_all;

use super::*;
use crate::support::Reply;

const CITIES: [&str; 4] = ["Graz", "Linz", "Wels", "Enns"];

fn pack() -> Vec<Record> {
    CITIES.iter().map(|city| said(&format!("I live in {city}."))).collect()
}

fn assert_all_read(readings: &[Reading]) {
    assert_eq!(readings.iter().map(claims).collect::<Vec<_>>(), CITIES.map(lives_in));
}

fn cut_off(message: Value) -> Reply {
    Reply::raw(200, &json!({"choices": [{"finish_reason": "length", "message": message}]}).to_string())
}

impl Bench {
    async fn stall(&self) -> String {
        loop {
            match self.health.waiting_for() {
                Some(cause) => return cause,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    }
}

#[tokio::test]
async fn an_outage_fails_nothing_says_why_and_ends_by_itself() {
    let outages = [400, 401, 402, 404, 302, 503].map(|status| async move {
        let (bench, pack) = (Bench::new(Model::scripted(move |_| Reply::status(status))), pack());
        let mend = async {
            assert!(bench.stall().await.contains(&format!("HTTP {status}")));
            bench.model.script(Reply::reading);
        };
        assert_all_read(&tokio::join!(bench.read(&pack), mend).0);
        assert_eq!(bench.health.waiting_for(), None);
    });
    join_all(outages).await;
}

#[tokio::test]
async fn one_bad_record_fails_alone_and_its_reason_quotes_nothing() {
    let replies: [fn() -> Reply; 7] = [
        || Reply::raw(400, r#"{"error": {"message": "bad: I live in Wels."}}"#),
        || Reply::status(403),
        || Reply::status(500),
        || Reply::claims(json!([{"txt": "Wels"}])),
        || Reply::content(r#"{"type": "object", "properties": {"claims": {"type": "array"}}}"#),
        || Reply::content(""),
        || cut_off(json!({"content": "{\"claims\": ["})),
    ];
    let cases = replies.map(|bad| async move {
        let bench = Bench::new(Model::scripted(move |request| match request.prompt().contains("Wels") {
            true => bad(),
            false => Reply::reading(request),
        }));
        let mut readings = bench.read(&pack()).await;
        let reason = readings.remove(2).failure.unwrap();
        assert!(!reason.contains("Wels"), "{reason}");
        assert_eq!(readings.iter().map(claims).collect::<Vec<_>>(), ["Graz", "Linz", "Enns"].map(lives_in));
        assert_eq!(bench.health.waiting_for(), None);
    });
    join_all(cases).await;
}

#[tokio::test]
async fn a_bad_turn_in_the_hints_fails_no_other_record() {
    let bench = Bench::new(Model::scripted(|request| match request.prompt().contains("Poison") {
        true => Reply::status(400),
        false => Reply::reading(request),
    }));
    let turns = Turn::of(&record(json!({"seq": -1, "text": "Poison"}))).into_iter().collect();
    assert_all_read(&bench.read_hinted(&pack(), &Hints { turns, ..Hints::default() }).await);
}

#[tokio::test]
async fn a_flaky_server_fails_nothing() {
    let bench = Bench::new(Model::scripted(|request| match request.number % 4 {
        3 => Reply::reading(request),
        _ => Reply::status(502),
    }));
    let pack = pack();
    assert_all_read(&join_all(pack.chunks(1).map(|one| bench.read(one))).await.concat());
}

#[tokio::test]
async fn a_cut_off_reply_splits_the_pack_or_the_text() {
    let bench = Bench::new(Model::scripted(|request| match request.prompt().matches("I live in").count() > 1 {
        true => cut_off(json!({"content": r#"{"claims": [{"n": 1, "key": "lives_in", "value": "Graz"}]}"#})),
        false => Reply::reading(request),
    }));
    assert_all_read(&bench.read(&pack()).await);
    let long = CITIES.map(|city| format!("I live in {city}. {}", "So it goes. ".repeat(40))).concat();
    assert_eq!(bench.read(&[said(&long)]).await[0].claims.len(), CITIES.len());
}

#[tokio::test]
async fn a_model_that_thinks_is_given_room_to() {
    let bench = Bench::new(Model::scripted(|request| match request.body["max_tokens"].as_u64() > Some(5000) {
        true => Reply::content("<think>try {x}</think>\n```json\n{\"claims\": []}\n```"),
        false => cut_off(json!({"content": null, "reasoning_content": "Hm"})),
    }));
    assert_eq!(claims(&bench.read(&[said("Well now.")]).await[0]), json!([]));
}

#[tokio::test]
async fn a_model_that_refuses_a_temperature_gets_none() {
    let bench = Bench::new(Model::scripted(|request| match request.body.get("temperature") {
        Some(_) => Reply::raw(400, r#"{"error": {"message": "Unsupported value: 'temperature'"}}"#),
        None => Reply::reading(request),
    }));
    assert_all_read(&bench.read(&pack()).await);
}

#[tokio::test]
async fn every_caller_waits_for_retry_after() {
    let bench = Bench::new(Model::scripted(|request| match request.number {
        0 => Reply::status(429).header("retry-after", "1"),
        _ => Reply::reading(request),
    }));
    let (pack, start) = (pack(), Instant::now());
    let later = async {
        while bench.extractor.capacity() == 64 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let readings = bench.read(&pack[1..]).await;
        assert!(start.elapsed() >= Duration::from_secs(1));
        readings
    };
    let (first, rest) = tokio::join!(bench.read(&pack[..1]), later);
    assert_all_read(&[first, rest].concat());
    assert_eq!(bench.model.calls(), 3);
}

#[tokio::test]
async fn calls_that_time_out_are_repeated_with_fewer_in_flight() {
    let model = Model::scripted(|request| match request.number < CITIES.len() {
        true => Reply::reading(request).after(PATIENCE),
        false => Reply::reading(request),
    });
    let (bench, pack) = (Bench::with(model, "timeout_seconds = 1"), pack());
    assert_all_read(&join_all(pack.chunks(1).map(|one| bench.read(one))).await.concat());
    assert!(bench.extractor.capacity() <= CITIES.len());
}

#[tokio::test]
async fn a_refused_key_is_reported_unquoted_and_the_read_may_be_dropped() {
    let model = Model::scripted(|_| Reply::raw(401, r#"{"error": {"message": "sk-hun***er2 is wrong"}}"#));
    let (bench, pack) = (Bench::with(model, "api_key = 'sk-hunter2'"), pack());
    let reason = tokio::select! {
        reason = bench.extractor.refused() => reason,
        _ = bench.read(&pack) => panic!("a refused key is no outcome"),
    };
    assert!(reason.contains("llm.api_key") && !reason.contains("sk-"), "{reason}");
    assert_eq!(bench.model.requests()[0].headers["authorization"], "Bearer sk-hunter2");
    bench.model.script(Reply::reading);
    assert_all_read(&bench.read(&pack).await);
}
