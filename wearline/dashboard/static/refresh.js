// A page that is left open follows the plant, and says so when it cannot.

import { request } from "./request.js";

const keyOf = (node) => `${node.nodeName} ${node.id ?? ""} ${node.getAttribute?.("href") ?? ""}`;

// Nodes are changed in place, so that focus, scrolling and what was typed or chosen all stay.
function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if ("drawn" in node.dataset) return; // A script fills it.
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  if (node.content instanceof DocumentFragment) node.content.replaceChildren(fresh.content);
  else updateChildren(node, fresh);
}

function updateChildren(node, fresh) {
  const spare = new Map();
  for (const child of node.childNodes) spare.set(keyOf(child), [...(spare.get(keyOf(child)) ?? []), child]);
  const children = [...fresh.childNodes].map((wanted) => {
    const kept = spare.get(keyOf(wanted))?.shift();
    if (kept) update(kept, wanted);
    return kept ?? wanted;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = node.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

let latest = 0;

export async function refresh() {
  const [own, offline] = [++latest, document.querySelector("#offline")];
  try {
    const fresh = await request(location.href);
    if (own !== latest) return;
    const focused = document.activeElement;
    for (const part of ["main", ".top"]) update(document.querySelector(part), fresh.querySelector(part));
    focused.focus({ preventScroll: true }); // Moving a node takes its focus away.
    document.title = fresh.title;
    offline.hidden = true;
    document.dispatchEvent(new Event("refreshed"));
  } catch (error) {
    offline.querySelector("i").textContent = error.message;
    offline.hidden = false;
  }
}

async function keepFresh() {
  await new Promise((resolve) => setTimeout(resolve, 1000 * document.querySelector("main").dataset.refresh));
  await refresh();
  keepFresh();
}

if (document.querySelector("#pipeline-status")) {
  keepFresh();
  // Browsers stop the timers of a page that is out of sight, or kept for the Back button.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
