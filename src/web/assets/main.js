// @ts-check
// Connects the page's events to what they do.

import { download, navigate, post } from "./actions.js";
import { setToken } from "./api.js";
import { onKey } from "./keys.js";
import { complain, element, follow, go, retrace, signOut } from "./live.js";

const THEME = "rackwise-theme";

/**
 * Going back to the system's theme forgets the choice.
 * @returns {void}
 */
function switchTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(THEME) === opposite) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, opposite);
  applyTheme();
}

/** @returns {void} */
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

/**
 * @param {MouseEvent} event
 * @returns {void}
 */
function onClick(event) {
  const target = /** @type {Element} */ (event.target).closest("a, button, #problem");
  if (!(target instanceof HTMLElement)) return;
  const [href, data] = [target.getAttribute("href"), target.dataset];
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (href?.startsWith("?") && isPlain) {
    event.preventDefault();
    go(href);
  } else if (data.download) download(data.download, data.file ?? "");
  else if (data.command === "theme") switchTheme();
  else if (data.command === "sign-out") signOut();
  else if (target.id === "problem") complain("");
}

/**
 * @param {SubmitEvent} event
 * @returns {void}
 */
function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  if (element("sign-in").contains(form)) {
    setToken(/** @type {HTMLInputElement} */ (element("token")).value);
    form.reset();
    follow();
  } else if (form.dataset.post) post(form);
  else navigate(form);
}

/**
 * @param {Event} event
 * @returns {void}
 */
function onChange(event) {
  const { form } = /** @type {HTMLInputElement} */ (event.target);
  if (form && "amends" in form.dataset) navigate(form);
}

/**
 * A `title` alone would show late, and never to the keyboard.
 * @param {Event} event
 * @returns {void}
 */
function readOut(event) {
  element("readout").textContent =
    /** @type {Element} */ (event.target).closest(".node")?.getAttribute("title") ?? "";
}

document.addEventListener("click", onClick);
document.addEventListener("submit", onSubmit);
document.addEventListener("change", onChange);
document.addEventListener("keydown", onKey);
document.addEventListener("focusin", readOut);
document.addEventListener("pointerover", readOut);
addEventListener("popstate", retrace);
element("unstarted").remove();
applyTheme();
follow();
