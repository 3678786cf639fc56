/**
 * The connection to the server. It reconnects, and polls while a proxy holds the events back.
 * It stays open for a finished recording too, to notice that the server stops and another starts.
 */

import { Picture } from "./dashboard_data.js";

/** @typedef {import("./dashboard_data.js").Update} Update */

const LOST_AFTER_S = 3;
const POLL_AFTER_MS = 2500;
const REOPEN_AFTER_MS = 30_000;
const REQUEST_PATIENCE_MS = 60_000;

/** Relative to the page, which a proxy may serve under any prefix, with or without its slash. */
function addressOf(/** @type {string} */ route, /** @type {Record<string, number>} */ numbers) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(numbers)) query.set(name, value.toFixed(6));
  // A token may hold a plus, which is not a space here.
  const token = new URLSearchParams(location.search.replaceAll("+", "%2B")).get("token");
  if (token) query.set("token", token);
  return `${location.origin}${location.pathname.replace(/\/?$/, "/")}page/${route}?${query}`;
}

export class Link {
  /** @type {Picture | null} */
  picture = null;
  /** Why the server refuses us, in its own words. */
  refusal = "";
  #window = 0;
  /** @type {EventSource | null} */
  #source = null;
  #heardAt = performance.now();
  #streamedAt = performance.now();
  #isPolling = false;
  #changed;

  /** @param {() => void} changed Called after each update, and each second without one. */
  constructor(changed) {
    this.#changed = changed;
    setInterval(() => this.#supervise(), 1000);
    // A browser allows six connections to a server, and hidden tabs would use them up.
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) this.#close();
      else this.#open();
    });
  }

  /** Seconds since the last update, or null while updates come. */
  get lostFor() {
    const silence = (performance.now() - this.#heardAt) / 1000;
    return silence > LOST_AFTER_S ? silence : null;
  }

  /** Follows the last so many seconds. */
  watch(/** @type {number} */ window) {
    if (window === this.#window) return;
    this.#window = window;
    this.#open();
  }

  /** A stretch at the best detail that the server has, or null if it does not answer. */
  async range(/** @type {number} */ from, /** @type {number} */ to) {
    const update = this.lostFor === null ? await this.#fetch("range", { from, to }) : null;
    return update && new Picture(update);
  }

  #open() {
    this.#close();
    this.#streamedAt = performance.now();
    this.#source = new EventSource(addressOf("events", { window: this.#window }));
    this.#source.onmessage = (event) => {
      this.#streamedAt = performance.now();
      this.#take(JSON.parse(event.data));
    };
    // An EventSource stops retrying at a proxy's first error page, so we retry ourselves.
    this.#source.onerror = () => this.#close();
  }

  #close() {
    this.#source?.close();
    this.#source = null;
  }

  #take(/** @type {Update} */ update) {
    const [{ now, hasEnded }] = update.feeds;
    // News that a proxy held back may be older than the last poll.
    if (update.isNews && !hasEnded && now < (this.picture?.now ?? Infinity)) return;
    const wasComplete = this.picture?.update.feeds[0].job?.isComplete;
    const isNothingNew = update.isNews && wasComplete && this.lostFor === null;
    if (update.isNews) this.picture?.take(update, this.#window);
    else this.picture = new Picture(update);
    this.#heardAt = performance.now();
    this.refusal = "";
    if (!isNothingNew) this.#changed();
  }

  /**
   * @param {string} route
   * @param {Record<string, number>} numbers
   * @returns {Promise<Update | null>}
   */
  async #fetch(route, numbers) {
    try {
      const signal = AbortSignal.timeout(REQUEST_PATIENCE_MS);
      const response = await fetch(addressOf(route, numbers), { signal });
      if (response.status === 401 || response.status === 403) this.refusal = await response.text();
      return response.ok ? await response.json() : null;
    } catch {
      return null;
    }
  }

  async #supervise() {
    if (document.hidden) return;
    const quiet = performance.now() - this.#streamedAt;
    if (this.#source && quiet < POLL_AFTER_MS) return;
    this.#changed();
    if (this.#isPolling) return;
    const window = this.#window;
    this.#isPolling = true;
    const update = await this.#fetch("window", { window });
    this.#isPolling = false;
    if (!update || window !== this.#window) return;
    // What the stream brought in the meantime is newer.
    if (!this.#source || performance.now() - this.#streamedAt >= POLL_AFTER_MS) this.#take(update);
    if (!this.#source || quiet > REOPEN_AFTER_MS) this.#open();
  }
}
