/** The top of a report. Every figure is the summary's, so it cannot disagree with `show`. */

import { button, element, embedded, themeButton } from "./dom.js";
import { joined } from "./report_findings.js";
import { phaseColor } from "./report_lanes.js";
import { wallTimeCard } from "./report_wall_time.js";
import {
  CORES,
  PERCENT,
  WATTS,
  formatAmount,
  formatBytes,
  formatCount,
  formatDuration,
  formatEnergy,
  formatShortTime,
  markedText,
} from "./units.js";

/** @typedef {import("./report_data.js").Json} Json */
/** @typedef {import("./report_data.js").Run} Run */
/** @typedef {(moment: import("./report_data.js").Moment) => HTMLElement} LinkTo */

const LONGEST_HEADING = 300;

/** As in the summary, a whole is unknown if any part of it is. */
const sumOf = (/** @type {Json[]} */ entries, /** @type {string} */ key) =>
  entries.length > 0 ? entries.reduce((sum, entry) => sum + (entry[key] ?? NaN), 0) : NaN;

/**
 * A figure over the job's GPUs, or over all that were watched if its work may have run unseen.
 * @param {Run} run
 * @param {string} key
 * @param {import("./units.js").Unit} unit Percentages are averaged, and others added.
 */
function overGpus(run, key, unit) {
  const gpus = run.narrowed(
    run.mainGpus.filter((gpu) => run.gpus[gpu].used_by_job !== false),
    key,
  );
  const sum = sumOf(
    gpus.map((gpu) => run.devices[gpu]),
    key,
  );
  const value = unit === PERCENT ? sum / gpus.length : sum;
  const isEstimate = run.hasEstimate(gpus, key);
  const isKnown = !Number.isNaN(value);
  return { value, isKnown, text: markedText({ value, isEstimate }, unit.format) };
}

/** Lines break between the parts of a joined text, and inside one only if they must. */
const unbroken = (/** @type {string} */ text) =>
  text
    .split(/( · |(?<=,) (?=of ))/)
    .map((part, at) =>
      at % 2
        ? part.replace(" ·", "\u00a0·")
        : element("span", { class: "part" }, part.replace(" %", "\u00a0%")),
    );

/**
 * @param {object} parts
 * @param {string} parts.label
 * @param {string} parts.value
 * @param {string | false} [parts.beside]
 * @param {[number, string][]} parts.meter Shares of the whole and their colours, from the left.
 * @param {(string | false)[]} parts.details
 * @param {import("./dom.js").Child} [parts.link]
 */
function tile({ label, value, beside, meter, details, link }) {
  const bars = meter
    .filter(([share]) => share > 0)
    .map(([share, color]) =>
      element("i", { style: `width: ${100 * Math.min(share, 1)}%; background: var(--${color})` }),
    );
  return element(
    "section",
    { class: "card tile", "aria-label": label },
    element("header", {}, element("h2", {}, label), link),
    element("p", {}, element("strong", {}, value), " ", beside && element("span", {}, beside)),
    element("div", { class: bars.length > 0 ? "meter" : "meter empty" }, ...bars),
    ...details.map((detail) => detail && element("p", { class: "note" }, ...unbroken(detail))),
  );
}

function memoryTile(/** @type {Run} */ run, /** @type {LinkTo} */ linkTo) {
  const { summary } = run;
  const gpus = run.mainGpus.filter((gpu) => run.gpus[gpu].used_by_job);
  const used = run.narrowed(gpus, "peak_memory_bytes").map((at) => run.devices[at]);
  // What must fit is the peak on one MIG instance.
  const fullest = [...used].sort((a, b) => b.peak_memory_bytes - a.peak_memory_bytes).at(0);
  const instance = fullest?.place === undefined ? undefined : fullest;
  const peak = instance ? instance.peak_memory_bytes : summary.peak_single_gpu_memory_bytes;
  const capacity = used.find((gpu) => gpu.peak_memory_bytes === peak)?.memory_total_bytes;
  const highest = (/** @type {string} */ key) => {
    const sizes = summary.ranks.map((/** @type {Json} */ rank) => rank[key] ?? -1);
    return sizes.indexOf(Math.max(0, ...sizes));
  };
  const allocator = (/** @type {string} */ kind) => {
    const key = `peak_${kind}_bytes`;
    const at = highest(key);
    const phase = kind === "allocated" && summary.ranks[at]?.peak_phase;
    const text = at >= 0 && `${run.figure(`ranks[${at}].${key}`, formatBytes)} ${kind}`;
    return text && phase ? `${text} in ${phase}` : text;
  };
  const leftover = highest("leftover_cache_bytes");
  return tile({
    label: "Peak GPU memory",
    value: run.figure(
      instance ? `${instance.path}.peak_memory_bytes` : "peak_single_gpu_memory_bytes",
      formatBytes,
    ),
    beside:
      peak !== null &&
      (capacity ? `of ${formatBytes(capacity)}` : fullest?.unified_memory && "unified"),
    meter: [[capacity ? peak / capacity : 0, "blue"]],
    link: peak > 0 && run.charts.peak && linkTo(run.charts.peak),
    details: [
      used.length > 1 &&
        `${run.figure("peak_gpu_memory_bytes", formatBytes)} on all ${used.length} at once`,
      instance !== undefined && `On GPU ${instance.label}, MIG ${instance.profile}`,
      peak === 0 && "The job used no GPU",
      allocator("allocated"),
      used.length < 2 && allocator("reserved"),
      summary.ranks[leftover]?.leftover_cache_bytes > 0 &&
        `${run.figure(`ranks[${leftover}].leftover_cache_bytes`, formatBytes)} is left-over cache`,
    ],
  });
}

/** Without a job, the fullest device's. */
function deviceMemoryTile(/** @type {Run} */ run, /** @type {LinkTo} */ linkTo) {
  const peaks = run.gpus.map((gpu) => gpu.peak_device_memory_bytes ?? -1);
  const at = peaks.indexOf(Math.max(...peaks));
  const capacity = peaks[at] >= 0 && run.gpus[at].memory_total_bytes;
  const where = run.gpus[at]?.index == null ? "" : `, on ${run.gpuName(at)}`;
  return tile({
    label: "Peak GPU memory",
    value: peaks[at] >= 0 ? run.figure(`gpus[${at}].peak_device_memory_bytes`, formatBytes) : "n/a",
    beside: capacity && `of ${formatBytes(capacity)}`,
    meter: [[capacity ? peaks[at] / capacity : 0, "blue"]],
    link: peaks[at] > 0 && run.charts.peak && linkTo(run.charts.peak),
    details: [peaks[at] >= 0 ? `All processes${where}` : "Not recorded"],
  });
}

function utilizationTile(/** @type {Run} */ run) {
  const busy = overGpus(run, "utilization_mean_percent", PERCENT);
  const activity = (/** @type {string} */ label, /** @type {string} */ key) => {
    const figure = overGpus(run, `${key}_activity_mean_percent`, PERCENT);
    return figure.isKnown && `${label} ${figure.text}`;
  };
  const includesOthers =
    run.hasJob &&
    run
      .narrowed(run.mainGpus, "utilization_mean_percent")
      .some((gpu) => !run.devices[gpu].used_by_job || run.devices[gpu].shared);
  return tile({
    label: "GPU utilization",
    value: busy.text,
    beside: busy.isKnown && "of the time",
    meter: [[busy.value / 100, "green"]],
    details: [
      !busy.isKnown && !run.hasJob && "Not recorded",
      run.summary.loop.utilization_mean_percent !== null &&
        `${run.figure("loop.utilization_mean_percent", PERCENT.format)} during the steps`,
      !run.hasJob &&
        busy.isKnown &&
        run.devices.length > 1 &&
        (run.devices.length > run.gpus.length
          ? "Mean of the devices"
          : `Mean of ${run.gpus.length} GPUs`),
      joined([activity("SM", "sm"), activity("tensor cores", "tensor")]),
      busy.isKnown && includesOthers
        ? "Of all processes, not only the job"
        : activity("memory bandwidth", "dram"),
    ],
  });
}

function energyTile(/** @type {Run} */ run) {
  const power = overGpus(run, "power_mean_w", WATTS);
  const limit = overGpus(run, "power_limit_w", WATTS);
  const isTheJobs = run.gpus.some((gpu) => gpu.used_by_job) && power.isKnown;
  const { gpu_hours: hours, gpu_idle_percent: idle, price_per_gpu_hour: price } = run.summary;
  return tile({
    label: "GPU energy",
    value: run.figure("energy_j", formatEnergy),
    meter: [[isTheJobs ? power.value / limit.value : 0, "orange"]],
    details: [
      isTheJobs && `${power.text} on average${limit.isKnown ? `, of ${limit.text}` : ""}`,
      hours > 0 &&
        joined([
          `${run.figure("gpu_hours", formatAmount)} GPU-hours`,
          idle !== null && `${run.figure("gpu_idle_percent", PERCENT.format)} idle`,
        ]),
      price !== null && `Cost ${run.figure("cost", formatAmount)} at ${price} a GPU-hour`,
    ],
  });
}

function deviceEnergyTile(/** @type {Run} */ run) {
  const power = overGpus(run, "power_mean_w", WATTS);
  const limit = overGpus(run, "power_limit_w", WATTS);
  return tile({
    label: "GPU energy",
    value: overGpus(run, "energy_j", { ...WATTS, format: formatEnergy }).text,
    meter: [[power.value / limit.value, "orange"]],
    details: [
      power.isKnown
        ? `${power.text} on average${limit.isKnown ? `, of ${limit.text}` : ""}`
        : "Not recorded",
    ],
  });
}

function callsTile(/** @type {Run} */ run) {
  if (run.summary.calls.count === null) return null;
  return tile({
    label: "Call of the model",
    value: run.figure("calls.median_s", formatShortTime),
    beside: "median",
    meter: [],
    details: [
      `${run.figure("calls.p99_s", formatShortTime)} at the 99th percentile`,
      `${run.figure("calls.count", formatCount)} in all, by the host's clock`,
    ],
  });
}

function stepsTile(/** @type {Run} */ run) {
  const { steps, phases } = run.summary;
  if (steps.count === null) return callsTile(run);
  /** @type {Json[]} */
  const loop = phases.filter((/** @type {Json} */ phase) => phase.loop_percent !== null);
  const share = (/** @type {Json} */ phase) =>
    `${phase.name} ${run.figure(`phases[${phases.indexOf(phase)}].loop_percent`, PERCENT.format)}`;
  const longest = [...loop].sort((a, b) => b.loop_percent - a.loop_percent).slice(0, 2);
  return tile({
    label: "Step time",
    value: run.figure("steps.median_s", formatShortTime),
    beside: "median",
    meter: loop.map((phase) => [phase.loop_percent / 100, phaseColor(phase.name)]),
    details: [
      joined([
        `${run.figure("steps.count", formatCount)} ${steps.count === 1 ? "step" : "steps"}`,
        steps.samples_per_s !== null &&
          `${run.figure("steps.samples_per_s", formatCount)} samples/s`,
        steps.tokens_per_s !== null && `${run.figure("steps.tokens_per_s", formatCount)} tokens/s`,
      ]),
      joined(longest.map(share)),
    ],
  });
}

function hostTile(/** @type {Run} */ run) {
  const { host } = run.summary;
  const room = Math.min(
    host.memory_limit_bytes ?? Infinity,
    host.machine_memory_total_bytes ?? Infinity,
  );
  const perSecond = (/** @type {number | null} */ time) =>
    CORES.format((time ?? NaN) / run.duration);
  const traffic = (/** @type {string} */ verb) =>
    host[`disk_${verb}_bytes`] > 0 &&
    `${run.figure(`host.disk_${verb}_bytes`, formatBytes)} ${verb}`;
  return tile({
    label: "Peak host RAM",
    value: run.figure("host.peak_memory_bytes", formatBytes),
    beside: room < Infinity && host.peak_memory_bytes !== null && `of ${formatBytes(room)}`,
    meter: [[host.peak_memory_bytes / room, "pink"]],
    details: [
      host.cpu_s !== null && `${run.figure("host.cpu_s", perSecond)} on average`,
      joined([traffic("read"), traffic("written")]),
    ],
  });
}

function machineTile(/** @type {Run} */ run) {
  const { host } = run.summary;
  const [peak, total] = [host.machine_peak_memory_bytes, host.machine_memory_total_bytes];
  if (peak === null) return null;
  return tile({
    label: "Peak host RAM",
    value: formatBytes(peak),
    beside: total !== null && `of ${formatBytes(total)}`,
    meter: [[total ? peak / total : 0, "pink"]],
    details: [
      host.machine_cpu_mean_percent !== null &&
        `CPU ${run.figure("host.machine_cpu_mean_percent", PERCENT.format)} busy`,
    ],
  });
}

/** Such as "8 × H100 80GB". */
function hardware(/** @type {Run} */ run) {
  const names = run.mainGpus.map(
    (gpu) => run.gpus[gpu].name ?? (run.hasJob ? "unknown GPU" : "GPU"),
  );
  return [...new Set(names)].map((name) => {
    const count = names.filter((each) => each === name).length;
    return count > 1 || name === "GPU" ? `${count} × ${name}` : name;
  });
}

/** How it ended, where it ran, and its tags. */
export function runFacts(/** @type {Run} */ run) {
  const { summary, charts } = run;
  const hasFailed = summary.signal !== null || (summary.exit_code ?? 0) !== 0;
  const tone = summary.exit_code === 0 ? "good" : hasFailed ? "error" : "note";
  const start =
    summary.started_at !== null &&
    new Date(summary.started_at * 1000).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    });
  const facts = [
    formatDuration(summary.duration_s),
    charts.job,
    ...hardware(run),
    charts.hostname,
    start,
  ];
  const tags = Object.entries(summary.tags).map(([key, value]) =>
    element("span", { class: "badge" }, `${key}=${value}`),
  );
  return element(
    "p",
    {},
    element("span", { class: `badge outcome is-${tone}` }, charts.outcome),
    element("span", {}, ...unbroken(joined(facts))),
    ...tags,
  );
}

/** A command of many lines would push the verdict out of sight, so it opens on request. */
export function commandHeading(/** @type {string} */ command) {
  const letters = [...command];
  if (letters.length <= LONGEST_HEADING) return [element("h1", {}, command)];
  const heading = element("h1", {}, `${letters.slice(0, LONGEST_HEADING).join("")}…`);
  const showAll = () => {
    heading.textContent = command;
    more.remove();
  };
  const more = button("Show the whole command", showAll, { class: "link" });
  return [heading, more];
}

export function verdict(/** @type {Run} */ run, /** @type {LinkTo} */ linkTo) {
  const { isRedacted } = embedded("about");
  return [
    element(
      "header",
      { class: "top" },
      element("div", { class: "brand" }, element("b", {}, "gputime"), " report", themeButton()),
      ...commandHeading(isRedacted ? "A redacted run" : run.charts.command || "(unknown command)"),
      runFacts(run),
      isRedacted &&
        element(
          "p",
          { class: "note" },
          "Commands, paths, source lines, messages and tags are left out. Numbers stand for the " +
            "names of hosts, processes, files, functions, kernels, phases and marks, and for UUIDs.",
        ),
    ),
    !run.isOfTraces &&
      element(
        "div",
        { class: "tiles" },
        run.hasJob ? memoryTile(run, linkTo) : deviceMemoryTile(run, linkTo),
        utilizationTile(run),
        run.hasJob ? energyTile(run) : deviceEnergyTile(run),
        stepsTile(run),
        run.hasJob ? hostTile(run) : machineTile(run),
        wallTimeCard(run),
      ),
  ];
}
