/** What a comparison carries: each run's report, and what src/view/comparison/html.c adds. */

import { PALETTE, element, embedded } from "./dom.js";
import { Run } from "./report_data.js";

/**
 * @typedef {object} ComparedFigure
 * @property {string} topic
 * @property {string} label
 * @property {string | null} heading For the few that are columns in the table of runs.
 * @property {string} key
 * @property {{value: number | null, text: string, change: string}[]} cells One for each run.
 */

export class ComparedRun {
  /** Null while it is left out of the figures and the charts. @type {string | null} */
  color = null;
  /** @type {Run | undefined} */
  #report;

  /**
   * @param {number} place
   * @param {Record<"name" | "id" | "own" | "outcome", string>} words Its own are the settings that
   *   set it apart.
   */
  constructor(place, { name, id, own, outcome }) {
    this.place = place;
    this.name = name;
    this.shortId = id;
    this.own = own;
    this.outcome = outcome;
    this.summary = embedded(`summary-${place}`);
  }

  /** A sweep has many runs, so the charts of one are unpacked when it is first shown. */
  get report() {
    return (this.#report ??= new Run(`-${this.place}`));
  }

  letter() {
    const style = `color: var(--${this.color ?? "faint"})`;
    return element("b", { class: "letter", style }, this.name);
  }
}

export class Comparison {
  #data = embedded("comparison");
  /** @type {ComparedRun[]} */
  runs = this.#data.runs.map(
    (/** @type {any} */ words, /** @type {number} */ place) => new ComparedRun(place, words),
  );
  /** @type {ComparedFigure[]} */
  figures = this.#data.figures;
  /** @type {import("./report_data.js").Json[]} */
  remarks = this.#data.remarks;
  /** What all commands and tags have in common. @type {string} */
  shared = this.#data.shared;

  constructor() {
    for (const run of this.runs.slice(0, PALETTE.length)) this.toggle(run);
  }

  get shown() {
    return this.runs.filter((run) => run.color);
  }

  /** A run that is added gets the colour that the fewest have, and the others keep theirs. */
  toggle(/** @type {ComparedRun} */ run) {
    const uses = PALETTE.map((color) => this.runs.filter((each) => each.color === color).length);
    run.color = run.color ? null : PALETTE[uses.indexOf(Math.min(...uses))];
  }

  /** @param {string} ending Of its key. */
  figure(ending) {
    return this.figures.find(({ key }) => key === ending || key.endsWith(`.${ending}`));
  }
}
