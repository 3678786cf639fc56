/** Runs side by side on one page. src/view/comparison/html.c puts it there, with its data. */

import { TimeAxis } from "./axis.js";
import { hasUplot } from "./chart.js";
import { overlaidCharts } from "./compare_charts.js";
import { Comparison } from "./compare_data.js";
import { RunsTable, findingBadges, topicCards } from "./compare_tables.js";
import { element, themeButton } from "./dom.js";
import { joined } from "./report_findings.js";
import { commandHeading, runFacts } from "./report_verdict.js";
import { MARKS_LEGEND } from "./units.js";

/** @typedef {import("./report_data.js").Json} Json */
/** @typedef {import("./compare_data.js").ComparedRun} ComparedRun */
/** @typedef {import("./compare_tables.js").ShowFinding} ShowFinding */

const AROUND_FINDING_S = 30;

function runCard(/** @type {ComparedRun} */ run, /** @type {ShowFinding} */ showFinding) {
  const facts = runFacts(run.report);
  facts.append(...findingBadges(run, showFinding));
  const own = run.own && element("p", { class: "own" }, "What differs:", element("b", {}, run.own));
  return element(
    "section",
    { class: "card half top run", "aria-label": `Run ${run.name}` },
    run.letter(),
    element("div", {}, ...commandHeading(run.report.charts.command), facts, own),
  );
}

function sweepCard(/** @type {Comparison} */ { runs, shared }) {
  const help = "Changes are from A. The figures and charts below show the runs that are ticked.";
  return element(
    "section",
    { class: "card top sweep", "aria-label": "What all runs share" },
    ...commandHeading(shared),
    element("p", { class: "note" }, `${runs.length} runs. ${help}`),
  );
}

function remarksCard(/** @type {Json[]} */ remarks) {
  const items = remarks.map(({ tone, badge, message, detail }) =>
    element(
      "li",
      {},
      element("span", { class: `badge is-${tone}` }, badge),
      element(
        "div",
        {},
        element(badge === "fit" ? "b" : "span", {}, message),
        detail && element("span", { class: "advice" }, ` ${detail}`),
      ),
    ),
  );
  const list = element("ul", {}, ...items);
  return (
    items.length > 0 &&
    element("section", { class: "card findings", "aria-label": "Remarks" }, list)
  );
}

function comparisonFooter(/** @type {Comparison} */ { runs }) {
  const ids = runs.length > 2 ? [] : runs.filter((run) => run.summary.id);
  const text = joined([
    MARKS_LEGEND,
    "pp are percentage points",
    ...ids.map((run) => `${run.name} is run ${run.summary.id}`),
    `gputime ${runs[0].report.charts.version}`,
  ]);
  return element("footer", { class: "note" }, text);
}

function showComparison() {
  const comparison = new Comparison();
  const { runs } = comparison;
  const axis = new TimeAxis(0, Math.max(...runs.map((run) => run.summary.duration_s ?? 0)));
  const charts = overlaidCharts(comparison, axis);
  const topics = element("div", { class: "topics" });
  const offline = element(
    "p",
    { class: "card note offline" },
    "The charts need uPlot from a CDN, and it has not loaded. The figures do not depend on it.",
  );

  const toggle = (/** @type {ComparedRun} */ run) => {
    comparison.toggle(run);
    showChosen();
  };
  /** @type {ShowFinding} */
  const showFinding = (run, finding) => {
    const moment = run.report.momentOf(finding);
    if (!run.color) toggle(run);
    if (moment) axis.goTo(moment.time, Math.min(AROUND_FINDING_S, run.report.duration / 8));
    charts.root.scrollIntoView();
  };
  const table = runs.length > 2 ? new RunsTable(comparison, toggle, showFinding) : null;
  const showChosen = () => {
    table?.showChoice();
    topics.style.setProperty("--runs", `${Math.max(comparison.shown.length, 3)}`);
    topics.replaceChildren(...(comparison.shown.length > 0 ? topicCards(comparison) : []));
    offline.hidden = hasUplot();
    charts.build();
  };

  const main = element(
    "main",
    {},
    element("header", { class: "brand" }, element("b", {}, "gputime"), " compare", themeButton()),
    table
      ? sweepCard(comparison)
      : element("div", { class: "tables" }, ...runs.map((run) => runCard(run, showFinding))),
    table?.root,
    remarksCard(comparison.remarks),
    ...(table ? [offline, charts.root, topics] : [topics, offline, charts.root]),
    comparisonFooter(comparison),
  );
  document.getElementById("plain")?.replaceWith(main);
  showChosen();
  if (!hasUplot()) document.getElementById("cdn")?.addEventListener("load", showChosen);
}

showComparison();
