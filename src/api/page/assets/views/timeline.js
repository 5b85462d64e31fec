// Every belief of a space as a bar in time, with a marker for the as-of time.

import { get } from "../api.js";
import { html, styled } from "../dom.js";
import { day, minute, number, parseTime, qualified, second, span } from "../format.js";
import { empty, link, muted, note, text, why } from "../parts.js";
import { NO_PANEL, current, go, onChange } from "../state.js";

const PAGE = 200;
const SLIDER_STEPS = 200;
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

/** From just before the first start to just after now, or after the last date if that is later. */
class Axis {
  constructor(beliefs) {
    const times = [Date.now(), ...beliefs.flatMap(({ from, until }) => [from, until ?? from]).map(Date.parse)];
    const [first, last] = [Math.min(...times), Math.max(...times)];
    const margin = Math.max((last - first) / 30, 5 * MINUTE);
    [this.start, this.length] = [first - margin, last - first + 2 * margin];
  }

  share = (time) => Math.min(1, Math.max(0, (time - this.start) / this.length));

  /** The time at a share of the axis, as a day if a step of the slider is well over that. */
  spelled = (share) => (this.length > 2 * SLIDER_STEPS * DAY ? day : second)(this.start + share * this.length);

  /** Up to five round times, each with its label. */
  ticks() {
    const end = this.start + this.length;
    if (this.length < 90 * DAY) {
      const unit = this.length > 5 * DAY ? DAY : this.length > DAY / 4 ? 60 * MINUTE : MINUTE;
      const label = (time) => (unit === DAY ? day(time) : minute(time).slice(5));
      return multiples(this.start / unit, end / unit, 3).map((count) => [count * unit, label(count * unit)]);
    }
    const [months, letters] = this.length > 1000 * DAY ? [12, 4] : [1, 7];
    const count = (time) => ((new Date(time).getUTCFullYear() - 1970) * 12 + new Date(time).getUTCMonth()) / months;
    const times = multiples(count(this.start) + 0.01, count(end), 5).map((step) => Date.UTC(1970, step * months));
    return times.map((time) => [time, day(time).slice(0, letters)]);
  }
}

function multiples(from, to, most) {
  const step = Math.ceil((to - from) / most);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, place) => (first + place) * step);
}

function row(belief, previous, axis) {
  const name = qualified(belief.about, belief.key);
  const first = !previous || qualified(previous.about, previous.key) !== name;
  const [from, until] = [Date.parse(belief.from), belief.until ? Date.parse(belief.until) : Infinity];
  const bar = styled(html("span", { class: belief.until ? "span" : "span open" }), {
    from: axis.share(from),
    until: axis.share(until),
  });
  const held = span(belief.from, belief.until);
  const element = link(
    why(belief),
    { class: first ? "lane first" : "lane", title: belief.replaced ? `${held}, then replaced` : held },
    html("code", { title: name }, text(name)),
    html("span", { class: "value" }, text(belief.value)),
    html("span", { class: "track" }, bar),
    muted(held),
  );
  return { element, from, until };
}

function chart(beliefs, signal) {
  const axis = new Axis(beliefs);
  const lanes = beliefs.map((belief, place) => row(belief, beliefs[place - 1], axis));
  const slider = html("input", { type: "range", max: SLIDER_STEPS, "aria-label": "Move the as-of time" });
  const ticks = axis.ticks().map(([time, label]) => styled(html("span", {}, label), { from: axis.share(time) }));
  const caption = html("output");
  const scale = html("div", { class: "scale" }, caption, html("div", { class: "ticks" }, ticks, slider));
  const element = html(
    "div",
    { class: "card timeline" },
    scale,
    lanes.map((lane) => lane.element),
  );

  function mark(asked) {
    const at = Number.isNaN(parseTime(asked)) ? null : asked;
    const time = at ? parseTime(at) : Date.now();
    const held = lanes.filter(({ element, from, until }) =>
      element.classList.toggle("held", from <= time && time < until),
    );
    styled(element, { at: axis.share(time) });
    slider.value = Math.round(axis.share(time) * SLIDER_STEPS);
    slider.ariaValueText = at ?? "now";
    caption.textContent = `${number(held.length)} of ${number(lanes.length)} ${at ? `held as of ${at}` : "hold now"}`;
  }

  const chosen = () => axis.spelled(slider.value / SLIDER_STEPS);
  slider.oninput = () => {
    const step = slider.value;
    mark(chosen());
    slider.value = step;
  };
  slider.onchange = () => go({ at: chosen() }, { replace: Boolean(current().at) });
  onChange(({ at }) => mark(at), signal);
  mark(current().at);
  return element;
}

function pager(skip, count, total) {
  const to = (place, words) => link({ ...NO_PANEL, skip: place }, { class: "button" }, words);
  return html(
    "div",
    { class: "foot" },
    note(`Beliefs ${number(skip + 1)} to ${number(skip + count)} of ${number(total)}. Filter to find others.`),
    skip > 0 && to(Math.max(0, skip - PAGE), "Previous"),
    skip + count < total && to(skip + PAGE, "Next"),
  );
}

export const timeline = {
  title: "Timeline",
  uses: ["q", "skip"],
  timed: true,
  search: { label: "Filter by entity, key or value", live: true },
  async load({ subject, q, skip }, signal) {
    const wanted = { subject, history: true, containing: q, offset: skip, limit: PAGE };
    const { beliefs, total } = await get("beliefs", wanted, signal);
    if (!beliefs.length) return empty(q || skip ? "No belief matches" : "Nothing has ever been believed here");
    return [total > beliefs.length && pager(Number(skip), beliefs.length, total), chart(beliefs, signal)];
  },
};
