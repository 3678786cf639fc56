/** The jobs that run under gputime, with one of them in detail, and the processes on the GPUs. */

import { TimeChart } from "./chart.js";
import { labelOf, narrowed } from "./dashboard_data.js";
import {
  GIBIBYTES,
  TableCard,
  childrenFor,
  momentLayer,
  setText,
  showFigures,
} from "./dashboard_parts.js";
import { element } from "./dom.js";
import {
  BYTES,
  PERCENT,
  SECONDS,
  formatBytes,
  formatCount,
  formatDuration,
  formatEnergy,
  formatShortTime,
  markedText,
} from "./units.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./dashboard_data.js").Job} Job */
/** @typedef {import("./dashboard_data.js").Feed & {job: Job}} JobFeed */

const JOB_CHART_PX = 132;
const OWNER_WORDS = ["unclear", "other", "job", "unclear"];

/** A recorder adds to its file every second, or once in each longer interval. */
export function isSilent(/** @type {import("./dashboard_data.js").Feed} */ feed) {
  return !feed.hasEnded && feed.silence > 3 + 2 * feed.interval;
}

function makeJobRow() {
  const parts = ["pill", "command", "note"].map((name) => element("span", { class: name }));
  return element("button", { type: "button", class: "job" }, ...parts);
}

function showJobRow(/** @type {HTMLElement} */ row, /** @type {JobFeed} */ feed) {
  const { job } = feed;
  const [pill, command, note] = row.children;
  const indices = job.gpus.map((gpu) => gpu.index);
  const list = indices.length > 4 ? `${indices.length} GPUs` : `GPU ${indices.join(", ")}`;
  const tone = job.hasFailed ? "bad" : isSilent(feed) ? "doubtful" : feed.hasEnded ? "" : "good";
  pill.className = `pill ${tone}`;
  setText(pill, isSilent(feed) ? `silent for ${formatDuration(feed.silence)}` : job.outcome);
  setText(command, job.command ?? "(unknown command)");
  const notes = [indices.length > 0 && list, formatDuration(feed.now), job.id?.slice(0, 8)];
  setText(note, notes.filter(Boolean).join(" · "));
  row.title = job.command ?? "";
  row.setAttribute("value", job.id ?? "");
}

/** @returns {[string, string][]} */
function jobFigures(/** @type {Job} */ job) {
  /** @type {[string, import("./dashboard_data.js").Measure, typeof formatBytes][]} */
  const figures = [
    ["Peak on a GPU", job.peakMemory, formatBytes],
    ["Peak allocated", job.peakAllocated, formatBytes],
    ["Steps", job.steps, formatCount],
    ["Median step", job.medianStep, formatShortTime],
    ["Energy", job.energy, formatEnergy],
    ["Out of memory", { value: job.ooms || null, isEstimate: false }, formatCount],
  ];
  return figures
    .filter(([, measure], at) => at === 0 || measure.value !== null)
    .map(([label, measure, format]) => [label, markedText(measure, format)]);
}

/** @returns {import("./chart.js").Content} */
function jobMemory(/** @type {Scene} */ { picture, selected }, /** @type {JobFeed} */ feed) {
  const { job } = feed;
  const gpus = job.gpus.filter(({ index }) => selected === null || index === selected);
  const indices = gpus.map((gpu) => gpu.index);
  const numbers = job.allocators
    .filter(({ gpu }) => selected === null || gpu === selected)
    .map((allocator) => allocator.number);
  const allocator = (/** @type {string} */ metric) =>
    picture.series(feed, metric, numbers, "allocator");
  /** @type {import("./chart.js").Line[]} */
  const lines = [
    {
      label: "From the driver",
      color: "blue",
      style: "plain",
      isEstimate: gpus.some((gpu) => gpu.isEstimate),
      series: picture.series(feed, "job.gpu.memory", indices, "GPU"),
    },
    { label: "Reserved", color: "orange", style: "plain", series: allocator("allocator.reserved") },
    { label: "Allocated", color: "green", series: allocator("allocator.allocated") },
  ];
  const count = Math.max(gpus.length, numbers.length);
  const isPartial = job.allocatorCount > job.allocators.length;
  const notes = [
    count > 1 && `highest of ${count}`,
    isPartial && `the first ${job.allocators.length} of ${job.allocatorCount} allocators`,
    job.allocatorCount === 0 && "no allocator seen",
  ];
  return {
    unit: BYTES,
    height: JOB_CHART_PX,
    note: notes.filter(Boolean).join(", "),
    lines: lines.filter((line) => line.series.length).map((line) => ({ ...line, isLevel: true })),
    ...momentLayer(picture.moments(feed)),
  };
}

/** @returns {import("./chart.js").Content} */
function jobSteps(/** @type {Scene} */ { picture, position }, /** @type {JobFeed} */ feed) {
  const series = picture.series(feed, "step.time", [feed.job.stepPhase]);
  const { marks } = picture.moments(feed);
  const mark = marks.filter(({ time }) => time <= (position ?? Infinity)).at(-1);
  const { stepRank } = feed.job;
  const notes = [stepRank !== null && `rank ${stepRank} only`, mark && `last mark: ${mark.text}`];
  return {
    unit: SECONDS,
    height: JOB_CHART_PX,
    note: notes.filter(Boolean).join(", "),
    lines: [{ label: "From one step's end to the next", color: "green", series }],
    ...momentLayer(picture.moments(feed)),
  };
}

function showPhases(/** @type {TableCard} */ card, /** @type {Job} */ job) {
  /** @type {[string, string][]} */
  const columns = [
    ["Phase", "wide"],
    ["Of a step", "number"],
    ["Mean", "number"],
    ["Peak", "number"],
  ];
  const rows = job.phases.map(({ name, count, time, peak, share }) => [
    name,
    /** @type {[string, number]} */ (
      share === null ? ["", NaN] : [PERCENT.format(share), share / 100]
    ),
    markedText(
      { isEstimate: time.isEstimate, value: count.value ? Number(time.value) / count.value : null },
      formatShortTime,
    ),
    markedText(peak, formatBytes),
  ]);
  const cut = job.phaseCount > rows.length ? `, ${rows.length} of ${job.phaseCount}` : "";
  card.show(columns, rows, { note: `host time, whole run${cut}`, ifEmpty: "" });
}

function showAccount(/** @type {HTMLElement} */ list, /** @type {Job["account"]} */ lines) {
  const make = () => element("div", {}, element("dt"), element("dd"));
  childrenFor(list, lines.length, make).forEach((line, at) =>
    lines[at].forEach((text, part) => setText(line.children[part], text)),
  );
}

function showFindings(/** @type {HTMLElement} */ list, /** @type {Job["findings"]} */ findings) {
  const make = () => element("div", {}, element("p"), element("p", { class: "note" }));
  childrenFor(list, findings.length, make).forEach((entry, at) => {
    entry.className = `finding of-${findings[at].severity}`;
    setText(entry.children[0], findings[at].message);
    setText(entry.children[1], findings[at].advice);
  });
}

export class Jobs {
  root = element("section", { class: "jobs", "aria-label": "Jobs" });
  #list = element("div", { class: "scroll roster" });
  #figures = element("dl", { class: "figures loose" });
  #account = element("dl", { class: "account" });
  #whole = element("p", { class: "note" }, "These figures are of the whole run.");
  #findings = element("div");
  #phases = new TableCard("Phases");
  #memory;
  #steps;
  #chosen = "";

  /** @param {import("./axis.js").TimeAxis} axis @param {() => void} redraw */
  constructor(axis, redraw) {
    const details = element("div", { class: "details" });
    this.#memory = new TimeChart(details, axis, { title: "The job's GPU memory" });
    this.#steps = new TimeChart(details, axis, { title: "Step time" });
    details.append(this.#phases.root);
    this.root.append(
      element(
        "div",
        { class: "card" },
        this.#list,
        this.#figures,
        this.#account,
        this.#whole,
        this.#findings,
      ),
      details,
    );
    this.#list.addEventListener("click", ({ target }) => {
      this.#chosen = /** @type {Element} */ (target).closest("button")?.value ?? this.#chosen;
      redraw();
    });
  }

  show(/** @type {Scene} */ scene) {
    const { feeds } = scene.update;
    const isShown = (/** @type {import("./dashboard_data.js").Feed} */ feed) =>
      feed.job &&
      (feed === feeds[0] ||
        scene.selected === null ||
        feed.job.gpus.some(({ index }) => index === scene.selected));
    const jobs = /** @type {JobFeed[]} */ (feeds.filter(isShown))
      .reverse()
      .sort((a, b) => Number(a.hasEnded) - Number(b.hasEnded));
    this.root.hidden = jobs.length === 0;
    if (this.root.hidden) return;

    const feed = jobs.find(({ job }) => job.id === this.#chosen) ?? jobs[0];
    childrenFor(this.#list, jobs.length, makeJobRow).forEach((row, at) => {
      showJobRow(row, jobs[at]);
      row.setAttribute("aria-pressed", `${jobs[at] === feed}`);
    });
    showFigures(this.#figures, jobFigures(feed.job));
    showAccount(this.#account, feed.job.account);
    this.#whole.hidden = scene.position === null;
    showFindings(this.#findings, feed.isLoading ? [] : feed.job.findings);
    const memory = jobMemory(scene, feed);
    this.#memory.root.hidden = memory.lines.length === 0;
    this.#steps.root.hidden = feed.job.steps.value === null;
    this.#phases.root.hidden = feed.job.phases.length === 0;
    showPhases(this.#phases, feed.job);
    this.#memory.show(memory);
    this.#steps.show(jobSteps(scene, feed));
  }
}

function showLiveProcesses(/** @type {TableCard} */ card, /** @type {Scene} */ { gpus }) {
  /** @type {[string, string][]} */
  const columns = [
    ["GPU", "number"],
    ["PID", "number"],
    ["User", ""],
    ["Memory", "number"],
    ["Busy", "number"],
    ["Command", "wide command"],
  ];
  const rows = narrowed(gpus).flatMap((gpu) =>
    (gpu.processes ?? []).map(({ pid, user, command, memory_bytes: bytes, ...process }) => [
      labelOf(gpu),
      `${pid}`,
      user ?? "n/a",
      /** @type {[string, number]} */ ([
        GIBIBYTES.format(bytes),
        (bytes ?? NaN) / (gpu.memory_total_bytes ?? NaN),
      ]),
      PERCENT.format(process.utilization_percent),
      command ?? "(not visible from here)",
    ]),
  );
  const note = gpus.some((gpu) => gpu.stale && gpu.processes?.length) ? "as last seen" : "";
  const ifEmpty = narrowed(gpus).every((gpu) => gpu.processes)
    ? "The driver lists no process."
    : "The processes are not known.";
  card.show(columns, rows, { note, ifEmpty });
}

/** A recording tells each process's peak, and nothing of who the neighbours are. */
export function showProcesses(/** @type {TableCard} */ card, /** @type {Scene} */ scene) {
  const { job } = scene.update.feeds[0];
  card.root.hidden = scene.gpus.length === 0;
  if (!job) return showLiveProcesses(card, scene);
  /** @type {[string, string][]} */
  const columns = [
    ["GPU", "number"],
    ["PID", "number"],
    ["Whose", ""],
    ["Peak memory", "number"],
    ["Name", "wide command"],
  ];
  const instance = scene.gpus.at(0)?.instance;
  const labels = new Map(narrowed(scene.gpus).map((gpu) => [gpu.instance?.uuid, labelOf(gpu)]));
  const rows = job.processes
    .filter(({ gpu }) => scene.selected === null || gpu === scene.selected)
    .filter(({ migUuid }) => !instance || migUuid === instance.uuid)
    .map(({ gpu, migUuid, pid, owner, peak, name }) => [
      labels.get(migUuid ?? "") ?? `${gpu}`,
      `${pid}`,
      OWNER_WORDS[owner] ?? "unclear",
      GIBIBYTES.format(peak),
      name ?? "n/a",
    ]);
  const cut = job.processCount > job.processes.length ? `, the first ${job.processes.length}` : "";
  card.show(columns, rows, { note: `whole run${cut}`, ifEmpty: "The driver listed no process." });
}
