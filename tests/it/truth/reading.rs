//! Reading beliefs back: at another time, with their reasons, and as a passport.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::story::{claimed, column, on_both_stores, said};

#[test]
fn known_at_leaves_out_what_was_stored_later() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2021", "I live in Porto.")]);
        let then = Timestamp::now().to_string();
        site.ingest(&[said("2023", "I live in Graz.")]);
        assert_eq!(site.believed(&["--as-of", "2024"]), ["lives_in Graz 2023.."]);
        assert_eq!(site.believed(&["--as-of", "2024", "--known-at", &then]), ["lives_in Porto 2021.."]);
        assert!(site.believed(&["--history", "--known-at", "2024"]).is_empty());
        assert_eq!(site.rows(&["passport", "u1", "--known-at", &then])[0]["facts"][0]["value"], "Porto");
    });
}

#[test]
fn a_passport_of_the_past_shows_nothing_later() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2021", "I live in Porto."), said("2023", "I live in Graz.")]);
        let then = site.run(&["passport", "u1", "--as-of", "2022"]).succeeded().stdout;
        assert!(then.contains("- lives_in: Porto") && !then.contains("Graz") && !then.contains("2023"), "{then}");
        let now = site.run(&["passport", "u1"]).succeeded().stdout;
        assert!(now.contains("- lives_in: Graz") && now.contains("- lives_in changed: Porto -> Graz"), "{now}");
    });
}

#[test]
fn why_names_each_record_and_the_rule_that_decided_it() {
    on_both_stores(|site, _| {
        let texts = ["I live in Porto.", "I live in Graz.", "I live in Linz.", "I never lived in Graz."];
        site.ingest(&(2021..).zip(texts).map(|(year, text)| said(&year.to_string(), text)).collect::<Vec<_>>());
        let rows = site.rows(&["why", "u1", "Lives In"]);
        assert_eq!(column(&rows, "text"), texts);
        assert_eq!(column(&rows, "verdict"), ["outranked", "retracted", "believed", "applied"]);
        assert_eq!(column(&rows, "decided_by"), ["2023", "2024", "null", "null"]);
        assert_eq!(column(&rows, "current"), ["false", "false", "true", "false"]);
        let text = site.run(&["why", "u1", "lives_in"]).succeeded().stdout;
        assert!(text.contains("* lives_in \"Linz\": believed from 2023") && text.contains("rule 5"), "{text}");
    });
}

#[test]
fn a_loop_leaves_the_passport_90_days_after_its_last_mention() {
    on_both_stores(|site, _| {
        let shown = |day| site.run(&["passport", "u1", "--as-of", day]).succeeded().stdout.contains("- renew visa");
        site.ingest(&[said("2025-01", "I need to renew my visa.")]);
        assert_eq!([shown("2025-03-31"), shown("2025-04-02")], [true, false]);
        site.ingest(&[said("2025-03", "I need to renew my visa.")]);
        assert_eq!([shown("2025-04-02"), shown("2025-06-01")], [true, false]);
        assert_eq!(site.believed(&[]), ["open_loop renew visa 2025.."]);
    });
}

#[test]
fn events_keep_their_dates_and_replace_nothing() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2025-05-14", "I ran a marathon last week."), said("2025-06", "Dentist tomorrow.")]);
        let passport = site.rows(&["passport", "u1"]).remove(0);
        let events = passport["observations"].as_array().unwrap();
        assert_eq!(column(events, "text"), ["dentist", "ran a marathon"]);
        assert_eq!(column(events, "when"), ["2025-06-02", "2025-05-05"]);
    });
}

#[test]
fn an_event_that_happens_again_shows_its_new_date() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2025-01", "Dentist tomorrow."), said("2025-06", "Dentist tomorrow.")]);
        let briefing = site.run(&["passport", "u1"]).succeeded().stdout;
        assert!(briefing.contains("- [2025-06-02] dentist"), "{briefing}");
    });
}

#[test]
fn the_passport_is_bounded_and_the_briefing_keeps_its_budget_in_whole_lines() {
    on_both_stores(|site, _| {
        let notes: Value = (0..150).map(|n| json!({"key": format!("note_{n}"), "value": "ü".repeat(n + 1)})).collect();
        site.ingest(&[said("2020", "I am allergic to peanuts."), claimed("2024", notes)]);
        let facts = column(site.rows(&["passport", "u1"])[0]["facts"].as_array().unwrap(), "key");
        assert_eq!((facts.len(), &*facts[0]), (80, "allergic_to"));
        let briefing = |budget: usize| site.run(&["passport", "u1", "--budget", &budget.to_string()]);
        let whole = briefing(100_000).succeeded().stdout;
        for budget in [400, 1500, 4000] {
            let text = briefing(budget).succeeded().stdout;
            assert!(text.trim_end().chars().count() <= budget && text.len() < whole.len(), "{budget}");
            assert!(text.lines().all(|line| whole.lines().any(|full| full == line)), "{text}");
            assert!(text.contains("- allergic_to: peanuts"), "newer notes push out an allergy at {budget}: {text}");
        }
        briefing(399).failed_saying("400");
    });
}
