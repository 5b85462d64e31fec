// Calls the native routes.

import { current } from "./state.js";

/** Kept only here, so it ends with the page. */
let token = null;

export const hasToken = () => token !== null;

export function useToken(secret) {
  token = secret;
}

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Reads in the chosen graph. A parameter that is null is left out. */
export async function get(route, parameters, signal) {
  const { workspace, graph } = current();
  const given = Object.entries({ workspace, graph, ...parameters }).filter(([, value]) => value != null);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`v1/${route}?${new URLSearchParams(given)}`, { headers, signal }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response.json();
  // A proxy's refusal is not JSON.
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.detail ?? `The server answered with status ${response.status}.`);
}
