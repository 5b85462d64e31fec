// What an agent would be given for a query.

import { get } from "../api.js";
import { html } from "../dom.js";
import { day } from "../format.js";
import { badge, empty, link, muted, note, rows, text, why } from "../parts.js";
import { NO_PANEL, panelOf } from "../state.js";

const LIMIT = 20;

function row(memory, subject) {
  const { kind, belief, records, time, speaker, superseded, shared, score, reasons } = memory;
  const evidence = belief ? why(belief) : { ...NO_PANEL, record: records[0] };
  return link(
    { ...evidence, of: shared && subject ? panelOf(null) : null },
    { class: "entry" },
    html("p", {}, text(memory.text, 600)),
    html(
      "div",
      { class: "facts" },
      badge(kind, belief ? "good" : "plain"),
      superseded && badge("superseded", "warn"),
      shared && badge("shared"),
      muted(belief ? `since ${day(time)}` : day(time)),
      speaker && muted(text(speaker, 60)),
      muted(`score ${score.toFixed(2)}`),
      reasons.length > 0 && muted(`found by ${reasons.join(", ")}`),
    ),
  );
}

export const recall = {
  title: "Recall",
  uses: ["q", "at"],
  timed: true,
  search: { label: "A question or some words, then Enter" },
  async load({ subject, q, at }, signal) {
    if (!q)
      return empty("See what an agent would recall", "Records and beliefs are ranked for the words that you give.");
    const { memories } = await get("recall", { subject, query: q, as_of: at, limit: LIMIT }, signal);
    if (!memories.length) return empty("Nothing is recalled for that", at && `Only what was said by ${at} counts.`);
    return [
      html("div", { class: "card" }, rows(memories.map((memory) => row(memory, subject)))),
      memories.length === LIMIT && note(`These are the best ${LIMIT}.`),
    ];
  },
};
