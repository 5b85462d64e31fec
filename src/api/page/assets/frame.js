// The controls around every view: the graph, the title, the as-of time, the tabs and the search box.

import { hasToken } from "./api.js";
import { byId, fill, html, submitted } from "./dom.js";
import { parseTime, spaceName } from "./format.js";
import { link, muted } from "./parts.js";
import { NO_PANEL, NO_SPACE, NO_VIEW, current, go, leading } from "./state.js";

const TYPING_PAUSE_MS = 200;

const [at, query, graphs, tabs] = ["at", "query", "graph", "tabs"].map(byId);
let typing;
/** A search whose result must not overwrite what has been typed since. */
let sent = null;

export function hideFrame() {
  byId("head").hidden = byId("place").hidden = byId("panel").hidden = true;
  document.title = "beliefd";
}

export function showFrame(state, home, views, view) {
  const [graph, inSpace] = [state.graph ?? home.graph, state.subject || state.shared];
  byId("head").hidden = byId("place").hidden = false;
  byId("workspace").textContent = home.workspace;
  byId("sign-out").hidden = !hasToken();
  const names = [...new Set([graph, home.graph, ...home.graphs])].sort();
  fill(
    graphs,
    names.map((name) => html("option", { value: name, selected: name === graph }, name)),
  );

  const title = inSpace ? spaceName(state.subject) : graph;
  document.title = `${view.title} · ${title} · beliefd`;
  byId("title").textContent = title;
  fill(byId("parent"), inSpace ? link(NO_SPACE, {}, "Subjects") : muted("Graph"));

  byId("as-of").hidden = !view.timed;
  byId("now").disabled = !state.at;
  at.value = state.at ?? "";
  at.classList.toggle("set", Boolean(state.at));
  at.setCustomValidity("");

  showTabs(views, view);
  byId("search").hidden = !view.search;
  query.placeholder = query.ariaLabel = view.search?.label ?? "";
  query.oninput = view.search?.live ? searchSoon : null;
  if (sent !== (state.q ?? "")) {
    clearTimeout(typing);
    query.value = state.q ?? "";
  }
  sent = null;
}

/** They are kept while the set is the same, so that the keyboard's focus stays on them. */
function showTabs(views, chosen) {
  const names = Object.keys(views);
  if (tabs.dataset.names !== names.join()) {
    tabs.dataset.names = names.join();
    fill(
      tabs,
      names.map((view) => link({ ...NO_VIEW, view }, {}, views[view].title)),
    );
  }
  names.forEach((name, place) => (tabs.children[place].ariaCurrent = views[name] === chosen ? "page" : null));
}

function search(options) {
  clearTimeout(typing);
  const q = query.value.trim();
  if (q === (current().q ?? "")) return;
  sent = q;
  go({ ...NO_PANEL, q, type: null, skip: null }, options);
}

/** A search as one types leaves one step in the history. */
function searchSoon() {
  clearTimeout(typing);
  typing = setTimeout(() => search({ replace: Boolean(current().q) }), TYPING_PAUSE_MS);
}

function setTime() {
  const typed = at.value.trim();
  const readable = !typed || !Number.isNaN(parseTime(typed));
  at.setCustomValidity(readable ? "" : "Write it like 2024, 2024-06-01 or 2024-06-01 14:30.");
  if (at.reportValidity()) go({ at: typed });
}

leading(byId("home"), NO_SPACE);
graphs.onchange = () => go({ ...NO_SPACE, graph: graphs.value });
byId("search").onsubmit = submitted(search);
byId("as-of").onsubmit = submitted(setTime);
at.oninput = () => at.setCustomValidity("");
byId("now").onclick = () => {
  go({ at: null });
  at.focus();
};
byId("close").onclick = () => go(NO_PANEL);

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape" && !byId("panel").hidden) go(NO_PANEL);
  if (event.key === "/" && query.checkVisibility()) {
    event.preventDefault();
    query.select();
  }
});
