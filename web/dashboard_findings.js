/** A job's findings, each with its stack and a button that shows its moment. */

import { shortId } from "./dashboard_data.js";
import { childrenFor, setText } from "./dashboard_parts.js";
import { element } from "./dom.js";

/** @typedef {import("./dashboard_data.js").Finding} Finding */
/** @typedef {import("./dashboard_data.js").JobFeed} JobFeed */

function makeFinding() {
  const stack = element("details", {}, element("summary", {}, "Stack"), element("pre"));
  const words = element("div", {}, element("p"), element("p", { class: "note" }), stack);
  return element("div", {}, words, element("button", { type: "button" }));
}

export class Findings {
  #list = element("div");
  #rest = element("p", { class: "note" });
  root = element("div", { class: "findings" }, this.#list, this.#rest);
  #axis;
  #showMoment;

  /**
   * @param {import("./axis.js").TimeAxis} axis
   * @param {(feed: JobFeed, finding: Finding) => void} showMoment
   */
  constructor(axis, showMoment) {
    this.#axis = axis;
    this.#showMoment = showMoment;
  }

  show(/** @type {JobFeed} */ feed) {
    const { findings, findingCount } = feed.job;
    const rest = findingCount - findings.length;
    this.root.hidden = feed.isLoading || findings.length === 0;
    setText(this.#rest, rest > 0 ? `${rest} more: gputime show ${shortId(feed.job)}` : "");
    childrenFor(this.#list, findings.length, makeFinding).forEach((entry, at) => {
      const finding = findings[at];
      const [message, advice, stack, frames, go] = /** @type {NodeListOf<HTMLElement>} */ (
        entry.querySelectorAll("p, details, pre, button")
      );
      entry.className = `finding of-${finding.severity}`;
      setText(message, finding.message);
      setText(advice, finding.advice);
      stack.hidden = !finding.stack;
      setText(frames, finding.stack ?? "");
      go.hidden = finding.time === null;
      setText(go, `Show ${this.#axis.label(feed.shift + (finding.time ?? 0), 1)}`);
      go.onclick = () => this.#showMoment(feed, finding);
    });
  }
}
