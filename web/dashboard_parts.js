/** Small pieces of the live page. They change only what differs, so a selection of text survives. */

import { element } from "./dom.js";
import { fixed, formatDuration } from "./units.js";

export const GIB = 2 ** 30;

/** Always gibibytes, as its label says, however small the value. @type {import("./units.js").Unit} */
export const GIBIBYTES = {
  name: "B",
  format(bytes) {
    if (bytes == null || Number.isNaN(bytes)) return "n/a";
    return `${fixed(bytes / GIB, bytes < 99.995 * GIB ? 2 : 1)} GiB`;
  },
  multiples: [[GIB, "GiB"]],
  top: GIB / 4,
};

/** Joins the parts that are there. */
export const listed = (/** @type {unknown[]} */ parts, separator = ", ") =>
  parts.filter(Boolean).join(separator);

/** The words for data of some age, or none for fresh data. */
export const ageNote = (/** @type {number | null} */ age) =>
  age === null ? "" : `as of ${formatDuration(age)} ago`;

export const presentNote = (/** @type {import("./dashboard_data.js").Scene} */ { lostFor }) =>
  ageNote(lostFor) || "now";

export function setText(/** @type {Node} */ node, /** @type {string} */ text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Gives a parent exactly so many children, and returns them.
 * @param {HTMLElement} parent
 * @param {number} count
 * @param {() => HTMLElement} make
 */
export function childrenFor(parent, count, make) {
  while (parent.childElementCount > count) parent.lastElementChild?.remove();
  while (parent.childElementCount < count) parent.append(make());
  return /** @type {HTMLElement[]} */ ([...parent.children]);
}

/** Sets a number large, and its unit small. */
export function setQuantity(/** @type {Element} */ node, /** @type {string} */ text) {
  if (node.textContent === text) return;
  const [, number, unit] = /^(\S*)( \D+)$/.exec(text) ?? ["", text, ""];
  node.replaceChildren(number, element("small", {}, unit));
}

/** @param {HTMLElement} list A dl. @param {[string, string][]} figures Labels and values. */
export function showFigures(list, figures) {
  const make = () => element("div", {}, element("dt"), element("dd"));
  childrenFor(list, figures.length, make).forEach((figure, at) => {
    setText(figure.children[0], figures[at][0]);
    setQuantity(figure.children[1], figures[at][1]);
  });
  const length = figures.reduce((sum, [, text]) => sum + text.length, 0);
  list.style.setProperty("--letters", `${length}`);
}

/**
 * A card with a table. A cell is a text, or a text and the share that a bar beside it fills.
 * Where the columns do not fit, each row wraps, and its cells carry their headings.
 */
export class TableCard {
  #head = element("tr");
  #body = element("tbody");
  #note = element("span", { class: "note" });
  #empty = element("p", { class: "note empty" });
  #table = element("table", {}, element("thead", {}, this.#head), this.#body);

  constructor(/** @type {string} */ title) {
    this.root = element(
      "section",
      { class: "card list", "aria-label": title },
      element("header", {}, element("h3", {}, title), this.#note),
      this.#table,
      this.#empty,
    );
  }

  /**
   * @param {[string, string][]} columns Headings and classes.
   * @param {(string | [string, number])[][]} rows
   * @param {{note?: string, ifEmpty?: string}} words
   */
  show(columns, rows, { note = "", ifEmpty = "" }) {
    const heading = () => element("th", { scope: "col" });
    childrenFor(this.#head, columns.length, heading).forEach((cell, at) => {
      setText(cell, columns[at][0]);
      cell.className = columns[at][1];
    });
    childrenFor(this.#body, rows.length, () => element("tr")).forEach((row, position) => {
      childrenFor(row, columns.length, () => element("td")).forEach((cell, at) => {
        const content = rows[position][at];
        const [text, share] = typeof content === "string" ? [content, NaN] : content;
        setText(cell, text);
        cell.className = `${columns[at][1]}${share >= 0 ? " barred" : ""}`;
        cell.dataset.heading = columns[at][0];
        cell.style.setProperty("--share", `${Math.min(share, 1) || 0}`);
      });
    });
    setText(this.#note, note);
    setText(this.#empty, ifEmpty);
    this.#empty.hidden = rows.length > 0;
    this.#table.hidden = rows.length === 0;
    this.#table.classList.remove("wrapped");
    const room = /** @type {HTMLElement} */ (this.root.firstChild).offsetWidth;
    this.#table.classList.toggle("wrapped", this.#table.offsetWidth > room + 1);
  }
}
