// A subject's passport and briefing.

import { get } from "../api.js";
import { html } from "../dom.js";
import { day } from "../format.js";
import { card, empty, folded, link, muted, note, rows, text, why } from "../parts.js";
import { NO_VIEW } from "../state.js";

/** The passport writes a key of another entity as `Name.key`. A key itself has no dot. */
function slot(name) {
  const dot = name.lastIndexOf(".");
  return { about: dot < 0 ? null : name.slice(0, dot), key: name.slice(dot + 1) };
}

const row = (belief, key, value, time) =>
  link(why(belief), { class: "row belief" }, key && html("code", {}, text(key)), html("span", {}, value), muted(time));

const fact = ({ key, value, ts }) => row({ ...slot(key), value }, key, text(value), day(ts));

const change = ({ key, old, new: latest, ts_new }) =>
  row({ ...slot(key), value: old }, key, [html("s", {}, text(old)), muted(" → "), text(latest)], day(ts_new));

const sentence = (key, value, time) => row({ key, value }, null, text(value), time);

const entity = ({ name, type, aliases = [] }) =>
  link(
    { ...NO_VIEW, view: "entities", q: name },
    { class: "chip" },
    text(name, 60),
    muted(
      type,
      aliases.map((alias) => [", also ", text(alias, 60)]),
    ),
  );

const section = (title, items) => items.length > 0 && card(title, rows(items));

export const passport = {
  title: "Passport",
  uses: ["at"],
  timed: true,
  async load({ subject, at }, signal) {
    const read = (route) => get(route, { subject, as_of: at }, signal);
    const [found, { briefing }] = await Promise.all([read("passport"), read("briefing")]);
    const { facts, prefs, open_loops, observations = [], contradictions, entities } = found;
    const sections = [
      section("Facts", facts.map(fact)),
      section("Preferences", prefs.map(fact)),
      section(
        "Open loops",
        open_loops.map(({ item, ts }) => sentence("open_loop", item, day(ts))),
      ),
      section(
        "Events",
        observations.map((event) => sentence("event", event.text, event.when ?? day(event.ts))),
      ),
      section("Changed", contradictions.map(change)),
      entities.length > 0 && card("Entities", html("div", { class: "chips" }, entities.map(entity))),
    ];
    if (!sections.some(Boolean)) {
      const advice = "Check the name and the graph. The timeline has past beliefs, and recall searches the records.";
      return empty(at ? `Nothing was believed as of ${at}` : "Nothing is believed of this subject now", advice);
    }
    const whole = link({ ...NO_VIEW, view: "timeline" }, {}, "the timeline");
    return html(
      "div",
      { class: "passport" },
      html("div", {}, sections, note("A passport keeps the most recently mentioned; ", whole, " has every belief.")),
      card(
        "Briefing",
        html("pre", { class: "briefing" }, briefing),
        folded("The passport as JSON", JSON.stringify(found, null, 2)),
      ),
    );
  },
};
