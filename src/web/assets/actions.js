// @ts-check
// What forms and buttons do. The markup says which route to call, and with what.

import { Refusal, call } from "./api.js";
import { complain, follow, go, setBusy } from "./live.js";

/**
 * Makes an address of a form's fields.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
export function navigate(form) {
  const query = new URLSearchParams("amends" in form.dataset ? location.search : "");
  for (const [name, value] of new FormData(form)) {
    if (value) query.set(name, String(value).trim());
  }
  go(`?${query}`);
}

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<void>}
 */
export function post(form) {
  const { post: route, body: fixed = "{}", then } = form.dataset;
  const [body, query] = [JSON.parse(fixed), new URLSearchParams()];
  for (const field of form.querySelectorAll("input, select")) {
    const input = /** @type {HTMLInputElement} */ (field);
    if (input.value === "") continue;
    if (input.name === "why") query.set("why", input.value);
    else put(body, input.name.split("."), valueOf(input));
  }
  return act(then ? "Planning…" : "Working…", async () => {
    const headers = { "content-type": "application/json" };
    const response = await call(`${route}?${query}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    if (then) go(`${then}&id=${(await response.json()).id}`);
    else follow();
  });
}

/**
 * A link could not carry the token.
 * @param {string} route
 * @param {string} name
 * @returns {Promise<void>}
 */
export function download(route, name) {
  return act("Working…", async () => {
    const href = URL.createObjectURL(await (await call(route)).blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

/**
 * One at a time, so a double click acts once.
 * @param {string} doing
 * @param {() => Promise<void>} work
 * @returns {Promise<void>}
 */
async function act(doing, work) {
  if ("busy" in document.body.dataset) return;
  complain("");
  setBusy(doing);
  try {
    await work();
  } catch (error) {
    const refusal = error instanceof Refusal ? error : undefined;
    const why = refusal?.message ?? "the service did not answer";
    const unsure = `This may or may not have been done, so see Events: ${why}`;
    complain(refusal?.isCertain ? `Refused: ${why}` : unsure);
  } finally {
    setBusy("");
  }
}

/**
 * @param {HTMLInputElement} input
 * @returns {number | string | string[]}
 */
function valueOf(input) {
  if (input.type === "number") return input.valueAsNumber;
  return "list" in input.dataset ? input.value.split(",").filter((it) => it.trim()) : input.value;
}

/**
 * @param {Record<string, any>} object
 * @param {string[]} path
 * @param {unknown} value
 * @returns {void}
 */
function put(object, [key, ...rest], value) {
  if (rest.length > 0) put((object[key] ??= {}), rest, value);
  else object[key] = value;
}
