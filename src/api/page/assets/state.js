// What is shown is all in the URL's fragment, so a view can be shared and Back works.

/** `of` names the panel's space when that is not the view's: `shared`, or `subject:NAME`. */
const FIELDS = {
  place: ["workspace", "graph"],
  space: ["subject", "shared", "at"],
  view: ["view", "q", "type", "skip"],
  panel: ["why", "about", "about_type", "value", "record", "of"],
};

const blank = (...groups) => Object.fromEntries(groups.flat().map((name) => [name, null]));

/** Patches that clear a level and those under it. */
export const NO_PANEL = blank(FIELDS.panel);
export const NO_VIEW = blank(FIELDS.view, FIELDS.panel);
export const NO_SPACE = blank(FIELDS.space, FIELDS.view, FIELDS.panel);

export function current() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(
    Object.values(FIELDS)
      .flat()
      .map((name) => [name, fragment.get(name) || null]),
  );
}

/** The subject whose evidence the panel shows, or null for the shared space. */
export const panelSubject = ({ subject, of }) => (of ? (/^subject:(.+)/s.exec(of)?.[1] ?? null) : subject);

export const panelOf = (subject) => (subject ? `subject:${subject}` : "shared");

function address(patch) {
  const fields = Object.entries({ ...current(), ...patch }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

export function go(patch, { replace = false } = {}) {
  if (replace) location.replace(address(patch));
  else location.assign(address(patch));
}

export const onChange = (listener, signal) => addEventListener("hashchange", () => listener(current()), { signal });

const patches = new WeakMap();

function point(anchor) {
  const href = address(patches.get(anchor));
  anchor.setAttribute("href", href);
  anchor.classList.toggle("here", href === address({}));
  return anchor;
}

/** Makes an anchor lead to the present state with a patch, however that state changes later. */
export function leading(anchor, patch) {
  patches.set(anchor, patch);
  return point(anchor);
}

onChange(() => [...document.querySelectorAll("a")].filter((anchor) => patches.has(anchor)).forEach(point));
