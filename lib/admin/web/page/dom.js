// Builds elements, and brings those on the page in line with them. Strings only ever become text nodes and
// attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Item */
/** @typedef {Item | (Item | Item[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Nodes with equal keys stand for the same thing.
 * @param {Node} node
 */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? ""}` : node.nodeName;
}

/** @param {Element} shown @param {Element} wanted */
function updateElement(shown, wanted) {
  if (shown instanceof HTMLInputElement && wanted instanceof HTMLInputElement) {
    shown.checked = wanted.checked;
    shown.indeterminate = wanted.indeterminate;
    // A space just typed is not yet part of the setting, and must stay.
    if (shown.value.trim() !== wanted.value.trim()) shown.value = wanted.value;
  }
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  for (const name of HANDLERS) Reflect.set(shown, name, Reflect.get(wanted, name));
  updateChildren(shown, [...wanted.childNodes]);
}

/** @param {Element} parent @param {Node[]} wanted */
function updateChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const alike = spare.get(keyOf(node)) ?? [];
    alike.push(node);
    spare.set(keyOf(node), alike);
  }
  const nodes = wanted.map((node) => {
    const shown = spare.get(keyOf(node))?.shift();
    if (shown instanceof Element && node instanceof Element) updateElement(shown, node);
    else if (shown && shown.nodeValue !== node.nodeValue) shown.nodeValue = node.nodeValue;
    return shown ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * Gives `parent` these children by changing only what differs, so that focus, scrolling and selected text survive.
 * @param {Element} parent
 * @param {...Child} children
 */
export function update(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, [...html("div", {}, ...children).childNodes]);
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  // Moving an element takes its focus away; if it is gone, the keyboard goes on from its container.
  const heir = focused.isConnected ? focused : parent;
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * The value of the field on which an event occurred.
 * @param {Event} event
 */
export function valueOf(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}
