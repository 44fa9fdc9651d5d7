// @ts-check
// Calls to the service, with this tab's token.

const TOKEN = "rackwise-token";

/** The service answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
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
  throw new Refusal(response.status, body?.error?.message ?? `HTTP status ${response.status}`);
}
