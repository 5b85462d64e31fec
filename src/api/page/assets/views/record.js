// One record: what it said, who read it, and what came of that.

import { get } from "../api.js";
import { html } from "../dom.js";
import { minute, number, qualified } from "../format.js";
import { badge, empty, eyebrow, folded, link, muted, note, rows, text, why } from "../parts.js";
import { panelSubject } from "../state.js";

const MOST_RECORDS = 20;
const MOST_CLAIMS = 100;
const TONES = { stored: "good", failed: "bad" };

/** Its text, or else its fields. */
export function words(record, limit) {
  const said = record.fields ?? record.text;
  return said ? html("blockquote", {}, text(said, limit)) : null;
}

const cut = (shown, all, what) => all.length > shown && note(`The first ${shown} of ${number(all.length)} ${what}.`);

function claim({ about, key, op, value, from, until }, of) {
  const terms = [op, from && `from ${from}`, until && `until ${until}`].filter(Boolean).join(", ");
  return link(
    why({ about, key, value }, of),
    { class: "row belief" },
    html("code", {}, text(qualified(about, key))),
    html("span", {}, text(value ?? "every value")),
    terms && muted(text(terms)),
  );
}

const listed = (title, items, row) =>
  items.length > 0 && [
    html("h3", {}, title),
    rows(items.slice(0, MOST_CLAIMS).map(row)),
    cut(MOST_CLAIMS, items, "claims"),
  ];

function describe(record, of) {
  const { outcome, reason, summary, claims, rejected, dropped = [] } = record;
  const fields = {
    Said: minute(record.time),
    Speaker: record.speaker,
    Session: record.session,
    Stored: minute(record.stored_at),
    "Read by": record.reader,
    Summary: summary,
  };
  const field = ([name, value]) => value != null && [html("dt", {}, name), html("dd", {}, text(value, 2000))];
  const problem = (...children) => html("p", { class: "reason" }, children);
  return html(
    "article",
    {},
    reason && problem(text(reason, 2000)),
    words(record, 10_000),
    html(
      "dl",
      {},
      html("dt", {}, "Outcome"),
      html("dd", {}, badge(outcome, TONES[outcome])),
      Object.entries(fields).map(field),
    ),
    listed("Claims", claims, (it) => claim(it, of)) || (outcome === "stored" && note("It made no claim.")),
    listed("Refused by the ontology", rejected, (it) => problem(text(it.claim.key), ": ", text(it.reason))),
    listed("Left out of the model's reply", dropped, (cause) => problem(text(cause))),
    folded("The record as JSON", JSON.stringify(record, null, 2)),
  );
}

export async function record(state, signal) {
  const route = `records/${encodeURIComponent(state.record)}`;
  const { records } = await get(route, { subject: panelSubject(state) }, signal).catch((error) => {
    if (error.status === 404) return { records: [] };
    throw error;
  });
  return [
    eyebrow("Record", state),
    html("h2", {}, text(state.record)),
    !records.length && empty("No record here has this id", "It may have been erased."),
    records.length > 1 && note(`${number(records.length)} records share this id. The latest is first.`),
    records.slice(0, MOST_RECORDS).map((it) => describe(it, state.of)),
    cut(MOST_RECORDS, records, "records"),
  ];
}
