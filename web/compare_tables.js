/** The tables of a comparison: one with a row for each run, and one for each topic. */

import { button, element } from "./dom.js";

/** @typedef {import("./compare_data.js").Comparison} Comparison */
/** @typedef {import("./compare_data.js").ComparedRun} ComparedRun */
/** @typedef {import("./compare_data.js").ComparedFigure} ComparedFigure */
/** @typedef {(run: ComparedRun, finding: import("./report_data.js").Json) => void} ShowFinding */

/** One for each id. Those that have a time are buttons. */
export function findingBadges(/** @type {ComparedRun} */ run, /** @type {ShowFinding} */ show) {
  /** @type {import("./report_data.js").Json[]} */
  const findings = run.summary.findings;
  return findings
    .filter(({ severity }) => severity !== "note")
    .filter(({ id }, at, all) => all.findIndex((each) => each.id === id) === at)
    .map((finding) => {
      const look = { class: `badge is-${finding.severity}`, title: finding.message };
      return typeof finding.time === "number"
        ? button(finding.id, () => show(run, finding), look)
        : element("span", look, finding.id);
    });
}

/** A narrow screen has no headings, and shows the label with each cell. */
function cellWithChange(
  /** @type {ComparedFigure} */ figure,
  /** @type {ComparedRun} */ run,
  /** @type {string} */ label,
) {
  const { text, change } = figure.cells[run.place];
  const hasChange = run.place > 0 && change !== "n/a";
  const attributes = { class: "number", "data-label": label };
  return element("td", attributes, text, hasChange && element("small", {}, ` ${change}`));
}

function outcomeBadge(/** @type {ComparedRun} */ { summary, outcome }) {
  const hasFailed = summary.signal !== null || (summary.exit_code ?? 0) !== 0;
  const tone = summary.exit_code === 0 ? "good" : hasFailed ? "error" : "note";
  return element("span", { class: `badge is-${tone}` }, outcome);
}

/** For more than two runs. It sorts them, and chooses those that the rest of the page shows. */
export class RunsTable {
  root = element("section", { class: "card table stacking runs", "aria-label": "Runs" });
  #body = element("tbody");
  /** @type {{run: ComparedRun, row: HTMLElement, box: HTMLInputElement}[]} */
  #rows;

  /**
   * @param {Comparison} comparison
   * @param {(run: ComparedRun) => void} toggle
   * @param {ShowFinding} showFinding
   */
  constructor({ runs, figures }, toggle, showFinding) {
    const columns = figures.filter((figure) => figure.heading);
    const differ = runs.some((run) => run.own);
    this.#rows = runs.map((run) => {
      const box = element("input", { type: "checkbox", "aria-label": `Show ${run.name}` });
      box.addEventListener("change", () => toggle(run));
      const row = element(
        "tr",
        {},
        element("td", {}, element("label", {}, box, run.letter())),
        element("td", { class: "code" }, run.shortId),
        differ && element("td", { class: "code words" }, run.own),
        element("td", { class: "words" }, outcomeBadge(run), ...findingBadges(run, showFinding)),
        ...columns.map((figure) => cellWithChange(figure, run, figure.heading ?? "")),
      );
      return { run, row, box };
    });
    const headings = ["run", "id", ...(differ ? ["what differs"] : []), "outcome"];
    const head = element(
      "tr",
      {},
      ...headings.map((text) => element("th", { scope: "col" }, text)),
      ...columns.map((figure) => this.#sortingHeading(figure)),
    );
    this.#body.append(...this.#rows.map(({ row }) => row));
    this.root.append(element("table", {}, element("thead", {}, head), this.#body));
  }

  showChoice() {
    for (const { run, box } of this.#rows) {
      box.checked = run.color !== null;
      box.nextSibling?.replaceWith(run.letter());
    }
  }

  #sortingHeading(/** @type {ComparedFigure} */ figure) {
    const heading = element("th", { scope: "col", class: "number" });
    const sort = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const each of this.root.querySelectorAll("th")) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rank = (/** @type {ComparedRun} */ { place }) =>
        sign * (figure.cells[place].value ?? sign * Number.MAX_VALUE);
      const sorted = [...this.#rows].sort((a, b) => rank(a.run) - rank(b.run));
      this.#body.append(...sorted.map(({ row }) => row));
    };
    heading.append(button(figure.heading ?? "", sort, { class: "quiet", title: figure.label }));
    return heading;
  }
}

function comparedRow(
  /** @type {ComparedFigure} */ figure,
  /** @type {ComparedRun[]} */ runs,
  /** @type {boolean} */ isPair,
) {
  const values = runs.map((run) => figure.cells[run.place].value ?? 0);
  const bars = runs.map((run, at) => {
    const width = (100 * values[at]) / (Math.max(...values) || 1);
    return element("i", { style: `width: ${width}%; background: var(--${run.color})` });
  });
  const [a, b] = figure.cells;
  const cells = isPair
    ? [a.text, b.text, b.change].map((text) => element("td", { class: "number" }, text))
    : runs.map((run) => cellWithChange(figure, run, run.name));
  return element(
    "tr",
    {},
    element("td", { class: "words", title: figure.key }, figure.label),
    element("td", { class: "bars" }, ...bars),
    ...cells,
  );
}

/** With a column for each run that is shown. */
export function topicCards(/** @type {Comparison} */ { runs, shown, figures }) {
  const isPair = runs.length === 2;
  return [...new Set(figures.map((figure) => figure.topic))].map((topic) => {
    const title = topic[0].toUpperCase() + topic.slice(1);
    const head = element(
      "tr",
      {},
      element("th", { scope: "col", colspan: "2" }, element("h3", {}, title)),
      ...[...shown.map((run) => run.letter()), ...(isPair ? ["change"] : [])].map((text) =>
        element("th", { scope: "col", class: "number" }, text),
      ),
    );
    const rows = figures
      .filter((figure) => figure.topic === topic)
      .map((figure) => comparedRow(figure, shown, isPair));
    return element(
      "section",
      { class: `card table figures${isPair ? "" : " stacking"}`, "aria-label": title },
      element(
        "table",
        {},
        element("colgroup", {}, element("col"), element("col", { class: "bars" })),
        element("thead", {}, head),
        element("tbody", {}, ...rows),
      ),
    );
  });
}
