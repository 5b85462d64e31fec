// Failed records with their reasons: a subject's, or the whole graph's.

import { html } from "../dom.js";
import { counted, minute, spaceName } from "../format.js";
import { command, empty, inSpace, link, muted, note, recordLink, scanned, text } from "../parts.js";
import { NO_SPACE, panelOf } from "../state.js";
import { words } from "./record.js";

function row(record, namesSpace) {
  return html(
    "div",
    { class: "entry" },
    html(
      "div",
      { class: "facts" },
      namesSpace && link({ ...NO_SPACE, ...inSpace(record.subject) }, {}, text(spaceName(record.subject), 60)),
      recordLink(record.id, namesSpace ? panelOf(record.subject) : null),
      muted(minute(record.time)),
    ),
    html("p", { class: "reason" }, text(record.reason, 1000)),
    words(record, 300),
  );
}

export const failed = {
  title: "Failed records",
  uses: [],
  async load({ subject }, signal) {
    const found = await scanned("failed", { subject }, signal, {
      row: (record) => row(record, !subject),
      nothing: empty(
        "No record has failed",
        "Unreadable input is not stored: see the dead letters or the rejects file.",
      ),
      noun: (count) => counted(count, "failed record"),
    });
    return [found, note("Each space shows its latest 50 at most. ", command("reextract"), " reads them again.")];
  },
};
