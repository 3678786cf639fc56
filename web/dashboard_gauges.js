/** The charts of the GPUs and the host, each under its Current, Min, Max and Avg. */

import { SceneChart, figuresEnd, limitLine, peakLines } from "./dashboard_chart.js";
import { NOBODY, labelOf, narrowed } from "./dashboard_data.js";
import { GIBIBYTES, listed, setText, showFigures } from "./dashboard_parts.js";
import { element } from "./dom.js";
import { scaleSeries, statistics } from "./series.js";
import { CELSIUS, CORES, PERCENT, WATTS, fixed, formatBytes, markedText } from "./units.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./axis.js").TimeAxis} TimeAxis */
/** @typedef {import("./chart.js").Line} Line */

/**
 * The figures are those of the first line. A peak is one that the line does not reach.
 * @typedef {import("./dashboard_chart.js").SceneContent & {current: number | null}
 *   & {isEstimate?: boolean, peak?: import("./dashboard_data.js").Measure}} Gauge
 */

export const GPU_MEMORY = "Memory used (GiB)";
export const UTILIZATION = "Utilization (%)";
export const POWER = "Power (W)";
export const TEMPERATURE = "Temperature (°C)";
export const HOST_RAM = "Host RAM (GiB)";

const RAGGED_S = 2;

/** @type {import("./units.js").Unit} */
const FINE_PERCENT = {
  ...PERCENT,
  top: 1,
  format: (value) => (value == null || Number.isNaN(value) ? "n/a" : `${fixed(value, 1)} %`),
};

function meanOfKnown(/** @type {(number | null)[]} */ values) {
  const known = values.filter((value) => value !== null && Number.isFinite(value)).map(Number);
  return known.length > 0 ? known.reduce((sum, value) => sum + value) / known.length : null;
}

function highestKnown(/** @type {(number | null)[]} */ values) {
  const known = values.filter((value) => value !== null && Number.isFinite(value)).map(Number);
  return known.length > 0 ? Math.max(...known) : null;
}

/**
 * @param {Scene} scene
 * @param {(gpu: import("./dashboard_data.js").Gpu) => number | null} read
 * @param {{isLevel?: boolean}} [options] Of several GPUs a level is the highest, and not the mean.
 */
function gpuPresent({ gpus }, read, { isLevel = false } = {}) {
  const fresh = gpus.filter((gpu) => !gpu.stale);
  const age = Math.min(...gpus.map((gpu) => gpu.age_s ?? Infinity));
  const isStale = fresh.length === 0;
  const isOneCard = gpus.every(({ index }) => index === gpus[0].index);
  const all = isOneCard
    ? `${gpus.length} instances of GPU ${labelOf({ ...gpus[0], instance: undefined })}`
    : `${gpus.length} ${gpus.some((gpu) => gpu.instance) ? "devices" : "GPUs"}`;
  const whose = gpus.length > 1 ? all : `GPU ${labelOf(gpus[0])}`;
  const names = [...new Set(gpus.map((gpu) => gpu.name))];
  return {
    current: (isLevel ? highestKnown : meanOfKnown)((isStale ? gpus : fresh).map(read)),
    note: gpus.length > 1 ? `the ${isLevel ? "fullest" : "mean"} of ${all}` : whose,
    subject: listed([whose, names.length === 1 && names[0]]),
    age: isStale && age < Infinity ? age : null,
  };
}

/**
 * The newest readings of several GPUs end at different times, and there the mean of the few would
 * pass for that of all. So that part waits for the next update.
 * @param {import("./series.js").Series[]} all
 */
function inStep(all) {
  const ends = all.map(({ end }) => end[end.length - 1] ?? -Infinity);
  const newest = Math.max(...ends);
  const common = Math.min(...ends.filter((end) => end > newest - RAGGED_S));
  return all.map((series) => {
    const start = Array.from(series.start).filter((time) => time < common);
    return { ...series, start, end: start.map((_, at) => Math.min(series.end[at], common)) };
  });
}

/** Several GPUs are drawn as a band, with a line at their mean, or for memory at the fullest. */
function gpuLine(
  /** @type {Scene} */ { gpus, picture, update },
  /** @type {string} */ metric,
  /** @type {string} */ label,
  /** @type {string} */ color,
) {
  const all = gpus.flatMap((gpu) => picture.deviceSeries(update.feeds[0], metric, gpu));
  const series = all.length > 1 && !update.feeds[0].hasEnded ? inStep(all) : all;
  const isLevel = metric === "gpu.memory.used";
  const style = isLevel && gpus.length === 1 ? "area" : "band";
  return /** @type {Line} */ ({ label, color, series, isLevel, style });
}

/**
 * Each GPU's used memory in another form, where its total is known.
 * @param {Scene} scene
 * @param {(used: import("./series.js").Series, total: number) => import("./series.js").Series} form
 */
function fromCapacity({ gpus, picture, update }, form) {
  return gpus.flatMap((gpu) => {
    const total = gpu.memory_total_bytes;
    if (!total) return [];
    return picture
      .deviceSeries(update.feeds[0], "gpu.memory.used", gpu)
      .map((used) => form(used, total));
  });
}

const wholeCards = (/** @type {Scene} */ scene) => ({
  ...scene,
  gpus: scene.gpus.map((gpu) => ({ ...gpu, instance: undefined })),
});

/** For what MIG instances have of their own. */
const ofInstances =
  (/** @type {(scene: Scene) => Gauge} */ gauge) => (/** @type {Scene} */ scene) =>
    gauge({ ...scene, gpus: narrowed(scene.gpus) });

/** @returns {Gauge} */
function memoryGauge(/** @type {Scene} */ scene) {
  const free = fromCapacity(scene, (used, total) => {
    const rest = (/** @type {ArrayLike<number>} */ values) =>
      Array.from(values, (value) => total - value);
    return { ...used, min: rest(used.max), mean: rest(used.mean), max: rest(used.min) };
  });
  const totals = scene.gpus.map((gpu) => gpu.memory_total_bytes);
  const present = gpuPresent(scene, (gpu) => gpu.memory_used_bytes, { isLevel: true });
  const total = new Set(totals).size === 1 && totals[0];
  const capacity = total && `${formatBytes(total)} ${totals.length > 1 ? "each" : "in all"}`;
  return {
    unit: GIBIBYTES,
    lines: [
      gpuLine(scene, "gpu.memory.used", "Used", "blue"),
      {
        label: "Free",
        color: "green",
        style: "plain",
        isLevel: true,
        isRemainder: true,
        isContext: true,
        series: free,
      },
      limitLine("Total", totals),
    ],
    ...present,
    note: listed([present.note, capacity]),
    moments: scene.picture.moments(scene.update.feeds[0]),
  };
}

/** @returns {Gauge} */
function fullnessGauge(/** @type {Scene} */ scene) {
  const series = fromCapacity(scene, (used, total) => scaleSeries(used, 100 / total));
  return {
    unit: FINE_PERCENT,
    lines: [
      { ...gpuLine(scene, "gpu.memory.used", "Share of the total", "pink"), series },
      limitLine("Full", [100]),
    ],
    ...gpuPresent(
      scene,
      (gpu) =>
        gpu.memory_used_bytes === null || !gpu.memory_total_bytes
          ? null
          : (100 * gpu.memory_used_bytes) / gpu.memory_total_bytes,
      { isLevel: true },
    ),
  };
}

/** @returns {Gauge} */
function utilizationGauge(/** @type {Scene} */ scene) {
  return {
    unit: PERCENT,
    lines: [gpuLine(scene, "gpu.utilization", "Time with a kernel running", "green")],
    ...gpuPresent(scene, (gpu) => gpu.utilization_percent),
    isEstimate: scene.gpus.some((gpu) => gpu.utilization_estimated),
    moments: { ...scene.picture.moments(scene.update.feeds[0]), marks: [] },
  };
}

/** @returns {Gauge} */
function powerGauge(/** @type {Scene} */ scene) {
  const limits = scene.gpus.map((gpu) => gpu.power_limit_w);
  return {
    unit: WATTS,
    lines: [
      gpuLine(scene, "gpu.power", "Draw", "orange"),
      limitLine(scene.update.feeds[0].hasEnded ? "Limit at the end" : "Limit now", limits),
    ],
    ...gpuPresent(wholeCards(scene), (gpu) => gpu.power_w),
  };
}

/** @returns {Gauge} */
function temperatureGauge(/** @type {Scene} */ scene) {
  return {
    unit: { ...CELSIUS, top: 80 },
    lines: [gpuLine(scene, "gpu.temperature", "Chip", "red")],
    ...gpuPresent(wholeCards(scene), (gpu) => gpu.temperature_c),
  };
}

/** The recording of a whole machine has none. */
const ownJob = (/** @type {import("./dashboard_data.js").Feed} */ { job }) =>
  job?.kind === "job" ? job : null;

/** A recording has the job's CPU time, and the live machine that of all processes. @returns {Gauge} */
function cpuGauge(/** @type {Scene} */ { picture, update }) {
  const [feed] = update.feeds;
  const job = ownJob(feed);
  const metric = job ? "job.cpu.time" : "host.cpu.utilization";
  const series = picture.series(feed, metric, [NOBODY]);
  return {
    unit: job ? { ...CORES, top: 1 } : PERCENT,
    lines: [{ label: job ? "The job" : "All cores", color: "yellow", series }],
    note: job ? "the job" : "whole machine",
    current: job ? job.cores : update.status.host.cpu_percent,
  };
}

/** @returns {Gauge} */
function ramGauge(/** @type {Scene} */ scene, /** @type {TimeAxis} */ axis) {
  const { picture, update } = scene;
  const [feed] = update.feeds;
  const { host } = update.status;
  /** @returns {Line} */
  const level = (/** @type {string} */ label, /** @type {string} */ metric) => {
    const series = picture.series(feed, metric, [NOBODY]);
    return { label, color: "blue", style: "area", isLevel: true, series };
  };
  const job = ownJob(feed);
  const machine = level("Whole machine", "host.memory.used");
  const total = limitLine("Total", [host.memory_total_bytes]);
  const capacity = host.memory_total_bytes && formatBytes(host.memory_total_bytes);
  const note = listed([job ? "the job" : "whole machine", capacity && `${capacity} installed`]);
  if (!job)
    return { unit: GIBIBYTES, lines: [machine, total], note, current: host.memory_used_bytes };
  const own = level("The job", "job.host.memory");
  const peaks = peakLines(scene, axis, feed, own, job.peakHostMemory);
  return {
    unit: GIBIBYTES,
    lines: [own, ...peaks, { ...machine, color: "sky", style: "plain", isContext: true }, total],
    note,
    current: job.memory,
    peak: peaks.length > 0 ? job.peakHostMemory : undefined,
  };
}

/** @param {Gauge} gauge @param {Scene} scene @param {TimeAxis} axis @returns {[string, string][]} */
function gaugeFigures({ lines: [line], unit, current, age, peak, isEstimate }, scene, axis) {
  const [feed] = scene.update.feeds;
  const { min, mean, max } = statistics(line.series, axis.from, figuresEnd(scene, axis));
  // Until a zoom's detail has come, or without a server, the extremes may lie outside the range.
  const isCoarse = scene.picture.update.cell > axis.to - axis.from && min < max;
  const extreme = (/** @type {number} */ value) => ({ value, isEstimate: isCoarse });
  // A recording keeps only the extremes of memory within each of its rows.
  const isMeanEstimate = isEstimate || isCoarse || (Boolean(feed.job) && line.isLevel && min < max);
  const isOld = feed.hasEnded ? scene.position === null : (age ?? scene.lostFor) !== null;
  // The newest reading can be ahead of the line, and must not lie outside Min and Max.
  const newest = !feed.hasEnded && !isOld && !axis.isZoomed && current !== null ? [current] : [];
  return [
    [isOld ? "Last" : "Current", markedText({ value: current, isEstimate }, unit.format)],
    ["Min", markedText(extreme(Math.min(min, ...newest)), unit.format)],
    ["Max", markedText(peak ?? extreme(Math.max(max, ...newest)), unit.format)],
    // The line of several GPUs' memory is the fullest one's, and lies far above their mean.
    [
      line.isLevel && line.series.length > 1 ? "Avg of all" : "Avg",
      markedText({ value: mean, isEstimate: isMeanEstimate }, unit.format),
    ],
  ];
}

/** @typedef {(scene: Scene, axis: TimeAxis) => Gauge} Compose */

/** Rows of charts: each chart's title, its name in a sentence, and what it draws. */
const GAUGE_ROWS = /** @type {Record<string, [string, string, Compose][]>} */ ({
  "Memory and utilization": [
    [GPU_MEMORY, "GPU memory", ofInstances(memoryGauge)],
    ["Memory used (%)", "the share of GPU memory", ofInstances(fullnessGauge)],
    [UTILIZATION, "utilization", ofInstances(utilizationGauge)],
  ],
  Sensors: [
    [POWER, "power", powerGauge],
    [TEMPERATURE, "temperature", temperatureGauge],
  ],
  Host: [
    ["Host CPU", "host CPU", cpuGauge],
    [HOST_RAM, "host RAM", ramGauge],
  ],
});

const noteOnAll = (/** @type {string} */ noun) =>
  `With all ${noun}s shown, a line and its first figure are the mean of the ${noun}s, or for memory ` +
  `the fullest ${noun}. The band goes from the lowest ${noun} to the highest, as do Min and Max.`;

export class Gauges {
  #about = element("p", { class: "note" });
  #missing = element("p", { class: "note" });
  root = element("div", { class: "gauges" }, this.#about, this.#missing);
  #rows;

  constructor(/** @type {import("./dashboard_chart.js").ChartGroup} */ group) {
    this.#rows = Object.entries(GAUGE_ROWS).map(([name, kinds]) => {
      const root = element("section", { class: "charts", "aria-label": name });
      const cards = kinds.map(([title, noun, compose]) => {
        const card = new SceneChart(root, group, title, compose);
        const figures = element("dl", { class: "figures" });
        card.chart.holder.before(figures);
        return { card, figures, noun };
      });
      this.root.append(root);
      return { cards, needsGpu: name !== "Host" };
    });
  }

  show(/** @type {Scene} */ scene) {
    /** @type {[string[], string[]]} */
    const [missing, zero] = [[], []];
    for (const { cards, needsGpu } of this.#rows)
      for (const { card, figures, noun } of cards) {
        if (needsGpu && scene.gpus.length === 0) {
          card.hide();
          continue;
        }
        if (card.isZeroThroughout(scene)) {
          card.hide();
          zero.push(noun);
          continue;
        }
        const gauge = card.show(scene);
        if (gauge) showFigures(figures, gaugeFigures(gauge, scene, card.chart.axis));
        else missing.push(noun);
      }
    this.#about.hidden = narrowed(scene.gpus).length < 2;
    setText(this.#about, noteOnAll(scene.gpus.length > 1 ? "GPU" : "instance"));
    const reasons = [
      zero.length > 0 && `Zero for the whole run, and so not drawn: ${listed(zero)}.`,
      missing.length > 0 && scene.gpus.length > 0 && `Not measured: ${listed(missing)}.`,
    ];
    this.#missing.hidden = !reasons.some(Boolean);
    setText(this.#missing, listed(reasons, " "));
  }
}
