// Builds and updates elements. A string is always text: nothing here parses HTML.

const SVG_TAGS = new Set(["svg", "path", "circle", "rect", "title"]);
const HANDLERS = ["onclick", "oninput"];

/** h("a.button", {href}, "text", ...). The attributes are optional; false and null are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

const isShown = (value) => value !== false && value !== null && value !== undefined;

/** Changes only what differs, so that focus, selection and scrolling outlast a live update. */
export function fill(parent, ...children) {
  patchChildren(parent, h("div", ...children));
}

function patchChildren(parent, model) {
  // A keyed element is never reused for another key: its button would change meaning under
  // the user's finger.
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const unused = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const wanted = [...model.childNodes].map((node) => {
    const old = unused.get(keyOf(node))?.pop();
    return old ? patch(old, node) : node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(old, model) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== model.data) old.data = model.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!model.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = model[name];
  patchChildren(old, model);
  return old;
}
