// The claims behind a belief, the records that made them, and the rule that decided each.

import { get } from "../api.js";
import { html } from "../dom.js";
import { minute, number, qualified, span } from "../format.js";
import { badge, command, empty, eyebrow, muted, note, recordLink, text } from "../parts.js";
import { panelSubject } from "../state.js";

const TONES = { believed: "good", outranked: "warn", retracted: "bad" };
const VERBS = { begin: "begins", end: "ends", retract: "retracts" };

function claim({ about, key, op, value, record, said, text: words, from, until, verdict, rule, decided_by }, of) {
  const held = verdict !== "applied" && (from ? `Believed ${span(from, until)}` : "Never believed");
  return html(
    "li",
    { class: `claim ${TONES[verdict] ?? "plain"}` },
    html(
      "div",
      { class: "stated" },
      html(
        "span",
        {},
        VERBS[op] && `${VERBS[op]} `,
        html("code", {}, text(qualified(about, key))),
        " ",
        html("b", {}, text(value ?? "every value")),
      ),
      badge(verdict, TONES[verdict]),
    ),
    words && html("blockquote", {}, text(words, 2000)),
    html("p", { class: "facts" }, recordLink(record, of), muted(`said ${minute(said)}`)),
    html(
      "p",
      { class: "rule" },
      held && `${held}. `,
      rule[0].toUpperCase(),
      rule.slice(1),
      decided_by && [", in ", recordLink(decided_by, of)],
      ".",
    ),
  );
}

const group = (title, claims, of) =>
  claims.length > 0 && [
    title && html("h3", {}, title),
    html(
      "ol",
      { class: "claims" },
      claims.toReversed().map((it) => claim(it, of)),
    ),
  ];

/** A passport writes an event or an open loop of any other key as the sentence `Name.key: value`. */
async function reasons(belief, subject, signal) {
  const ask = async (asked) => ({
    ...asked,
    ...(await get("why", { ...asked, subject }, signal)),
  });
  const found = await ask(belief);
  const sentence = /^(?:(.+?)\.)?([^\s.:]+): (.+)$/s.exec(belief.value ?? "");
  if (!sentence || !["event", "open_loop"].includes(belief.key) || found.claims.some((it) => it.wanted)) return found;
  return ask({ about: sentence[1], key: sentence[2], value: sentence[3] });
}

export async function why(state, signal) {
  const belief = { about: state.about, about_type: state.about_type, key: state.why, value: state.value };
  const { about, key, value, claims, total } = await reasons(belief, panelSubject(state), signal);
  const [own, others] = [claims.filter((it) => it.wanted), claims.filter((it) => !it.wanted)];
  return [
    eyebrow("Why", state),
    html("h2", {}, html("code", {}, text(qualified(about, key))), " ", value && text(value)),
    !claims.length &&
      empty(
        "No claim is stored under this key",
        "It may have been erased or refused by the ontology, or the name may be an alias.",
      ),
    group(null, own, state.of),
    group(own.length > 0 && "Other claims under this key", others, state.of),
    total > claims.length &&
      note(`${number(claims.length)} of ${number(total)} claims. `, command("why"), " lists a subject's in full."),
  ];
}
