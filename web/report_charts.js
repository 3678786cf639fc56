/**
 * Which line charts a report has, and what each shows for the GPUs that are chosen. Lines that need
 * code are here. The metric table (src/model/metric.h) adds the others, to any chart or a new one.
 */

import { isPerGpu, limitLine, lineOf, memoryLines } from "./report_chart_lines.js";
import { joined } from "./report_findings.js";
import { HOST_PLANS } from "./report_host_charts.js";
import { peakLines } from "./report_peak_line.js";
import { constantSeries, measuredTime, statistics } from "./series.js";
import { MODEL } from "./tables.js";
import { BYTE_RATE, CELSIUS, MEGAHERTZ, PERCENT, SECONDS, WATTS, unitNamed } from "./units.js";

/** @typedef {import("./chart.js").Line} Line */
/** @typedef {import("./chart.js").Content} Content */
/** @typedef {import("./report_chart_lines.js").View} View */
/** @typedef {import("./report_chart_lines.js").ChartPlan} ChartPlan */

/** A line that was measured for less of the time than this has a mean that does not compare. */
const MOST_OF_THE_TIME = 0.98;
const LINE_COLORS = ["blue", "orange", "green", "pink", "sky", "red"];

/** For what MIG instances have of their own. @returns {View} */
function ofInstances(/** @type {View} */ view, /** @type {string} */ key) {
  const { run, gpus, instance } = view;
  return { ...view, gpus: instance === null ? run.narrowed(gpus, key) : [instance] };
}

const nounFor = (/** @type {View} */ { run, gpus }) =>
  gpus.some((gpu) => gpu >= run.gpus.length) ? "devices" : "GPUs";

const meanOfGpus = (/** @type {View} */ view) =>
  view.gpus.length > 1 ? `mean of ${view.gpus.length} ${nounFor(view)}, with their range` : "";

/**
 * An allocator is read only once it exists, so its mean can stand above that of the job, which
 * includes the start.
 * @returns {Line}
 */
function withTimeMeasured(/** @type {View} */ { axis }, /** @type {Line} */ line) {
  const remark = () => {
    const share = measuredTime(line.series, axis.from, axis.to) / (axis.to - axis.from);
    return share > 0 && share < MOST_OF_THE_TIME
      ? `read for only ${PERCENT.format(100 * share)} of this time`
      : "";
  };
  return { ...line, remark };
}

/** @returns {Content} */
function gpuMemory(/** @type {View} */ whole) {
  const view = ofInstances(whole, "memory_total_bytes");
  const { run, gpus } = view;
  // An allocator's series is its GPU's, and it fills the instance that is shown there.
  const shownFor = (/** @type {number | null} */ gpu) =>
    gpus.find((each) => each === gpu || run.devices[each].parent === gpu) ?? gpus[0];
  const capacityOf = (/** @type {any} */ { gpu }) => run.devices[shownFor(gpu)]?.memory_total_bytes;
  const isOthers = (/** @type {number} */ at) =>
    at >= run.gpus.length && !run.devices[at].used_by_job;
  const allocators = {
    ...whole,
    gpus: whole.instance !== null && isOthers(whole.instance) ? [] : whole.gpus,
  };
  const capacities = gpus
    .filter((gpu) => capacityOf({ gpu }) > 0)
    .map((gpu) => ({
      ...constantSeries(capacityOf({ gpu }), 0, run.duration),
      gpu,
      source: run.gpuName(gpu),
    }));
  // Where the summary does not know the job's memory, its rows are not to be believed either.
  const known = {
    ...view,
    gpus: gpus.filter((gpu) => run.devices[gpu].peak_memory_bytes !== null && !isOthers(gpu)),
  };
  const isLevel = true;
  const job = lineOf(known, "The job", "blue", "job.gpu.memory", {
    isLevel,
    style: "area",
    key: "peak_memory_bytes",
  });
  const [fullest] = [...known.gpus].sort(
    (a, b) => run.devices[b].peak_memory_bytes - run.devices[a].peak_memory_bytes,
  );
  const ranksShare = run.summary.recordings.length > run.summary.nodes.length;
  const peak = peakLines(run, job.series, run.devices[fullest]?.peak_memory_bytes ?? null, {
    color: "blue",
    isEstimate: job.isEstimate,
    ...(ranksShare && { remark: () => "of its ranks together" }),
  }).map((line) => ({ ...line, series: line.series.map((each) => ({ ...each, gpu: fullest })) }));
  const [reserved, allocated] = [
    lineOf(allocators, "Reserved", "orange", "allocator.reserved", { isLevel, style: "plain" }),
    lineOf(allocators, "Allocated", "green", "allocator.allocated", { isLevel }),
  ].map((line) => withTimeMeasured(view, line));
  const lines = [
    limitLine("Capacity", capacities),
    lineOf(view, "All processes", "gray", "gpu.memory.used", {
      isLevel,
      // After an OOM, what others held matters as much as the job's own.
      isContext: run.summary.ooms.length === 0,
      style: "plain",
      key: "peak_device_memory_bytes",
    }),
    job,
    ...peak,
    reserved,
    allocated,
  ];
  return {
    ...memoryLines(view, lines, capacityOf),
    subject: run.describeGpus(gpus),
    height: 190,
    note: joined([
      gpus.length > 1 && `the fullest of ${gpus.length} ${nounFor(view)}`,
      gpus.length === 1 &&
        gpus[0] >= run.gpus.length &&
        `${run.gpuName(gpus[0])}, MIG ${run.devices[gpus[0]].profile}`,
      gpus.some((gpu) => run.devices[gpu].unified_memory) && "unified: part of the host's RAM",
      allocated.series.length > gpus.length && "reserved and allocated are the largest process's",
    ]),
  };
}

/** @returns {Content} */
function utilization(/** @type {View} */ whole) {
  const key = "utilization_mean_percent";
  const view = ofInstances(whole, key);
  return {
    unit: PERCENT,
    height: 130,
    subject: view.run.describeGpus(view.gpus),
    note: meanOfGpus(view),
    lines: [
      lineOf(view, "Kernel running", "green", "gpu.utilization", { key }),
      lineOf(view, "SM activity", "blue", "gpu.sm.activity", {
        style: "plain",
        key: "sm_activity_mean_percent",
      }),
      lineOf(view, "Tensor cores", "pink", "gpu.tensor.activity", {
        style: "plain",
        key: "tensor_activity_mean_percent",
      }),
    ],
  };
}

/** @type {ChartPlan[]} */
const CHART_PLANS = [
  { title: "GPU memory", content: gpuMemory, isWide: true, hasPercent: true, labelsEvents: true },
  { title: "Utilization", content: utilization, isWide: true },
  {
    title: "Step time",
    content: (view) => ({
      unit: SECONDS,
      subject: "",
      note: `host time${view.run.seriesOf("step.time").length > 1 ? ", all ranks" : ""}`,
      lines: [lineOf(view, "Step", "blue", "step.time")],
    }),
  },
  {
    title: "Power",
    showsThrottling: true,
    content: (view) => ({
      unit: WATTS,
      note: meanOfGpus(view),
      lines: [
        limitLine("Limit", view.run.seriesOf("gpu.power.limit", view.gpus)),
        lineOf(view, "Draw", "orange", "gpu.power", { key: "power_max_w" }),
      ],
    }),
  },
  {
    title: "Temperature",
    showsThrottling: true,
    colors: ["red", "sky"],
    content: (view) => ({ unit: CELSIUS, note: meanOfGpus(view), lines: [] }),
  },
  {
    title: "Clocks",
    showsThrottling: true,
    content: (view) => ({ unit: MEGAHERTZ, note: meanOfGpus(view), lines: [] }),
  },
  ...HOST_PLANS,
  {
    title: "PCIe and NVLink",
    content: (view) => ({ unit: BYTE_RATE, note: meanOfGpus(view), lines: [] }),
  },
];

/** @typedef {import("./tables.js").MetricLine} MetricLine */

const metricLinesOf = (/** @type {string} */ title) =>
  MODEL.lines.filter(({ chart }) => chart === title).sort((a, b) => a.position - b.position);

/** @returns {ChartPlan} */
function withMetricLines(/** @type {ChartPlan} */ plan) {
  const colors = [...(plan.colors ?? []), ...LINE_COLORS];
  return {
    ...plan,
    content(view) {
      const content = plan.content(view);
      const added = metricLinesOf(view.inPercent ? "" : plan.title).map((line) =>
        lineOf(view, line.label, colors[line.position % colors.length], line.metric, {
          isLevel: line.isLevel,
          key: line.key ?? undefined,
        }),
      );
      return { ...content, lines: [...content.lines, ...added] };
    },
  };
}

/** The key of a GPU's figure in the summary: that of gpu.dram.activity starts with dram_activity_. */
function summaryKeyOf(/** @type {View} */ { run }, /** @type {MetricLine} */ { metric, key }) {
  const stem = `${metric.replace(/^gpu\./, "").replaceAll(".", "_")}_`;
  return key ?? Object.keys(run.gpus[0] ?? {}).find((each) => each.startsWith(stem));
}

/** A chart that only the metric table names. Its first line gives the unit. @returns {Content} */
function metricChart(/** @type {View} */ whole, /** @type {MetricLine[]} */ lines) {
  const [{ metric, unit, isLevel, isSum }] = lines;
  const own = ofInstances(whole, summaryKeyOf(whole, lines[0]) ?? "");
  const view = whole.run.seriesOf(metric, own.gpus).length > 0 ? own : whole;
  const note = isLevel && view.gpus.length > 1 ? "the highest of the GPUs" : meanOfGpus(view);
  const colors = ["sky", ...LINE_COLORS];
  return {
    unit: unitNamed(isSum ? `${unit}/s` : unit),
    note: isPerGpu(metric) ? note : "",
    subject: isPerGpu(metric) ? view.run.describeGpus(view.gpus) : "",
    lines: lines.map((line, at) =>
      lineOf(view, line.label, colors[at % colors.length], line.metric, {
        isLevel: line.isLevel,
        key: summaryKeyOf(view, line),
      }),
    ),
  };
}

/**
 * The charts above, and then the metric table's, unless they stayed at 0 as counts of errors do.
 * @param {import("./report_data.js").Run} run
 * @returns {ChartPlan[]}
 */
export function chartPlans(run) {
  const hasValues = (/** @type {MetricLine} */ { metric }) =>
    statistics(run.seriesOf(metric), 0, run.duration).max > 0;
  const others = [...new Set(MODEL.lines.map((line) => line.chart))]
    .filter((title) => CHART_PLANS.every((plan) => plan.title !== title))
    .filter((title) => metricLinesOf(title).some(hasValues))
    .map((title) => ({
      title,
      content: (/** @type {View} */ view) => metricChart(view, metricLinesOf(title)),
    }));
  return [...CHART_PLANS.map(withMetricLines), ...others];
}
