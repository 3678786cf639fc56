/** A chart's lines with their value at the cursor, and their figures over the range shown. */

import { button, element } from "./dom.js";
import { binsWithin, firstReaching, followed, statistics } from "./series.js";
import { markedText } from "./units.js";

/** Whether a bin that hides changes sticks out of the range by more than a tenth of it. */
function isCoarse(
  /** @type {import("./series.js").Series} */ series,
  /** @type {import("./axis.js").TimeAxis} */ { from, to },
) {
  const [first, last] = binsWithin(series, from, to);
  const outside = (/** @type {number} */ at) =>
    Math.max(from - series.start[at], series.end[at] - to);
  return (
    first < last &&
    [first, last - 1].some(
      (at) => series.min[at] < series.max[at] && outside(at) > (to - from) / 10,
    )
  );
}

/**
 * Minimum, mean and maximum as text. A level is stored as its extremes, so where those differ its
 * mean is an upper bound.
 * @param {import("./chart.js").Line} line
 * @param {import("./units.js").Unit} unit
 * @param {import("./axis.js").TimeAxis} axis
 */
export function lineFigures(line, unit, axis) {
  if (line.figures) return line.figures();
  const { min, mean, max } = statistics(line.series, axis.from, axis.to);
  const areEstimates = line.isEstimate || line.series.some((series) => isCoarse(series, axis));
  const text = (/** @type {number} */ value, isEstimate = areEstimates) =>
    markedText({ value, isEstimate }, unit.format);
  return [text(min), text(mean, areEstimates || (line.isLevel && min < max)), text(max)];
}

export class Legend {
  root = element("table", { class: "legend" });
  /** @type {import("./chart.js").Content | null} */
  #content = null;
  /** @type {{toggle: HTMLElement, remark: HTMLElement, cells: HTMLElement[]}[]} */
  #rows = [];
  #shape = "";
  #hidden;
  #redraw;

  /**
   * @param {Set<string>} hidden The labels of the lines that are switched off.
   * @param {() => void} redraw
   */
  constructor(hidden, redraw) {
    this.#hidden = hidden;
    this.#redraw = redraw;
  }

  /**
   * @param {import("./chart.js").Content} content
   * @param {import("./axis.js").TimeAxis} axis
   * @param {string[]} remarks One for each line.
   */
  show(content, axis, remarks) {
    this.#content = content;
    // The rows stay while they can, so that the keyboard's focus does.
    const shape = JSON.stringify(content.lines.map((line) => [line.label, line.color]));
    if (shape !== this.#shape) this.#build(content.lines);
    this.#shape = shape;
    content.lines.forEach((line, at) => {
      const { toggle, remark, cells } = this.#rows[at];
      remark.textContent = remarks[at];
      toggle.setAttribute("aria-pressed", `${!this.#hidden.has(line.label)}`);
      lineFigures(line, content.unit, axis).forEach((text, column) => {
        cells[column + 1].textContent = text;
      });
    });
  }

  /**
   * Shows the values drawn at a time, and returns them as texts.
   * @param {number | null} time
   * @param {import("./chart.js").TimeChart["drawn"]} drawn
   */
  point(time, { edges, cells }) {
    const content = this.#content;
    const cell = Math.max(firstReaching(edges, time ?? 0) - 1, 0);
    this.root.classList.toggle("pointed", time !== null);
    if (!content) return [];
    return content.lines.flatMap((line, at) => {
      const isShown = time !== null && !this.#hidden.has(line.label);
      const value = followed(line, cells[at])[cell];
      const text = isShown
        ? markedText({ value, isEstimate: line.isEstimate }, content.unit.format)
        : "";
      this.#rows[at].cells[0].textContent = text;
      return isShown && !content.rows && line.style !== "limit" ? [`${line.label}: ${text}`] : [];
    });
  }

  /** The text of a line's value at the cursor. */
  pointed(/** @type {number} */ at) {
    return this.#rows[at].cells[0].textContent;
  }

  #build(/** @type {import("./chart.js").Line[]} */ lines) {
    this.#rows = lines.map((line) => {
      const toggle = button(line.label, () => {
        if (!this.#hidden.delete(line.label)) this.#hidden.add(line.label);
        this.#redraw();
      });
      toggle.className = line.style === "limit" ? "key limit" : "key";
      toggle.style.setProperty("--key", `var(--${line.color})`);
      const remark = element("small", { class: "remark" });
      return { toggle, remark, cells: [0, 1, 2, 3].map(() => element("td")) };
    });
    const headings = ["cursor", "min", "mean", "max"].map((text) =>
      element("th", { scope: "col" }, text),
    );
    const rows = this.#rows.map(({ toggle, remark, cells }) =>
      element("tr", {}, element("th", { scope: "row" }, toggle, remark), ...cells),
    );
    this.root.hidden = lines.length === 0;
    this.root.replaceChildren(
      element("thead", {}, element("tr", {}, element("td"), ...headings)),
      element("tbody", {}, ...rows),
    );
  }
}
