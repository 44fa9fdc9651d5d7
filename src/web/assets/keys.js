// @ts-check
// The keyboard: `/` for the search, Escape for a complaint, and the arrows on the rack map.

import { complain } from "./live.js";

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
export function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") complain("");
  const isTyping = target.matches("select, input:not([type=radio])");
  const next =
    event.key === "/" && !isTyping ? document.getElementById("search") : step(target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (next instanceof HTMLInputElement) next.select();
}

/**
 * @param {HTMLElement} cell
 * @param {string} key
 * @returns {HTMLElement | undefined}
 */
function step(cell, key) {
  if (!cell.matches(".node")) return undefined;
  const [all, inRack] = [cellsOf(cell.closest(".racks")), cellsOf(cell.parentElement)];
  const [first, last] = [inRack[0], inRack[inRack.length - 1]];
  switch (key) {
    case "ArrowLeft":
      return all[all.indexOf(cell) - 1];
    case "ArrowRight":
      return all[all.indexOf(cell) + 1];
    case "ArrowUp":
      return nearest(cell, inRack, -1) ?? all[all.indexOf(first) - 1];
    case "ArrowDown":
      return nearest(cell, inRack, 1) ?? all[all.indexOf(last) + 1];
    case "Home":
      return first;
    case "End":
      return last;
    default:
      return undefined;
  }
}

/**
 * @param {Element | null} container
 * @returns {HTMLElement[]}
 */
function cellsOf(container) {
  return /** @type {HTMLElement[]} */ ([...(container?.querySelectorAll(".node") ?? [])]);
}

/**
 * Of those above (-1) or below (1).
 * @param {HTMLElement} cell
 * @param {HTMLElement[]} others
 * @param {number} direction
 * @returns {HTMLElement | undefined}
 */
function nearest(cell, others, direction) {
  /** @type {(other: HTMLElement) => number} */
  const distance = (other) =>
    Math.hypot(other.offsetLeft - cell.offsetLeft, other.offsetTop - cell.offsetTop);
  const onThatSide = others.filter(
    (other) => Math.sign(other.offsetTop - cell.offsetTop) === direction,
  );
  return onThatSide.sort((a, b) => distance(a) - distance(b))[0];
}
