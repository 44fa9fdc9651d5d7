// @ts-check
// Makes the page equal to new markup while touching only what differs, so that an update disturbs
// no focus, scrolling, typing or open section.

// The only way from text to markup, and only the service's own views are given to it.
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("views", {
  createHTML: String,
});
const withinDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const withDate = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * @param {Element} container
 * @param {string} html
 * @returns {void}
 */
export function show(container, html) {
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  template.content.querySelectorAll("time").forEach(localise);
  patchChildren(container, template.content);
}

/**
 * @param {HTMLTimeElement} element
 * @returns {void}
 */
function localise(element) {
  const time = new Date(element.dateTime);
  if (Number.isNaN(time.valueOf())) return;
  const isToday = time.toDateString() === new Date().toDateString();
  element.title = element.textContent ?? "";
  element.textContent = (isToday ? withinDay : withDate).format(time);
}

/**
 * Nodes with the same key are the same thing.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/**
 * @param {Node} parent
 * @param {Node} model
 * @returns {void}
 */
function patchChildren(parent, model) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const pairs = [...model.childNodes].map((wanted) => ({
    wanted,
    old: spare.get(keyOf(wanted))?.pop(),
  }));
  for (const gone of spare.values()) gone.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const { wanted, old } of pairs) {
    if (old && old === next) next = old.nextSibling;
    else parent.insertBefore(old ?? wanted, next);
    if (old && !old.isEqualNode(wanted)) patch(old, wanted);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 * @returns {void}
 */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether a section is open is the reader's choice.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, model);
}
