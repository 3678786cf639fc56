/** The runs' lines in each chart, over the time since each began. They agree with the tables. */

import { TimeChart } from "./chart.js";
import { element } from "./dom.js";
import { joined } from "./report_findings.js";
import { peakLines } from "./report_peak_line.js";
import { zoomTools } from "./report_timeline.js";
import { edgesFor, resample, statistics } from "./series.js";
import { BYTES, CELSIUS, CORES, PERCENT, SECONDS, WATTS } from "./units.js";

/** @typedef {import("./compare_data.js").Comparison} Comparison */
/** @typedef {import("./compare_data.js").ComparedRun} ComparedRun */

/**
 * @typedef {object} OverlaidPlan
 * @property {string} title
 * @property {string} metric
 * @property {import("./units.js").Unit} unit
 * @property {string} [key] Of a GPU's figure in the summary, which tells whether the line is an
 *   estimate, and whether it is to be believed at all.
 * @property {string} [peak] The key of the table's figure that the chart must reach.
 * @property {string} [ofSeveral] What a line is, if a run has several GPUs or ranks.
 */

const FULLEST_GPU = "the fullest GPU";
const MEAN_OF_GPUS = "mean of the GPUs";
const SUM_OF_GPUS = "all GPUs together";
const CELLS_OF_SUM = 4000;

/** @type {OverlaidPlan[]} */
const OVERLAID = [
  {
    title: "GPU memory",
    metric: "job.gpu.memory",
    unit: BYTES,
    key: "peak_memory_bytes",
    peak: "peak_single_gpu_memory_bytes",
    ofSeveral: FULLEST_GPU,
  },
  {
    title: "Allocated",
    metric: "allocator.allocated",
    unit: BYTES,
    peak: "ranks.peak_allocated_bytes",
    ofSeveral: FULLEST_GPU,
  },
  {
    title: "Utilization",
    metric: "gpu.utilization",
    unit: PERCENT,
    key: "utilization_mean_percent",
    ofSeveral: MEAN_OF_GPUS,
  },
  { title: "Step time", metric: "step.time", unit: SECONDS, ofSeveral: "mean of the ranks" },
  { title: "Power", metric: "gpu.power", unit: WATTS, ofSeveral: SUM_OF_GPUS },
  { title: "Temperature", metric: "gpu.temperature", unit: CELSIUS, ofSeveral: MEAN_OF_GPUS },
  { title: "Host RAM", metric: "job.host.memory", unit: BYTES, peak: "host.peak_memory_bytes" },
  { title: "CPU", metric: "job.cpu.time", unit: CORES },
];

/** In place of the job's, if a run has none. @type {OverlaidPlan} */
const DEVICE_MEMORY = {
  title: "GPU memory of all processes",
  metric: "gpu.memory.used",
  unit: BYTES,
  key: "peak_device_memory_bytes",
  peak: "peak_device_memory_bytes",
  ofSeveral: FULLEST_GPU,
};

/**
 * The sum of the means, where every series has one.
 * @param {import("./series.js").Series[]} all
 * @param {number} duration
 * @param {number} factor
 * @returns {import("./series.js").Series}
 */
function sumOfMeans(all, duration, factor) {
  const edges = edgesFor(all, 0, duration, CELLS_OF_SUM);
  const sums = all
    .map((series) => resample([series], edges).mean)
    .reduce((sum, means) => sum.map((value, at) => value + means[at]));
  const cells = [...sums.keys()].filter((at) => !Number.isNaN(sums[at]));
  const mean = cells.map((at) => factor * sums[at]);
  const [start, end] = [0, 1].map((side) => cells.map((at) => edges[at + side]));
  return { start, end, min: mean, mean, max: mean, source: SUM_OF_GPUS };
}

/**
 * A run's line, and its peak if that lies higher. None if the metric was not measured.
 * @param {Comparison} comparison
 * @param {ComparedRun} run
 * @param {OverlaidPlan} plan
 * @returns {import("./chart.js").Line[]}
 */
function linesOfRun(comparison, run, { metric, unit, key, peak, ofSeveral }) {
  const { report, name, place } = run;
  const color = run.color ?? "";
  const gpus = key
    ? report.narrowed(report.mainGpus, key).filter((gpu) => report.devices[gpu][key] !== null)
    : report.mainGpus;
  const isOfGpus = metric.includes("gpu.");
  const measured = report.seriesOf(metric, isOfGpus ? gpus : null);
  if (measured.length === 0) return [];

  // A job of many nodes has charts of only some GPUs.
  const charted = gpus.filter((gpu) => report.isCharted(gpu)).length;
  const isPartial = (isOfGpus || metric.startsWith("allocator.")) && charted < gpus.length;
  const isSum = ofSeveral === SUM_OF_GPUS && (measured.length > 1 || isPartial);
  const series = isSum ? [sumOfMeans(measured, report.duration, gpus.length / charted)] : measured;
  const isLevel = unit === BYTES;
  const isEstimate =
    metric === "job.host.memory"
      ? report.isEstimate("host.peak_memory_bytes")
      : report.hasEstimate(gpus, key) || (isSum && isPartial);
  const median = metric === "step.time" && comparison.figure("steps.median_s")?.cells[place].text;
  const remark = joined([
    run.own,
    median && `median ${median}`,
    isPartial && `from ${charted} of its ${gpus.length} GPUs`,
  ]);
  const style = comparison.shown.length > 2 ? "plain" : isLevel ? "area" : "band";
  const figure = peak ? comparison.figure(peak)?.cells[place] : undefined;
  const elsewhere = "between two readings, or on a GPU without a chart";
  return [
    { label: name, color, series, isLevel, isEstimate, style, remark: () => remark },
    ...peakLines(report, series, figure?.value ?? null, {
      label: `Peak of ${name}`,
      color,
      figures: () => ["", "", figure?.text ?? ""],
      ...(isPartial && { remark: () => elsewhere }),
    }),
  ];
}

/** @returns {import("./chart.js").Content} */
function overlaid(/** @type {Comparison} */ comparison, /** @type {OverlaidPlan} */ plan) {
  const { shown } = comparison;
  const linesOfEach = shown.map((run) => linesOfRun(comparison, run, plan));
  const lines = linesOfEach.flat();
  const lacking = shown.filter((_, at) => linesOfEach[at].length === 0).map((run) => run.name);
  const hasSeveral = lines.some(({ series }) => series[1] || series[0].source === SUM_OF_GPUS);
  const subjects = shown.map(({ name, report }) =>
    report.gpus.length > 0 ? `${name} on ${report.describeGpus(report.mainGpus)}` : name,
  );
  return {
    unit: plan.unit,
    lines,
    height: 140,
    subject: subjects.join("; "),
    note: joined([
      hasSeveral && plan.ofSeveral,
      lacking.length > 0 && `not measured in ${lacking.join(", ")}`,
    ]),
  };
}

/** Call build() once the root is in the page, and again if the runs change or uPlot comes late. */
export function overlaidCharts(
  /** @type {Comparison} */ comparison,
  /** @type {import("./axis.js").TimeAxis} */ axis,
) {
  const grid = element("div", { class: "charts" });
  const leftOut = element("p", { class: "note left-out" });
  const toolbar = element(
    "header",
    { class: "toolbar" },
    element("h2", {}, "Timeline"),
    element("span", { class: "note" }, "from the start of each run"),
    zoomTools(axis),
  );
  /** @type {TimeChart[]} */
  const charts = [];
  const build = () => {
    for (const chart of charts.splice(0)) chart.remove();
    const hasJobs = !comparison.figure("peak_device_memory_bytes");
    const atZero = [];
    for (const plan of hasJobs ? OVERLAID : [DEVICE_MEMORY, ...OVERLAID.slice(1)]) {
      const content = overlaid(comparison, plan);
      if (content.lines.length === 0) continue;
      const series = content.lines.flatMap((line) => line.series);
      if (!(statistics(series, axis.first, axis.last).max > 0)) {
        atZero.push(plan.title);
        continue;
      }
      const chart = new TimeChart(grid, axis, { title: plan.title });
      chart.root.classList.add("half");
      chart.show(content);
      charts.push(chart);
    }
    leftOut.textContent = atZero.length > 0 ? `Zero throughout: ${atZero.join(", ")}.` : "";
  };
  return { root: element("section", { "aria-label": "Timeline" }, toolbar, grid, leftOut), build };
}
