/** The page of `serve --hosts`: all machines with their free GPUs, or one of them in full. */

import { button, element, themeButton } from "./dom.js";
import { hostCard, hostDetails, unitsOf } from "./hosts_views.js";
import { formatDuration } from "./units.js";

/** @typedef {import("./hosts_views.js").Host} Host */

const POLL_PERIOD_MS = 1000;
const REQUEST_PATIENCE_MS = 5000;
const SILENT_AFTER_S = 4;

/** @type {Host[]} */
let hosts = [];
let heardAt = Date.now();
let refusal = "";
let showsOnlyFree = false;

const totals = element("p", { class: "totals" });
const notice = element("p", { class: "card notice", role: "alert", hidden: "" });
const main = element("main");
const freeToggle = button(
  "With a free GPU",
  () => {
    showsOnlyFree = !showsOnlyFree;
    render();
  },
  { class: "toggle" },
);

/** Relative to the page, which a proxy may serve under any prefix. A token's plus is no space. */
function hostsAddress() {
  const token = new URLSearchParams(location.search.replaceAll("+", "%2B")).get("token");
  const query = token ? `?${new URLSearchParams({ token })}` : "";
  return `${location.origin}${location.pathname.replace(/\/?$/, "/")}api/hosts${query}`;
}

/** Without the server nothing is known to be free. @returns {Host} */
function asStale(/** @type {Host} */ host, /** @type {number} */ silence) {
  const gpus = host.gpus.map((gpu) => ({
    ...gpu,
    stale: true,
    free: null,
    age_s: gpu.age_s === null ? null : gpu.age_s + silence,
    mig_instances: gpu.mig_instances?.map((instance) => ({ ...instance, free: null })) ?? null,
  }));
  const age_s = host.age_s === null ? null : host.age_s + silence;
  return { ...host, gpus, age_s, stale: true, free_gpus: null, error: null };
}

/**
 * Changes only what differs, so that focus, a selection and a click under way all survive.
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  wanted.forEach((fresh, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.appendChild(fresh);
    else if (old.nodeName !== fresh.nodeName) parent.replaceChild(fresh, old);
    else if (old instanceof HTMLElement && fresh instanceof HTMLElement) patchElement(old, fresh);
    else if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

function patchElement(/** @type {HTMLElement} */ old, /** @type {HTMLElement} */ fresh) {
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The page's policy forbids the attribute, but not the property.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  patchChildren(old, [...fresh.childNodes]);
}

function showTotals(/** @type {Host[]} */ shown) {
  const fresh = shown.filter((host) => !host.stale);
  const units = fresh.flatMap(unitsOf);
  const free = units.filter((unit) => unit.free).length;
  const connecting = shown.filter((host) => host.error === "connecting").length;
  const stale = shown.length - fresh.length - connecting;
  const headline = `${free} of ${units.length} ${units.length === 1 ? "GPU" : "GPUs"} free`;
  document.title = `gputime: ${units.length > 0 ? headline : "machines"}`;
  const parts = [
    units.length > 0 && element("strong", { class: free > 0 ? "good" : "" }, headline),
    element("span", {}, `${shown.length} ${shown.length === 1 ? "host" : "hosts"}`),
    stale > 0 && element("span", { class: "warning" }, `${stale} stale`),
    connecting > 0 && element("span", {}, `${connecting} connecting`),
  ];
  patchChildren(totals, [...element("p", {}, ...parts).childNodes]);
}

function render() {
  // The time of day, since the other clock stands still while a laptop sleeps.
  const silence = (Date.now() - heardAt) / 1000;
  const isSilent = silence > SILENT_AFTER_S;
  const shown = isSilent ? hosts.map((host) => asStale(host, silence)) : hosts;
  notice.hidden = !isSilent && !refusal;
  notice.textContent =
    refusal ||
    `gputime serve has not answered for ${formatDuration(silence)}, so these figures are old.`;
  showTotals(shown);

  const name = new URLSearchParams(location.hash.slice(1)).get("host");
  const chosen = shown.find((host) => host.name === name);
  const listed = shown.filter((host) => !showsOnlyFree || host.free_gpus);
  const isEmpty = listed.length === 0 && shown.length > 0;
  freeToggle.hidden = chosen !== undefined;
  freeToggle.setAttribute("aria-pressed", `${showsOnlyFree}`);
  main.className = chosen ? "one" : "all";
  if (chosen) patchChildren(main, hostDetails(chosen));
  else if (isEmpty) patchChildren(main, [element("p", {}, "No GPU is known to be free.")]);
  else patchChildren(main, listed.map(hostCard));
}

async function poll() {
  try {
    const signal = AbortSignal.timeout(REQUEST_PATIENCE_MS);
    const response = await fetch(hostsAddress(), { signal });
    refusal = response.status === 401 || response.status === 403 ? await response.text() : "";
    if (!response.ok) return;
    hosts = (await response.json()).hosts;
    heardAt = Date.now();
  } catch {
    // The silence is shown.
  }
}

async function keepPolling() {
  if (!document.hidden) await poll();
  setTimeout(keepPolling, POLL_PERIOD_MS);
  render();
}

const brand = element("h1", {}, element("a", { class: "brand", href: "#" }, "gputime"));
const tools = element("nav", {}, freeToggle, themeButton());
document.body.append(element("header", { class: "bar" }, brand, totals, tools, notice), main);
addEventListener("hashchange", () => {
  render();
  scrollTo(0, 0);
});
document.addEventListener("visibilitychange", () => document.hidden || poll().then(render));
// Also while a request hangs.
setInterval(() => Date.now() - heardAt > SILENT_AFTER_S * 1000 && render(), POLL_PERIOD_MS);
keepPolling();
