// Finds a subject.

import { html } from "../dom.js";
import { counted, minute, number } from "../format.js";
import { badge, empty, inSpace, link, muted, rows, scanned, text } from "../parts.js";
import { NO_SPACE } from "../state.js";

const entry = (subject, ...children) => link({ ...NO_SPACE, ...inSpace(subject) }, { class: "row subject" }, children);

const row = ({ subject, records, failed, pending, latest_record }) =>
  entry(
    subject,
    html("b", {}, text(subject)),
    html(
      "span",
      { class: "facts" },
      failed > 0 && badge(`${number(failed)} failed`, "bad"),
      pending > 0 && badge(`${number(pending)} pending`),
      muted(counted(records, "record")),
      latest_record && muted(`latest ${minute(latest_record)}`),
    ),
  );

export const subjects = {
  title: "Subjects",
  uses: ["q"],
  search: { label: "Find a subject by the start of its name", live: true, focus: true },
  async load({ q }, signal) {
    const nothing = q
      ? empty("No subject starts like that", "It may be in another graph.")
      : empty("This graph has no subjects yet", "Store records with beliefd ingest, a worker or POST /v1/records.");
    const found = await scanned("subjects", { prefix: q }, signal, {
      row,
      nothing,
      noun: (n) => counted(n, "subject"),
    });
    const shared = entry(null, html("b", {}, "Shared space"), muted("documents and knowledge with no subject"));
    return [!q && html("div", { class: "card" }, rows([shared])), found];
  },
};
