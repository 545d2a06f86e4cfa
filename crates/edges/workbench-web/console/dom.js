// Builds elements, and patches a page in place. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | boolean | null | undefined} Leaf */
/** @typedef {{length: number, [place: number]: Content}} List An array, spelt so that it may hold arrays. */
/** @typedef {Leaf | List} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

const SHAPES = new Set(["svg", "g", "rect", "line", "circle", "path", "text", "title"]);
const HANDLERS = /** @type {const} */ ([
  "onclick",
  "oninput",
  "onchange",
  "onsubmit",
  "ondragstart",
  "ondragover",
  "ondrop",
]);

/** Spells out the characters that could make code read in another order than it runs. @param {string} text */
const inOrder = (text) =>
  text.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase()}>`,
  );

/** @param {Node} parent @param {Content} content */
function append(parent, content) {
  if (Array.isArray(content)) for (const one of content) append(parent, one);
  else if (content instanceof Node) parent.appendChild(content);
  else if (typeof content === "number" || (content && content !== true))
    parent.appendChild(new Text(inOrder(String(content))));
}

/** @param {string} selector A tag and its classes, as `p.soft`. @param {Attributes} attributes @param {Content[]} content */
export function make(selector, attributes, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" ").trim());
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value !== null && value !== undefined)
      element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, content);
  return element;
}

/** An element with no attributes. @param {string} selector @param {Content[]} content */
export const h = (selector, ...content) => make(selector, {}, content);

/** @type {WeakMap<Node, () => Content>} */
const unbuilt = new WeakMap();

/** Long content, which is built only if the page does not hold it yet. @param {string} key Changes when it does. @param {() => Content} build */
export function lasting(key, build) {
  const holder = make("div.lasting", { "data-key": key });
  unbuilt.set(holder, build);
  return holder;
}

/** @param {Node} node */
const identity = (node) =>
  `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : null}`;

/** @param {Node} old @param {Node} next */
function update(old, next) {
  if (unbuilt.has(next)) return;
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    // What is unfolded is the reader's choice.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(next, name));
  const isIdleControl = old.matches("input, select") && old !== document.activeElement;
  const value = Reflect.get(next, "value");
  adopt(old, next);
  if (isIdleControl) Object.assign(old, { value });
}

/** @param {Element} parent @param {Element} wanted */
function adopt(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!spare.get(identity(node))?.push(node)) spare.set(identity(node), [node]);
  }
  const nodes = [...wanted.childNodes].map((next) => {
    const old = spare.get(identity(next))?.pop();
    if (old) update(old, next);
    return old ?? next;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/**
 * Gives `parent` this content, and keeps the focus, selection and scrolling of whatever stays.
 * An element with a `data-key` only ever stands for the same thing.
 * @param {Element} parent @param {Content} content
 */
export function show(parent, content) {
  adopt(parent, h("div", content));
  for (const holder of parent.querySelectorAll(".lasting:empty"))
    append(holder, unbuilt.get(holder)?.());
}
