// A part of the page that is loaded: it shows only the latest request's result, or why there is none.

import { fill, html } from "./dom.js";

export class Region {
  #element;
  #onUnauthorized;
  #key = null;
  #request = new AbortController();

  constructor(element, onUnauthorized) {
    this.#element = element;
    this.#onUnauthorized = onUnauthorized;
  }

  /** Drops what is shown and what is on its way. */
  set(...children) {
    this.#request.abort();
    this.#key = null;
    fill(this.#element, children).ariaBusy = "false";
  }

  /** Does nothing if `key` is already shown. The signal that `load` gets lasts as long as its result is shown. */
  async show(key, load) {
    if (JSON.stringify(key) === this.#key) return;
    this.#key = JSON.stringify(key);
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    this.#element.ariaBusy = "true";
    try {
      const children = await load(signal);
      if (!signal.aborted) fill(this.#element, children).ariaBusy = "false";
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 401) this.#onUnauthorized();
      else this.set(failure(error, () => this.show(key, load)));
    }
  }
}

export function failure(error, retry) {
  return html(
    "div",
    { class: "notice failure", role: "alert" },
    html("h2", {}, "This could not be loaded"),
    html("p", {}, error.message),
    html("button", { type: "button", onclick: retry }, "Try again"),
  );
}
