// @ts-check
// Shows the view that the URL names, and keeps it up to date.

import { Refusal, call, hasToken, setToken } from "./api.js";
import { show } from "./patch.js";

const LEAST_PAUSE_MS = 400;
const RETRY_MS = 2000;
/** A held request that takes longer than this has been lost on the way. */
const PATIENCE_MS = 30_000;

let following = new AbortController();
let followed = location.search;

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Says what went wrong, until the next step.
 * @param {string} text
 * @returns {void}
 */
export function complain(text) {
  element("problem").textContent = text;
}

/**
 * @param {string} text what is being waited for, or nothing
 * @returns {void}
 */
export function setBusy(text) {
  document.body.toggleAttribute("data-busy", text !== "");
  element("connection").textContent = text;
}

/**
 * @param {string} query an address
 * @returns {void}
 */
export function go(query) {
  if (query !== location.search) {
    history.replaceState({ scrollY, link: query }, "");
    history.pushState(null, "", query);
  }
  follow();
}

/**
 * After Back or Forward. A jump within the page changes no view.
 * @returns {void}
 */
export function retrace() {
  if (location.search !== followed) follow();
}

/**
 * Starts afresh on the view that the URL names.
 * @returns {Promise<void>}
 */
export async function follow() {
  following.abort();
  const { signal } = (following = new AbortController());
  const query = new URLSearchParams((followed = location.search));
  complain("");
  const slow = setTimeout(() => signal.aborted || setBusy("Working…"), 400);
  /** @type {string | undefined} */
  let shown;
  while (!signal.aborted) {
    let pause = RETRY_MS;
    try {
      const limit = query.has("after") ? [AbortSignal.timeout(PATIENCE_MS)] : [];
      const response = await call(`dashboard?${query}`, {
        signal: AbortSignal.any([signal, ...limit]),
      });
      const [html, started] = [await response.text(), performance.now()];
      signal.throwIfAborted();
      const focused = document.activeElement;
      if (shown === undefined) arrive(html);
      else if (html !== shown) show(element("view"), html);
      // As when a button has done its job and is gone.
      if (!focused?.isConnected && document.activeElement === document.body) {
        element("main").focus({ preventScroll: true });
      }
      shown = html;
      query.set("after", response.headers.get("rackwise-revision") ?? "");
      setCutOff(false);
      // The larger the view, the less often it is drawn.
      pause = Math.max(LEAST_PAUSE_MS, 10 * (performance.now() - started));
      if ("still" in element("main").dataset) return;
    } catch (error) {
      if (signal.aborted || !mayRetry(error)) return;
      query.delete("after");
    } finally {
      clearTimeout(slow);
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
    await visible();
  }
}

/**
 * Shows a view for the first time.
 * @param {string} html
 * @returns {void}
 */
function arrive(html) {
  const before = document.getElementById("main");
  show(element("view"), html);
  element("sign-in").hidden = true;
  setBusy("");
  // Fields go back to what the address says.
  element("view")
    .querySelectorAll("form")
    .forEach((form) => form.reset());
  const main = element("main");
  document.title = main.dataset.title ?? "rackwise";
  if (before && before !== main) {
    // Coming back, the reader is where they left.
    const { scrollY = 0, link } = history.state ?? {};
    const left = [...main.querySelectorAll("a")].find((it) => it.getAttribute("href") === link);
    element("readout").textContent = "";
    scrollTo(0, scrollY);
    (left ?? main).focus({ preventScroll: true });
  }
}

/**
 * Tells the reader of a failure.
 * @param {unknown} error
 * @returns {boolean}
 */
function mayRetry(error) {
  setBusy("");
  if (!(error instanceof Refusal) || error.status === 429 || error.status >= 500) {
    setCutOff(true, error instanceof Refusal ? error.message : "the service does not answer");
    return true;
  }
  setCutOff(false);
  const isShutOut = error.status === 401 || (error.status === 403 && hasToken());
  if (hasToken() || !isShutOut) complain(error.message);
  if (isShutOut) signOut();
  return false;
}

/** @returns {void} */
export function signOut() {
  following.abort();
  setToken(null);
  element("view").replaceChildren();
  element("sign-in").hidden = false;
  element("token").focus();
  document.title = "rackwise";
}

/**
 * @param {boolean} isCutOff
 * @param {string} [why]
 * @returns {void}
 */
function setCutOff(isCutOff, why = "") {
  if (!isCutOff && !("cutOff" in document.body.dataset)) return;
  document.body.toggleAttribute("data-cut-off", isCutOff);
  element("connection").textContent = isCutOff ? `Not up to date: ${why}. Trying again…` : "";
}

/**
 * A tab that nobody sees asks for nothing.
 * @returns {Promise<void>}
 */
async function visible() {
  while (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}
