/** The offline report. src/view/report/report_html.c puts it in a page, with its data. */

import { TimeAxis } from "./axis.js";
import { hasUplot } from "./chart.js";
import { button, element } from "./dom.js";
import { Run } from "./report_data.js";
import { findingsCard, joined } from "./report_findings.js";
import { profileSection } from "./report_profile.js";
import { tableCards } from "./report_tables.js";
import { Timeline } from "./report_timeline.js";
import { verdict } from "./report_verdict.js";
import { MARKS_LEGEND } from "./units.js";

function showReport() {
  const run = new Run();
  const axis = new TimeAxis(0, run.duration);
  axis.startedAt = run.summary.started_at;
  const timeline = new Timeline(run, axis);
  // A button, because a link's fragment would lead out of a notebook's frame.
  const linkTo = (/** @type {import("./report_data.js").Moment} */ moment) => {
    const label = `at ${axis.label(moment.time, run.duration < 60 ? 0.1 : 1)}`;
    return button(label, () => timeline.goTo(moment), {
      class: "link",
      title: "Show it in the charts",
    });
  };
  const offline = element(
    "p",
    { class: "card note offline" },
    "The charts need uPlot from a CDN, because this gputime was built without npm, and it has " +
      "not loaded. The figures do not depend on it.",
  );
  const footer = joined([
    MARKS_LEGEND,
    run.charts.rowsLeftOut > 0 && "some ranks and allocators are not charted, being too many",
    run.summary.id && `run ${run.summary.id}`,
    `gputime ${run.charts.version}`,
  ]);
  const tables = tableCards(run).sort((a, b) => +b.matches(".wide") - +a.matches(".wide"));
  const main = element(
    "main",
    {},
    ...verdict(run, linkTo),
    findingsCard(run, linkTo),
    ...profileSection(run),
    ...(run.isOfTraces ? [] : [offline, timeline.root]),
    tables.length > 0 && element("h2", { class: "heading" }, "Tables"),
    element("div", { class: "tables" }, ...tables),
    element("footer", { class: "note" }, footer),
  );
  document.getElementById("plain")?.replaceWith(main);

  const drawCharts = () => {
    offline.hidden = hasUplot();
    timeline.build();
  };
  drawCharts();
  if (!hasUplot()) document.getElementById("cdn")?.addEventListener("load", drawCharts);
}

showReport();
