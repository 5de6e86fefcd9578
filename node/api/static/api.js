// The node's local API, as the page calls it.

export class SignedOut extends Error {}
export class Unreachable extends Error {}

const PATIENCE_MS = 4000;
const SILENT = "The node is not answering.";
const remembered = new Map();
let contact = new AbortController();

async function request(operation, body = {}, token = localStorage.getItem("token")) {
  if (!/^[\w-]+$/.test(token ?? "")) throw new SignedOut("This browser is not signed in.");
  const options = {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
    signal: contact.signal,
  };
  const response = await fetch(`/api/${operation}`, options).catch(() => {
    throw new Unreachable(SILENT);
  });
  if (response.ok) return response;
  throw new (response.status === 401 ? SignedOut : Error)((await response.json()).error);
}

export const call = async (...words) => (await request(...words)).json();

/**
 * Fails every open request unless the node serves a file soon. A suspended node still accepts
 * connections, and a slow job is no fault, so a request's own delay says nothing.
 */
export async function checkContact() {
  const checked = contact;
  await fetch("/icon.svg", { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    if (contact === checked) contact = new AbortController();
    checked.abort(new Unreachable(SILENT));
  });
}

/** Keeps only a token that ends with this run: another program may get the port afterwards. */
export async function signIn(token) {
  localStorage.setItem("token", (await call("session", {}, token)).token);
}

/** Like `call`, but the answer is reused until `forget`. */
export const read = (operation, body) => remember([operation, body], () => call(operation, body));

export const forget = () => remembered.clear();

function remember(question, ask) {
  const key = JSON.stringify(question);
  if (!remembered.has(key)) remembered.set(key, ask());
  return remembered.get(key);
}

export const readBytes = async (path, at) => (await request("show", { path, at })).blob();

export function openEvents() {
  const protocols = ["loremesh", localStorage.getItem("token")];
  return new WebSocket(`ws://${location.host}/api/events`, protocols);
}
