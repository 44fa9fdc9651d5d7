// @ts-check
// Calls to the service, with this tab's token.

const TOKEN = "rackwise-token";

/** After these, a change may have been made all the same. A proxy's answer has no code. */
const UNSURE_CODES = [undefined, "timeout", "unavailable", "internal"];

/** The service, or a proxy before it, answered with an error. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ code?: string, message?: string }} [error]
   */
  constructor(status, error) {
    super(error?.message ?? `HTTP status ${status}`);
    this.status = status;
    this.isCertain = !UNSURE_CODES.includes(error?.code);
  }
}

/** @returns {boolean} */
export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/**
 * @param {string | null} token
 * @returns {void}
 */
export function setToken(token) {
  // Encoding changes no real token, and lets a mistyped one into a header to be refused.
  if (token) sessionStorage.setItem(TOKEN, encodeURIComponent(token.trim().toWellFormed()));
  else sessionStorage.removeItem(TOKEN);
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function call(url, options = {}) {
  const headers = new Headers(options.headers);
  if (hasToken()) headers.set("authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const response = await fetch(url, { ...options, headers });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.error);
}
