//! Short stories about the subject `u1`: what was said, how the model reads it, and beliefs as one line each.

use serde_json::{Value, json};

use super::model::Request;
use super::{Finished, Model, Reply, Site, for_each_store_in_a_workspace, json_lines, workload};

/// The obvious claims of the sentences that the stories use.
fn claims(text: &str) -> Vec<Value> {
    let claim = match text {
        "I run Veltrix's wiki." => json!({"key": "runs", "value": "Veltrix's wiki"}),
        "I own a kayak." => json!({"key": "owns", "value": "kayak"}),
        "I sold the kayak." => json!({"key": "owns", "value": "kayak", "op": "end"}),
        "I love ramen." => json!({"key": "likes", "value": "ramen"}),
        "I hate ramen." => json!({"key": "dislikes", "value": "ramen"}),
        "I am allergic to peanuts." => json!({"key": "allergic_to", "value": "peanuts"}),
        "I am allergic to shellfish." => json!({"key": "allergic_to", "value": "shellfish"}),
        "I joined Quorra today." => json!({"key": "works_at", "value": "Quorra", "op": "begin"}),
        "I left Quorra in 2024." => json!({"key": "works_at", "value": "Quorra", "op": "end", "from": "2024"}),
        "I joined Quorra in 2023." => json!({"key": "works_at", "value": "Quorra", "op": "begin", "from": "2023"}),
        "I started at Veltrix in 2019." => {
            json!({"key": "works_at", "value": "Veltrix", "op": "begin", "from": "2019"})
        }
        "I moved to Graz this year." => json!({"key": "lives_in", "value": "Graz", "op": "begin", "from": "this year"}),
        "I never lived in Graz." => json!({"key": "lives_in", "value": "Graz", "op": "retract"}),
        "I need to renew my visa." => json!({"key": "open_loop", "value": "renew visa"}),
        "The visa is renewed." => json!({"key": "open_loop", "value": "renew visa", "op": "end"}),
        "Dentist tomorrow." => json!({"key": "event", "value": "dentist", "from": "tomorrow"}),
        "I ran a marathon last week." => json!({"key": "event", "value": "ran a marathon", "from": "last week"}),
        "I. Falk is a dentist." => json!({"about": "I. Falk", "key": "role", "value": "dentist"}),
        "I. Falk lives in Graz." => json!({"about": "I. Falk", "key": "lives_in", "value": "Graz"}),
        "I. Falk is Dr. Ines Falk." => {
            json!({"about": "Dr. Ines Falk", "about_type": "person", "key": "alias", "value": "I. Falk"})
        }
        "Zelvane is safe." => json!({"about": "Zelvane", "key": "safety", "value": "safe"}),
        _ => return workload::claims(text),
    };
    vec![claim]
}

pub fn reading(request: &Request) -> Reply {
    if request.records.is_empty() {
        return Reply::reading(request);
    }
    let mut numbered = Vec::new();
    for (n, text) in &request.records {
        for mut claim in claims(text) {
            claim["n"] = json!(n);
            numbered.push(claim);
        }
    }
    Reply::claims(numbered.into())
}

/// Runs a story on both stores, each with a model of its own.
pub fn on_both_stores(story: impl Fn(&Site, &Model)) {
    for_each_store_in_a_workspace(|site| {
        let model = Model::scripted(reading);
        story(&site.with_model(&model), &model);
    });
}

/// `2021` and `2021-06` stand for their first instants.
pub fn instant(time: &str) -> String {
    format!("{time}{}", "0000-01-01T00:00:00Z".get(time.len()..).unwrap_or_default())
}

/// A turn of `u1`'s. Its id is its time.
pub fn said(time: &str, text: &str) -> Value {
    json!({"id": time, "subject": "u1", "time": instant(time), "speaker": "user", "text": text})
}

/// A record of `u1`'s that brings its claims.
pub fn claimed(time: &str, claims: Value) -> Value {
    json!({"id": time, "subject": "u1", "time": instant(time), "claims": claims})
}

/// The same record with another value in one field.
pub fn with(mut record: Value, field: &str, value: &str) -> Value {
    record[field] = value.into();
    record
}

/// A row of `beliefs` as `Ada.lives_in Porto 2021..2023-06`, its times as short as [`instant`] reads them.
fn line(row: &Value) -> String {
    let time = |column: &str| {
        let time = row[column].as_str().unwrap_or_default();
        let short = [4, 7, 10].into_iter().filter_map(|length| time.get(..length)).find(|short| instant(short) == time);
        short.unwrap_or(time).to_owned()
    };
    let about = row["about"].as_str().map(|about| format!("{about}.")).unwrap_or_default();
    format!("{about}{} {} {}..{}", plain(&row["key"]), plain(&row["value"]), time("from"), time("until"))
}

pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// One column of some rows.
pub fn column(rows: &[Value], name: &str) -> Vec<String> {
    rows.iter().map(|row| plain(&row[name])).collect()
}

impl Site {
    /// What `beliefs` lists with these flags, a line each.
    #[track_caller]
    pub fn believed(&self, flags: &[&str]) -> Vec<String> {
        self.rows(&[&["beliefs"], flags].concat()).iter().map(line).collect()
    }

    #[track_caller]
    pub fn timeline(&self) -> Vec<String> {
        self.believed(&["--history"])
    }

    /// Ingests records from standard input, however that ends.
    #[track_caller]
    pub fn pipe(&self, records: &[Value]) -> Finished {
        self.run_with_input(&["ingest", "-", "--json"], json_lines(records))
    }

    /// The outcomes that a run of `ingest` or `reextract` had.
    #[track_caller]
    pub fn outcomes(&self, arguments: &[&str]) -> String {
        self.run(&[arguments, &["--json"]].concat()).succeeded().outcomes()
    }
}

impl Finished {
    /// The counts that are not 0 in the report of `--json`, as `2 stored, 1 erased`.
    #[track_caller]
    pub fn outcomes(&self) -> String {
        let report = self.rows().pop().unwrap_or_else(|| panic!("no report: {self:#?}"));
        let names = ["stored", "duplicate", "erased", "skipped", "failed", "unreadable"].into_iter();
        let counts = names.filter(|name| report[name] != 0).map(|name| format!("{} {name}", report[name]));
        counts.collect::<Vec<_>>().join(", ")
    }
}
