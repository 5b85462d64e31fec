// Shows what the URL's fragment names.
//
// A view has a `title`, the fields of the state that it `uses`, and `load(state, signal)`, which gives its elements.
// It may ask for the `search` box, and if it is `timed` for the as-of control.

import { get, hasToken, useToken } from "./api.js";
import { byId } from "./dom.js";
import { hideFrame, showFrame } from "./frame.js";
import { Region } from "./region.js";
import { NO_PANEL, current, onChange } from "./state.js";
import { ask } from "./views/ask.js";
import { entities } from "./views/entities.js";
import { failed } from "./views/failed.js";
import { passport } from "./views/passport.js";
import { recall } from "./views/recall.js";
import { record } from "./views/record.js";
import { subjects } from "./views/subjects.js";
import { timeline } from "./views/timeline.js";
import { tokenForm } from "./views/token.js";
import { why } from "./views/why.js";

const [content, evidence] = ["content", "evidence"].map((id) => new Region(byId(id), askForToken));

/** The workspace and its graphs, and what the fragment said when they were read. */
let home = null;
/** Which view of which space is shown. */
let screen = null;
/** Gets the focus back when the panel closes. */
let opener = null;

function viewsOf({ subject, shared }) {
  if (subject) return { passport, timeline, entities, recall, ask, failed };
  return shared ? { timeline, entities, recall, ask } : { subjects, failed };
}

function askForToken() {
  const refused = hasToken();
  const form = tokenForm(refused, (token) => {
    useToken(token);
    show(current());
  });
  useToken(null);
  leave();
  content.set(form);
  form.elements.token.focus();
}

function leave() {
  home = screen = null;
  hideFrame();
  content.set();
  evidence.set();
}

function show(state) {
  if (home?.asked !== state.workspace) {
    leave();
    content.show("home", async (signal) => {
      home = { ...(await get("workspace", { graph: null }, signal)), asked: state.workspace };
      show(current());
    });
    return;
  }
  const views = viewsOf(state);
  const view = Object.hasOwn(views, state.view) ? views[state.view] : Object.values(views)[0];
  const place = [state.graph, state.subject, state.shared];
  showFrame(state, home, views, view);
  if (screen !== (screen = JSON.stringify([place, view.title]))) {
    content.set();
    scrollTo(0, 0);
  }
  content.show([screen, view.uses.map((name) => state[name])], (signal) => view.load(state, signal));
  showPanel(state, place);
  if (document.activeElement === document.body) byId(view.search?.focus ? "query" : "title").focus();
}

function showPanel(state, place) {
  const [panel, load] = [byId("panel"), state.record ? record : state.why ? why : null];
  const [wasOpen, key] = [!panel.hidden, JSON.stringify([place, Object.keys(NO_PANEL).map((name) => state[name])])];
  if (byId("content").contains(document.activeElement)) opener = document.activeElement;
  panel.hidden = !load;
  if (!load) {
    evidence.set();
    if (wasOpen) opener?.focus();
  } else if (!wasOpen || panel.dataset.key !== key) {
    evidence.set();
    evidence.show(key, (signal) => load(state, signal));
    panel.focus({ preventScroll: true });
  }
  panel.dataset.key = key;
}

byId("sign-out").onclick = () => {
  useToken(null);
  askForToken();
};
onChange(show);
show(current());
