// Values, times and counts as words. Every time is in UTC.

export const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** The server writes every time in UTC, except a record's own. */
const utc = (time) => new Date(time).toISOString();

export const day = (time) => utc(time).slice(0, 10);

export const minute = (time) => `${day(time)} ${utc(time).slice(11, 16)}`;

export const second = (time) => `${utc(time).slice(0, 19)}Z`;

/** Milliseconds for `2024`, `2024-06`, `2024-06-01` or a date with a time; otherwise NaN. */
export function parseTime(text) {
  const parts = /^(\d{4}(?:-\d\d){0,2})(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text);
  return parts ? Date.parse(parts[2] ? `${parts[1]}T${parts[2]}${parts[3] ?? "Z"}` : parts[1]) : NaN;
}

export const span = (from, until) => (until ? `${day(from)} to ${day(until)}` : `since ${day(from)}`);

export const number = (count) => count.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function shorten(text, limit) {
  const start = [...text.slice(0, 2 * limit + 2)];
  return start.length > limit ? `${start.slice(0, limit - 1).join("")}…` : text;
}

export const qualified = (about, key) => (about ? `${about}.${key}` : key);

export const spaceName = (subject) => subject ?? "Shared space";
