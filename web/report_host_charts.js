/** The charts of the host. Those of a job of several runs are sums, over one node or all. */

import { limitLine, lineOf, memoryLines } from "./report_chart_lines.js";
import { joined } from "./report_findings.js";
import { peakLines } from "./report_peak_line.js";
import { constantSeries } from "./series.js";
import { BYTE_RATE, CORES, formatBytes } from "./units.js";

/** @typedef {import("./report_chart_lines.js").View} View */

/** The summary's figures of what is chosen, and the words for it. */
function chosenHost(/** @type {View} */ { run, node }) {
  const { summary } = run;
  const all = run.hasNodes ? `all ${summary.nodes.length} nodes together` : "";
  const name = node === null ? all : run.nodeName(node);
  return {
    host: node === null ? summary.host : summary.nodes[node].host,
    path: node === null ? "host" : `nodes[${node}].host`,
    name,
    subject: name || (run.charts.hostname ?? ""),
  };
}

function hostLimit(/** @type {View} */ { run }, /** @type {number | null} */ limit) {
  return limit ? [constantSeries(limit, 0, run.duration)] : [];
}

/** @returns {import("./chart.js").Content} */
function hostMemory(/** @type {View} */ view) {
  const { run } = view;
  const { host, path, name, subject } = chosenHost(view);
  const { machine_memory_total_bytes: total, memory_limit_bytes: limit } = host;
  const isEstimate = run.isEstimate(`${path}.peak_memory_bytes`);
  const job = lineOf(view, "The job", "pink", "job.host.memory", {
    isLevel: true,
    style: "area",
    isEstimate,
  });
  // A cgroup's limit is one node's, so it says nothing of a sum over nodes.
  const isLimited = limit < total && !(run.hasNodes && view.node === null);
  const lines = [
    limitLine("Capacity", hostLimit(view, total)),
    { ...limitLine("Allowed", hostLimit(view, isLimited ? limit : null)), color: "red" },
    lineOf(view, "Whole machine", "gray", "host.memory.used", {
      isLevel: true,
      isContext: true,
      style: "plain",
    }),
    job,
    ...peakLines(run, job.series, host.peak_memory_bytes, { color: "pink", isEstimate }),
  ];
  return {
    ...memoryLines(view, lines, () => total),
    subject,
    note: joined([total && `of ${formatBytes(total)}`, name]),
  };
}

/** @type {import("./report_chart_lines.js").ChartPlan[]} */
export const HOST_PLANS = [
  { title: "Host RAM", content: hostMemory, hasPercent: true },
  {
    title: "CPU",
    content(view) {
      const { host, name, subject } = chosenHost(view);
      return {
        unit: CORES,
        subject,
        note: joined([host.cpu_count && `of ${host.cpu_count} allowed`, name]),
        lines: [
          limitLine("Allowed", hostLimit(view, host.cpu_count)),
          lineOf(view, "The job", "sky", "job.cpu.time"),
        ],
      };
    },
  },
  {
    title: "Disk and network",
    content(view) {
      const { name, subject } = chosenHost(view);
      const note = joined(["the job's disk, and the whole machine's network", name]);
      return { unit: BYTE_RATE, subject, note, lines: [] };
    },
  },
];
