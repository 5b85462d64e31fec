// The answer to a question, and the beliefs that it stands on.

import { get } from "../api.js";
import { html } from "../dom.js";
import { qualified, span } from "../format.js";
import { badge, card, empty, folded, link, muted, note, rows, text, why } from "../parts.js";
import { panelOf } from "../state.js";

function row({ source, source_label, relation, target, from, until, shared }, subject) {
  // With no name, `why` takes the subject, or in the shared space every entity.
  const about = source_label || !(shared || source === subject) ? source : null;
  return link(
    why({ about, key: relation, value: target }, shared && subject ? panelOf(null) : null),
    { class: "row belief" },
    html("code", {}, text(qualified(source, relation))),
    html("span", {}, text(target)),
    shared && badge("shared"),
    muted(span(from, until)),
  );
}

export const ask = {
  title: "Ask",
  uses: ["q", "at"],
  timed: true,
  search: { label: "A question, then Enter" },
  async load({ subject, q, at }, signal) {
    if (!q) return empty("Ask what is believed", "For example: Where did I live in 2023?");
    const found = await get("ask", { subject, question: q, as_of: at, style: "concise" }, signal);
    const { triples, complete, unmatched } = found.findings[0];
    const { mismatch, warning } = found.ontology_context_mismatch;
    const details = folded("The plan and the rest as JSON", JSON.stringify(found, null, 2));
    const drift = mismatch && note(warning);
    if (found.answer === null) return [empty("There is no answer", text(found.response, 1000)), drift, details];
    return [
      card("Answer", html("p", { class: "answer" }, text(found.answer, 2000))),
      triples.length > 0 && card("It stands on", rows(triples.map((triple) => row(triple, subject)))),
      !complete && note("A limit was met, so there may be more."),
      unmatched.length > 0 && note("Nothing accounts for these words: ", text(unmatched.join(", "))),
      drift,
      details,
    ];
  },
};
