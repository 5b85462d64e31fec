//! `ask` and `runs`.

mod labelled;
mod modes;
mod planning;
mod runs;

use serde_json::{Value, json};

use crate::support::Site;

const SEOUL: &str = "Who manages the Seoul retail account?";

/// A record of one claim.
fn said(id: &str, subject: &str, [about, key, value]: [&str; 3]) -> Value {
    let claim = json!({"about": about, "key": key, "value": value});
    json!({"id": id, "subject": subject, "time": "2024-01-01", "text": format!("{about} {key} {value}"), "claims": [claim]})
}

#[track_caller]
fn ask(site: &Site, question: &str, flags: &[&str]) -> Value {
    site.rows(&[&["ask", question, "--subject", "u1"], flags].concat()).remove(0)
}
