// Keeps each element with `data-live` up to date, by fetching the page again and changing only what
// differs. It stops once the page has no such element left.
"use strict";

const LEAST_PAUSE = 2000;
const LONGEST_PAUSE = 30000;
// A page that is slow to make is asked for less often.
const PAUSE_PER_WAIT = 10;

const banner = document.createElement("div");
let timer = null;
let fetching = false;
let failures = 0;
let ended = false;
let shownAt = new Date();

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  // Whether details are open is the reader's choice.
  if (old.localName === "details") fresh.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

// Pairs children by their id, or else by their order among those of the same tag.
function morphChildren(old, fresh) {
  const key = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) {
    if (!spare.has(key(node))) spare.set(key(node), []);
    spare.get(key(node)).push(node);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = spare.get(key(node))?.shift();
    if (twin) morph(twin, node);
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let place = old.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else old.insertBefore(node, place);
  }
}

function show(page) {
  const focused = document.activeElement;
  const [olds, freshes] = [document, page].map((it) => [...it.querySelectorAll("[data-live]")]);
  const pairs = olds.map((old, place) => [old, old.id ? page.getElementById(old.id) : freshes[place]]);
  if (pairs.every(([, fresh]) => fresh)) pairs.forEach((pair) => morph(...pair));
  else morph(document.querySelector("main"), page.querySelector("main"));
  document.title = page.title;
  // An element that has moved loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function tell(text, linkText) {
  if (banner.firstChild?.nodeValue === text) return;
  banner.replaceChildren(text);
  if (!linkText) return;
  const href = location.pathname + location.search;
  banner.append(Object.assign(document.createElement("a"), { href, textContent: linkText }));
}

async function refresh() {
  fetching = true;
  const began = Date.now();
  try {
    const reply = await fetch(location.href, { redirect: "manual", signal: AbortSignal.timeout(LONGEST_PAUSE) });
    if (reply.status === 401 || reply.type === "opaqueredirect") {
      ended = true;
      tell("Your session has ended, so this page no longer updates. ", "Log in again");
    } else if (reply.status === 404) {
      ended = true;
      tell("What this page shows is no longer there.");
    } else if (reply.ok) {
      show(new DOMParser().parseFromString(await reply.text(), "text/html"));
      [failures, shownAt] = [0, new Date()];
      banner.replaceChildren();
    } else {
      throw new Error(reply.statusText);
    }
  } catch {
    failures += 1;
    const time = shownAt.toLocaleTimeString([], { timeZoneName: "short" });
    tell(`The orchestrator is out of reach. This page is as of ${time}, and keeps trying.`);
  }
  fetching = false;
  const pause = Math.max(LEAST_PAUSE * (1 + failures), (Date.now() - began) * PAUSE_PER_WAIT);
  plan(Math.min(pause, LONGEST_PAUSE));
}

function plan(pause) {
  clearTimeout(timer);
  if (ended || fetching || document.hidden || !document.querySelector("[data-live]")) return;
  timer = setTimeout(refresh, pause);
}

// A graph that is larger than its box opens where something is wrong or going on.
function aim(graph) {
  const last = (selector) => [...graph.querySelectorAll(selector)].pop();
  const target = last("a.bad") ?? last("a.busy") ?? graph.querySelector("a");
  if (!target) return;
  const [outer, inner] = [graph, target].map((it) => it.getBoundingClientRect());
  graph.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
  if (inner.bottom > outer.bottom) graph.scrollTop += inner.top - outer.top - outer.height / 2;
}

banner.className = "live-notice warning";
banner.setAttribute("role", "status");
document.body.append(banner);
document.querySelectorAll(".graph").forEach(aim);
document.addEventListener("visibilitychange", () => plan(0));
plan(LEAST_PAUSE);
