// Pieces that several views share.

import { get } from "./api.js";
import { fill, html } from "./dom.js";
import { shorten, shown, spaceName } from "./format.js";
import { failure } from "./region.js";
import { NO_PANEL, leading, panelSubject } from "./state.js";

/** A link carries only the start of a long value, which is enough for `why` to find it. */
const VALUE_IN_LINK = 200;
const PAGE = 50;
/** Each looks at up to 2,000 spaces. */
const CALLS_PER_PAGE = 10;
/** After this, what has been found is shown. */
const PATIENCE_MS = 300;

export const link = (patch, attributes, ...children) => leading(html("a", attributes, children), patch);

/** Users' text. Its direction cannot spill into the words around it. */
export const text = (value, limit = 300) => html("bdi", {}, shorten(shown(value), limit));

export const muted = (...children) => html("span", { class: "muted" }, children);

export const badge = (words, tone = "plain") => html("span", { class: `badge ${tone}` }, words);

export const command = (name) => html("code", {}, `beliefd ${name}`);

export const note = (...children) => html("p", { class: "note" }, children);

export const empty = (title, advice) =>
  html("div", { class: "notice" }, html("h2", {}, title), advice && html("p", {}, advice));

export const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), children);

export const rows = (items) =>
  html(
    "ul",
    { class: "rows" },
    items.map((item) => html("li", {}, item)),
  );

export const folded = (title, words) =>
  html("details", {}, html("summary", {}, title), html("pre", { tabindex: 0 }, shorten(words, 100_000)));

/** The patch that opens the evidence for a belief. */
export function why({ about = null, about_type = null, key, value = null }, of = null) {
  return {
    ...NO_PANEL,
    of,
    why: key,
    about,
    about_type,
    value: value === null ? null : shorten(shown(value), VALUE_IN_LINK),
  };
}

export const recordLink = (record, of = null) =>
  link({ ...NO_PANEL, of, record }, { class: "record" }, text(record, 40));

export const eyebrow = (title, state) =>
  html("p", { class: "eyebrow" }, title, state.of && [" · ", text(spaceName(panelSubject(state)), 60)]);

/** The patch that leads to a subject, or with none to the shared space. */
export const inSpace = (subject) => ({ subject: subject ?? null, shared: subject ? null : "1" });

/** A list from a route that looks through a graph's spaces a stretch at a time. */
export async function scanned(route, parameters, signal, { row, nothing, noun }) {
  const [list, foot] = [html("ul", { class: "rows card" }), html("div", { class: "foot" })];
  let after = null;

  async function extend() {
    const [before, start] = [list.children.length, performance.now()];
    for (let calls = 0; calls < CALLS_PER_PAGE; calls++) {
      const page = await get(route, { ...parameters, after, limit: PAGE }, signal);
      list.append(...page.items.map((item) => html("li", {}, row(item))));
      after = page.next;
      const enough = performance.now() - start > PATIENCE_MS ? 1 : PAGE;
      if (!after || list.children.length - before >= enough) break;
    }
    const found = list.children.length;
    list.hidden = !found;
    if (!after) fill(foot, !found && nothing);
    else fill(foot, note(`${noun(found)} so far. Not every space has been looked at.`), more);
  }

  async function next() {
    const first = list.children.length;
    more.disabled = true;
    await extend().catch((error) => fill(foot, failure(error, next)));
    more.disabled = false;
    (list.children[first]?.querySelector("a") ?? more).focus();
  }

  const more = html("button", { type: "button", onclick: next }, "Look further");
  await extend();
  return [list, foot];
}
