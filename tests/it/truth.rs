//! What is believed after what was said: the kinds of fault that memory systems are known for.

mod entities;
mod reading;
mod rows;

use serde_json::json;

use crate::support::story::{column, on_both_stores, said, with};

#[test]
fn a_return_in_the_very_same_words_is_a_third_interval() {
    on_both_stores(|site, _| {
        let years = [("2021", "I live in Porto."), ("2023", "I live in Graz."), ("2025", "I live in Porto.")];
        site.ingest(&years.map(|(year, text)| with(said(year, text), "id", "same")));
        assert_eq!(site.timeline(), ["lives_in Porto 2021..2023", "lives_in Graz 2023..2025", "lives_in Porto 2025.."]);
        assert_eq!(site.believed(&[]), ["lives_in Porto 2025.."]);
    });
}

#[test]
fn an_old_record_that_arrives_late_goes_into_history() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2025", "I live in Graz.")]);
        site.ingest(&[said("2021", "I live in Porto.")]);
        assert_eq!(site.believed(&[]), ["lives_in Graz 2025.."]);
        assert_eq!(site.believed(&["--as-of", "2022"]), ["lives_in Porto 2021..2025"]);
        assert_eq!(site.timeline(), ["lives_in Porto 2021..2025", "lives_in Graz 2025.."]);
    });
}

#[test]
fn of_two_records_with_one_timestamp_the_later_in_the_source_wins() {
    on_both_stores(|site, _| {
        let city = |subject, city| with(said("2024", &format!("I live in {city}.")), "subject", subject);
        site.ingest(&[city("u1", "Porto"), city("u1", "Graz"), city("u2", "Graz"), city("u2", "Porto")]);
        assert_eq!(site.timeline(), ["lives_in Graz 2024..", "lives_in Porto 2024.."]);
    });
}

#[test]
fn undated_lines_keep_their_order_and_a_second_run_changes_nothing() {
    on_both_stores(|site, model| {
        site.write("notes.txt", "I live in Paris.\nI live in Berlin.\nI live in Paris.\n");
        let ingest = || site.outcomes(&["ingest", "notes.txt", "--subject", "u1"]);
        assert_eq!(ingest(), "3 stored");
        assert_eq!(column(&site.rows(&["beliefs"]), "value"), ["Paris"]);
        let before = (site.history(), model.calls());
        assert_eq!(ingest(), "3 duplicate");
        assert_eq!((site.history(), model.calls()), before);
    });
}

#[test]
fn equal_rows_of_a_csv_on_one_date_are_separate_records() {
    on_both_stores(|site, _| {
        let rows = ["Paris", "Berlin", "Paris"].map(|city| format!("u1,2024-03-05,I live in {city}.\r\n"));
        site.write("chat.csv", format!("user_id,date,text\r\n{}", rows.concat()));
        assert_eq!(site.outcomes(&["ingest", "chat.csv"]), "3 stored");
        assert_eq!(site.believed(&[]), ["lives_in Paris 2024-03-05.."]);
    });
}

/// The whole history that follows from these turns.
#[track_caller]
fn assert_history(turns: &[(&str, &str)], expected: &[&str]) {
    on_both_stores(|site, _| {
        site.ingest(&turns.iter().map(|(time, text)| said(time, text)).collect::<Vec<_>>());
        assert_eq!(site.timeline(), expected);
    });
}

#[test]
fn a_related_fact_replaces_nothing() {
    assert_history(
        &[("2021", "I work at Veltrix."), ("2022", "I run Veltrix's wiki.")],
        &["runs Veltrix's wiki 2022..", "works_at Veltrix 2021.."],
    );
}

#[test]
fn what_was_sold_is_no_longer_owned_and_stays_in_history() {
    assert_history(&[("2021", "I own a kayak."), ("2023", "I sold the kayak.")], &["owns kayak 2021..2023"]);
}

#[test]
fn a_dislike_ends_the_like() {
    assert_history(
        &[("2020", "I love ramen."), ("2022", "I hate ramen.")],
        &["dislikes ramen 2022..", "likes ramen 2020..2022"],
    );
}

#[test]
fn a_second_allergy_joins_the_first() {
    assert_history(
        &[("2020", "I am allergic to peanuts."), ("2022", "I am allergic to shellfish.")],
        &["allergic_to peanuts 2020..", "allergic_to shellfish 2022.."],
    );
}

#[test]
fn leaving_an_employer_does_not_bring_back_the_one_before() {
    assert_history(
        &[("2020", "I work at Veltrix."), ("2024-06", "I joined Quorra today."), ("2026", "I left Quorra in 2024.")],
        &["works_at Veltrix 2020..2024-06", "works_at Quorra 2024-06..2024-12-31T23:59:59.999999Z"],
    );
}

#[test]
fn an_earlier_job_told_later_does_not_replace_the_present_one() {
    assert_history(
        &[("2026-01-05T10:00", "I joined Quorra in 2023."), ("2026-01-05T10:01", "I started at Veltrix in 2019.")],
        &["works_at Veltrix 2019..2023", "works_at Quorra 2023.."],
    );
}

#[test]
fn a_move_this_year_outranks_what_was_said_earlier_in_the_year() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2025-03", "I live in Porto."), said("2025-09", "I moved to Graz this year.")]);
        assert_eq!(column(&site.rows(&["beliefs"]), "value"), ["Graz"]);
    });
}

#[test]
fn a_retraction_gives_the_time_back_to_the_value_before() {
    assert_history(
        &[("2020", "I live in Porto."), ("2023", "I live in Graz."), ("2026", "I never lived in Graz.")],
        &["lives_in Porto 2020.."],
    );
}

#[test]
fn a_loop_closes_when_it_is_done() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2025-03", "I need to renew my visa."), said("2025-04", "The visa is renewed.")]);
        assert_eq!(site.timeline(), ["open_loop renew visa 2025-03..2025-04"]);
        let loops = |time| site.rows(&["passport", "u1", "--as-of", time])[0]["open_loops"].clone();
        assert_eq!(loops("2025-03-15")[0]["item"], "renew visa");
        assert_eq!(loops("2025-04-02"), json!([]));
    });
}

#[test]
fn tomorrow_is_on_the_speakers_calendar() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2026-04-22T22:30-04:00", "Dentist tomorrow.")]);
        assert_eq!(site.timeline(), ["event dentist 2026-04-23T04:00:00Z.."]);
        assert!(site.run(&["passport", "u1"]).succeeded().stdout.contains("- [2026-04-23] dentist"));
    });
}

#[test]
fn forgetting_the_record_that_replaced_a_value_brings_the_value_back() {
    on_both_stores(|site, _| {
        site.ingest(&[said("2021", "I live in Porto."), said("2023", "I live in Graz.")]);
        assert_eq!(site.rows(&["forget", "--subject", "u1", "--record", "2023"]), [json!({"erased": 1})]);
        assert_eq!(site.timeline(), ["lives_in Porto 2021.."]);
    });
}

#[test]
fn a_forgotten_file_stays_erased_under_another_name() {
    on_both_stores(|site, model| {
        for name in ["notes.txt", "renamed.txt"] {
            site.write(name, "I live in Paris.\nI live in Berlin.\nI live in Paris.\n");
        }
        assert_eq!(site.outcomes(&["ingest", "notes.txt", "--subject", "u1"]), "3 stored");
        site.run(&["forget", "--subject", "u1"]).succeeded();
        let calls = model.calls();
        assert_eq!(site.outcomes(&["ingest", "renamed.txt", "--subject", "u1"]), "3 erased");
        assert_eq!((site.history(), model.calls()), (vec![], calls));
    });
}

#[test]
fn a_record_from_the_far_future_fails_with_the_reason() {
    on_both_stores(|site, _| {
        let run = site.pipe(&[said("2021", "I live in Porto."), said("2099", "I live in Graz.")]);
        assert_eq!(run.failed_saying("more than a day ahead").outcomes(), "1 stored, 1 failed");
        let status = &site.rows(&["status", "--record", "2099"])[0];
        assert_eq!(status["outcome"], "failed");
        assert!(status["reason"].as_str().unwrap().contains("more than a day ahead"));
        assert_eq!(site.timeline(), ["lives_in Porto 2021.."]);
    });
}
