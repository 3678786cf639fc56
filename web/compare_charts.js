/** Both runs' lines in each chart, over the time since each began. */

import { TimeChart } from "./chart.js";
import { element } from "./dom.js";
import { zoomTools } from "./report_timeline.js";
import { BYTES, CELSIUS, CORES, PERCENT, SECONDS, WATTS } from "./units.js";

/** @typedef {import("./report_data.js").Run} Run */

export const RUN_LOOKS = [
  { label: "A", color: "blue" },
  { label: "B", color: "orange" },
];

/**
 * The key is that of a GPU's figure in the summary, which tells whether the line is an estimate,
 * and whether it is to be believed at all.
 * @type {{title: string, metric: string, unit: import("./units.js").Unit, key?: string}[]}
 */
const OVERLAID = [
  { title: "GPU memory", metric: "job.gpu.memory", unit: BYTES, key: "peak_memory_bytes" },
  { title: "Allocated", metric: "allocator.allocated", unit: BYTES },
  {
    title: "Utilization",
    metric: "gpu.utilization",
    unit: PERCENT,
    key: "utilization_mean_percent",
  },
  { title: "Step time", metric: "step.time", unit: SECONDS },
  { title: "Power", metric: "gpu.power", unit: WATTS },
  { title: "Temperature", metric: "gpu.temperature", unit: CELSIUS },
  { title: "Host RAM", metric: "job.host.memory", unit: BYTES },
  { title: "CPU", metric: "job.cpu.time", unit: CORES },
];

/** In place of the job's, if a run has none. */
const DEVICE_MEMORY = {
  title: "Everyone's GPU memory",
  metric: "gpu.memory.used",
  unit: BYTES,
  key: "peak_device_memory_bytes",
};

/** @returns {import("./chart.js").Content} */
function overlaid(/** @type {Run[]} */ runs, /** @type {typeof OVERLAID[0]} */ plan) {
  const { metric, unit, key } = plan;
  const isLevel = unit === BYTES;
  const lines = runs.map((run, at) => {
    const gpus = key
      ? run.narrowed(run.mainGpus, key).filter((gpu) => run.devices[gpu][key] !== null)
      : run.mainGpus;
    return {
      ...RUN_LOOKS[at],
      series: run.seriesOf(metric, metric.includes("gpu.") ? gpus : null),
      isLevel,
      isEstimate:
        metric === "job.host.memory"
          ? run.isEstimate("host.peak_memory_bytes")
          : run.hasEstimate(gpus, key),
      style: /** @type {"area" | "band"} */ (isLevel ? "area" : "band"),
    };
  });
  const several = metric === "step.time" ? "ranks" : "GPUs";
  const note = isLevel ? "the fullest GPU" : `mean of the ${several}, with their range`;
  return {
    unit,
    lines: lines.filter((line) => line.series.length > 0),
    height: 140,
    note: lines.some((line) => line.series.length > 1) ? note : "",
  };
}

/** Call build() once the root is in the page, and again if uPlot comes late. */
export function overlaidCharts(
  /** @type {Run[]} */ runs,
  /** @type {import("./axis.js").TimeAxis} */ axis,
) {
  const grid = element("div", { class: "charts" });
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
    const hasJobs = runs.every((run) => run.hasJob);
    for (const plan of hasJobs ? OVERLAID : [DEVICE_MEMORY, ...OVERLAID.slice(1)]) {
      const content = overlaid(runs, plan);
      if (content.lines.length === 0) continue;
      const chart = new TimeChart(grid, axis, { title: plan.title });
      chart.root.classList.add("half");
      chart.show(content);
      charts.push(chart);
    }
  };
  return { root: element("section", { "aria-label": "Timeline" }, toolbar, grid), build };
}
