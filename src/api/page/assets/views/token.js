// Asks for a token.

import { html, submitted } from "../dom.js";

export function tokenForm(refused, use) {
  // A header can carry nothing else, and the server takes nothing else.
  const printable = { pattern: String.raw`\s*[!-~]+\s*`, title: "A token has only ASCII characters, and no space." };
  const input = html("input", { id: "token", type: "password", required: true, autocomplete: "off", ...printable });
  return html(
    "form",
    { class: "card token", onsubmit: submitted(() => use(input.value.trim())) },
    html("h1", {}, "This server needs a token"),
    html("p", { class: "muted" }, "Any of serve.tokens will do. It is forgotten when you close or reload this page."),
    refused && html("p", { class: "reason", role: "alert" }, "The server refused that token."),
    html("label", { for: "token" }, "Token"),
    input,
    html("button", { class: "primary" }, "Open"),
  );
}
