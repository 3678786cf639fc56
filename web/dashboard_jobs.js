/** The jobs that run under gputime, with one of them in detail. */

import { SceneChart } from "./dashboard_chart.js";
import { isSilent, jobDevices, labelOf, narrowestDevices, shortId } from "./dashboard_data.js";
import { Findings } from "./dashboard_findings.js";
import { JOB_MEMORY, STEP_TIME, jobMemory, jobPeak, jobSteps } from "./dashboard_job_charts.js";
import { nameDevices } from "./dashboard_job_charts.js";
import { TableCard, ageNote, childrenFor, listed } from "./dashboard_parts.js";
import { setText, showFigures } from "./dashboard_parts.js";
import { button, element } from "./dom.js";
import {
  PERCENT,
  formatBytes,
  formatCount,
  formatDuration,
  formatEnergy,
  formatShortTime,
  markedText,
} from "./units.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./dashboard_data.js").Job} Job */
/** @typedef {import("./dashboard_data.js").JobFeed} JobFeed */

const JOBS_AT_FIRST = 6;

function makeJobRow() {
  const names = ["pill", "id", "command", "held", "note"];
  const parts = names.map((name) => element("span", { class: name }));
  return element("button", { type: "button", class: "job" }, ...parts);
}

/** What the job holds now, on the selected device or on all of its GPUs together. */
function heldText(/** @type {Scene} */ scene, /** @type {JobFeed} */ feed) {
  const devices = jobDevices(feed.job, scene.selected);
  const value = devices.reduce((sum, { memory }) => sum + (memory ?? NaN), 0);
  const isEstimate = devices.some((device) => device.isEstimate);
  const where = nameDevices(scene, scene.selected ? devices : narrowestDevices(feed.job));
  if (devices.length === 0 || Number.isNaN(value) || isSilent(feed)) return where;
  return `${markedText({ value, isEstimate }, formatBytes)} on ${where}`;
}

/** @param {HTMLElement} row @param {Scene} scene @param {JobFeed} feed */
function showJobRow(row, scene, feed) {
  const { job } = feed;
  const [pill, id, command, held, note] = row.children;
  const isUnsure = !feed.hasEnded && (isSilent(feed) || scene.lostFor !== null);
  const tone = job.hasFailed ? "bad" : isUnsure ? "doubtful" : feed.hasEnded ? "" : "good";
  const outcome = listed([job.outcome, isUnsure && ageNote(scene.lostFor)], " ");
  pill.className = `pill ${tone}`;
  setText(pill, isSilent(feed) ? `silent for ${formatDuration(feed.silence)}` : outcome);
  setText(id, shortId(job));
  setText(command, job.command ?? "(unknown command)");
  setText(held, heldText(scene, feed));
  setText(note, listed([job.launch, formatDuration(feed.now)], " · "));
  row.setAttribute("value", job.id ?? "");
}

function peakLabel(/** @type {Job} */ job, /** @type {Scene} */ { selected, update }) {
  if (job.kind !== "job")
    return update.status.gpus.length > 1 ? "Peak on one GPU, all processes" : "Peak, all processes";
  const devices = jobDevices(job, selected);
  if (selected && devices.length > 0) return `Peak on GPU ${labelOf(selected)}`;
  return jobDevices(job, null).length > 1 ? "Peak on one GPU" : "Peak GPU memory";
}

/** @returns {[string, string][]} */
function jobFigures(/** @type {Job} */ job, /** @type {Scene} */ scene) {
  const isOneOfSeveral = scene.selected && jobDevices(job, null).length > 1;
  /** @type {[string, import("./dashboard_data.js").Measure, typeof formatBytes][]} */
  const figures = [
    [peakLabel(job, scene), jobPeak(job, scene.selected), formatBytes],
    [`Peak allocated${isOneOfSeveral ? ", any GPU" : ""}`, job.peakAllocated, formatBytes],
    ["Peak host RAM", job.peakHostMemory, formatBytes],
    ["Steps", job.steps, formatCount],
    ["Median step", job.medianStep, formatShortTime],
    ["Energy", job.energy, formatEnergy],
    ["Out-of-memory errors", { value: job.ooms || null, isEstimate: false }, formatCount],
  ];
  return figures
    .filter(([, measure]) => measure.value !== null)
    .map(([label, measure, format]) => [label, markedText(measure, format)]);
}

/** @returns {[string, number]} A cell with a bar. */
const shareCell = (/** @type {number | null} */ share) =>
  share === null
    ? ["", NaN]
    : [share > 0 && share < 0.5 ? "<1 %" : PERCENT.format(share), share / 100];

function showPhases(/** @type {TableCard} */ card, /** @type {Job} */ job) {
  /** @type {[string, string][]} */
  const columns = [
    ["Phase", "wide"],
    ["Of a step", "number"],
    ["Mean time", "number"],
  ];
  if (job.phases.some(({ peak }) => peak.value !== null)) columns.push(["Peak", "number"]);
  const rows = job.phases.map(({ name, count, time, peak, share }) => [
    name,
    shareCell(share),
    markedText(
      { isEstimate: time.isEstimate, value: count.value ? Number(time.value) / count.value : null },
      formatShortTime,
    ),
    // A lower bound of nothing says nothing.
    peak.isLowerBound && !peak.value ? "n/a" : markedText(peak, formatBytes),
  ]);
  const cut = job.phaseCount > rows.length && `${rows.length} of ${job.phaseCount}`;
  card.root.hidden = rows.length === 0;
  card.show(columns, rows, {
    note: listed(["time on the host and allocated memory, whole run", cut]),
  });
}

function showProfile(/** @type {TableCard} */ card, /** @type {Job} */ { profile }) {
  card.root.hidden = !profile?.kernels.length;
  if (!profile) return;
  const { isOfGpu, kernels, rank, steps } = profile;
  /** @type {[string, string][]} */
  const columns = [
    [isOfGpu ? "Kernel" : "Operator on the CPU", "wide command"],
    [steps ? "Of a step" : "Of the trace", "number"],
    [steps ? "Time in a step" : "Time", "number"],
  ];
  const rows = kernels.map(({ name, time, share }) => [
    name ?? "(others)",
    shareCell(share),
    formatShortTime(time),
  ]);
  const notes = [
    "what took the most time",
    steps && `in ${steps} traced steps`,
    rank && `of rank ${rank}`,
  ];
  card.show(columns, rows, { note: listed(notes, " ") });
}

function showAccount(/** @type {HTMLElement} */ list, /** @type {Job["account"]} */ lines) {
  const make = () => element("div", {}, element("dt"), element("dd"));
  childrenFor(list, lines.length, make).forEach((line, at) =>
    lines[at].forEach((text, part) => setText(line.children[part], text)),
  );
}

export class Jobs {
  root = element("section", { class: "jobs", "aria-label": "Jobs" });
  #list = element("div", { class: "roster" });
  #more = button("", () => this.#showAll(), { class: "quiet" });
  #heading = element("p", { class: "note heading" });
  #figures = element("dl", { class: "figures loose" });
  #account = element("dl", { class: "account" });
  #phases = new TableCard("Phases");
  #profile = new TableCard("Profile");
  #findings;
  #charts;
  #redraw;
  #showsAll = false;
  #chosen = "";
  /** The job that is shown in detail. @type {JobFeed | null} */
  #feed = null;

  /**
   * @param {import("./dashboard_chart.js").ChartGroup} group
   * @param {() => void} redraw
   * @param {ConstructorParameters<typeof Findings>[1]} showMoment
   */
  constructor(group, redraw, showMoment) {
    const details = element("div", { class: "charts" });
    const chart = (/** @type {string} */ title, /** @type {typeof jobMemory} */ compose) =>
      new SceneChart(details, group, title, (scene, axis) =>
        compose(scene, axis, /** @type {JobFeed} */ (this.#feed)),
      );
    this.#charts = [chart(JOB_MEMORY, jobMemory), chart(STEP_TIME, jobSteps)];
    this.#findings = new Findings(group.axis, showMoment);
    this.#redraw = redraw;
    details.append(this.#phases.root);
    const card = element("div", { class: "card" }, this.#list, this.#more, this.#heading);
    card.append(this.#figures, this.#account, this.#findings.root);
    this.root.append(card, details, this.#profile.root);
    this.#list.addEventListener("click", ({ target }) => {
      this.#chosen = /** @type {Element} */ (target).closest("button")?.value ?? this.#chosen;
      redraw();
    });
  }

  show(/** @type {Scene} */ scene) {
    const { update, selected } = scene;
    const isShown = (/** @type {import("./dashboard_data.js").Feed} */ feed) =>
      feed.job?.id &&
      (feed === update.feeds[0] || !selected || jobDevices(feed.job, selected).length > 0);
    const jobs = /** @type {JobFeed[]} */ (update.feeds.filter(isShown))
      .reverse()
      .sort((a, b) => Number(a.hasEnded) - Number(b.hasEnded));
    this.root.hidden = jobs.length === 0;
    if (this.root.hidden) return this.#charts.forEach((chart) => chart.hide());

    const feed = (this.#feed = jobs.find(({ job }) => job.id === this.#chosen) ?? jobs[0]);
    this.#showRoster(scene, jobs);
    const heading =
      jobs.length > 1 ? `Job ${shortId(feed.job)}, over its whole run` : "Over the whole run";
    setText(this.#heading, heading);
    this.#heading.hidden = jobs.length === 1 && scene.position === null;
    showFigures(this.#figures, jobFigures(feed.job, scene));
    showAccount(this.#account, feed.job.account);
    this.#findings.show(feed);
    this.#phases.root.hidden = feed.job.phases.length === 0;
    for (const chart of this.#charts) chart.show(scene);
    showPhases(this.#phases, feed.job);
    showProfile(this.#profile, feed.job);
  }

  #showRoster(/** @type {Scene} */ scene, /** @type {JobFeed[]} */ jobs) {
    const shown = jobs.filter(
      (feed, at) => this.#showsAll || at < JOBS_AT_FIRST || feed === this.#feed,
    );
    childrenFor(this.#list, shown.length, makeJobRow).forEach((row, at) => {
      showJobRow(row, scene, shown[at]);
      row.setAttribute("aria-pressed", `${shown[at] === this.#feed}`);
    });
    this.#more.hidden = jobs.length <= JOBS_AT_FIRST;
    setText(this.#more, this.#showsAll ? "Show fewer" : `Show all ${jobs.length} jobs`);
  }

  #showAll() {
    this.#showsAll = !this.#showsAll;
    this.#redraw();
  }
}
