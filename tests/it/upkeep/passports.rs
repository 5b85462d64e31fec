//! Passports in SozoGraph's formats, rendered and imported.

use serde_json::{Value, json};

use crate::support::Site;
use crate::support::story::{on_both_stores, with};

fn version_1() -> Value {
    let ts = "2025-03-01T00:00:00+00:00";
    json!({
        "version": "1.0", "updated_at": ts, "user_key": "u1",
        "facts": [{"key": "lives_in", "value": "Graz", "ts": ts, "confidence": 0.9, "source": "t2"}],
        "prefs": [{"key": "tone", "value": "direct", "ts": ts, "confidence": 0.8, "source": "t2"}],
        "entities": [{"name": "Veltrix", "type": "organization", "aliases": ["VX"]}],
        "open_loops": [{"item": "renew visa", "ts": ts, "source": "t2"}],
        "contradictions": [{"key": "lives_in", "old": "Porto", "new": "Graz", "ts_old": "2021-01-01T00:00:00+00:00",
                            "ts_new": ts, "source_old": "t1", "source_new": "t2"}],
        "sources": [{"id": "t2", "kind": "transcript", "ts": ts, "hash": "9f2c"}],
    })
}

fn version_2() -> Value {
    let mut passport = with(with(version_1(), "version", "2.1"), "user_key", "u2");
    let ts = "2025-02-01T00:00:00+00:00";
    passport["episodes"] = json!([{"id": "e1", "ts": ts, "summary": "Planned the move", "source": "t2"}]);
    passport["observations"] = json!([{"text": "Signed the lease", "ts": ts, "source": "t2", "when": "2025-01-20"}]);
    passport
}

#[test]
fn both_versions_render_with_no_store() {
    let site = Site::bare();
    let render = |passport: Value| site.run_with_input(&["render", "-"], format!("{passport:#}"));
    let expected = "SOZOGRAPH PASSPORT\nUser: u1\nUpdated: 2025-03-01T00:00:00+00:00\n\n\
        Facts (current beliefs):\n- lives_in: Graz\n\nPreferences:\n- tone: direct\n\n\
        Key entities:\n- Veltrix (organization)\n\nOpen loops:\n- renew visa\n\n\
        Recent updates (contradictions resolved by time):\n- lives_in changed: Porto -> Graz\n";
    assert_eq!(render(version_1()).succeeded().stdout, expected);
    let newer = render(version_2()).succeeded().stdout;
    assert!(newer.contains("Details recalled:\n- [2025-01-20] Signed the lease"), "{newer}");
    assert!(newer.ends_with("What happened:\n- [2025-02-01] Planned the move\n"), "{newer}");
    render(json!({"name": "something else"})).failed_saying("is not a passport");
    assert!(!site.path(Site::SQLITE_FILE).exists());
}

#[test]
fn both_versions_are_imported_with_their_history_and_no_model_call() {
    on_both_stores(|site, model| {
        site.write("old.json", format!("{:#}", version_1()));
        site.write("new.json", format!("{:#}", version_2()));
        site.run(&["ingest", "old.json", "new.json"]).succeeded();
        let both = [
            "lives_in Porto 2021..2025-03",
            "lives_in Graz 2025-03..",
            "open_loop renew visa 2025-03..",
            "tone direct 2025-03..",
            "Veltrix.alias VX 2025-03..",
        ];
        let events = ["event Signed the lease 2025-01-20..", "event Planned the move 2025-02.."];
        assert_eq!(site.timeline(), [&both[..], &events, &both].concat());
        assert_eq!(site.outcomes(&["ingest", "old.json"]), "6 duplicate");
        assert_eq!(model.calls(), 0);
    });
}
