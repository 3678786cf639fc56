/** A report's charts on their shared time axis, with the choice of GPU, rank and range. */

import { TimeChart, hasUplot } from "./chart.js";
import { button, choice, element } from "./dom.js";
import { chartPlans } from "./report_charts.js";
import { gpuControl, menuOf, nodeControl } from "./report_choices.js";
import { joined } from "./report_findings.js";
import { heatContent, heatMetrics } from "./report_heat.js";
import { Lanes } from "./report_lanes.js";
import { eventOverlay, throttleOverlay } from "./report_overlays.js";
import { SECONDS } from "./units.js";

/** A long run keeps its full detail a little further than this around its peak. */
const AROUND_MOMENT_S = 8;

const LANES_TITLE = "Steps, phases and marks";

/** The chart that shows a finding's evidence, by its id. The others go to the first chart. */
const EVIDENCE = new Map(
  Object.entries({
    Clocks: ["throttled"],
    "Host RAM": ["host-oom", "host-leak"],
    Utilization: ["hang", "input-bound", "idle-gpu", "low-utilization"],
    [LANES_TITLE]: [
      ...["exception", "straggler", "recompiling", "slow-checkpoints", "slow-start"],
      ...["sync-bound", "launch-bound", "slow-copies", "exposed-communication", "full-precision"],
    ],
  }).flatMap(([title, ids]) => ids.map((id) => [id, title])),
);

const isReading = (/** @type {import("./chart.js").Line} */ line) =>
  line.style !== "limit" && line.series.length > 0;

const leavesZero = (/** @type {import("./series.js").Series} */ { max }) =>
  Array.prototype.some.call(max, Boolean);

/**
 * A chart's title and note speak only of the GPUs that it has readings of.
 * @param {import("./report_chart_lines.js").ChartPlan} plan
 * @param {import("./report_chart_lines.js").View} view
 * @returns {import("./chart.js").Content}
 */
function contentOfMeasured(plan, view) {
  const { run, gpus } = view;
  const whole = plan.content(view);
  const owners = whole.lines
    .filter(isReading)
    .flatMap((line) => line.series)
    .map((/** @type {any} */ { gpu }) => run.devices[gpu]?.parent);
  const measured = gpus.filter((gpu) => owners.includes(gpu));
  if (measured.length === 0 || measured.length === gpus.length)
    return { subject: run.describeGpus(gpus), ...whole };
  const others = gpus.filter((gpu) => !measured.includes(gpu));
  const content = plan.content({ ...view, gpus: measured });
  const without = others.length > 1 ? `${others.length} GPUs` : run.gpuName(others[0]);
  const note = joined([content.note, `not known for ${without}`]);
  return { subject: run.describeGpus(measured), ...content, note };
}

export function zoomTools(/** @type {import("./axis.js").TimeAxis} */ axis) {
  const range = element("span", { class: "note range" });
  const out = button("−", () => axis.zoomBy(0.5), { "aria-label": "Zoom out" });
  const reset = button("Reset", () => axis.reset());
  const showRange = () => {
    out.disabled = reset.disabled = !axis.isZoomed;
    range.textContent = axis.isZoomed
      ? `${axis.label(axis.from)} to ${axis.label(axis.to)}`
      : "Drag to zoom";
  };
  axis.addEventListener("range", showRange);
  showRange();
  const closer = button("+", () => axis.zoomBy(2), { "aria-label": "Zoom in" });
  return element("div", { class: "tools" }, range, out, closer, reset);
}

export class Timeline {
  root = element("section", { class: "timeline", "aria-label": "Timeline" });
  /** Null for all of the job's. @type {number | null} */
  #gpu = null;
  /** @type {{chart: TimeChart, content: () => import("./chart.js").Content | null}[]} */
  #cards = [];
  #grid = element("div", { class: "charts" });
  /** Null for all. @type {number | null} */
  #node = null;
  /** The titles of the charts that have only zeros for what is chosen. @type {string[]} */
  #atZero = [];
  #leftOut = element("p", { class: "note left-out" });
  #gpuChoice;
  #nodeChoice;
  #rankChoice;
  #lanes;
  #events;

  /**
   * @param {import("./report_data.js").Run} run
   * @param {import("./axis.js").TimeAxis} axis
   */
  constructor(run, axis) {
    this.run = run;
    this.axis = axis;
    this.#events = eventOverlay(run);
    this.#lanes = new Lanes(run, axis, run.ranks[0] ?? 0);
    // One choice may set others, so the charts are drawn afterwards, by the listeners below.
    this.#nodeChoice = nodeControl(run, (node) => (this.#node = node));
    this.#rankChoice = menuOf(
      "Rank",
      run.ranks.map((rank) => [rank, `Rank ${rank}`]),
      (rank) => (this.#lanes = new Lanes(run, axis, rank)),
    );
    this.#gpuChoice = gpuControl(run, (gpu) => {
      this.#gpu = gpu;
      const device = gpu === null ? null : run.gpus[run.devices[gpu].parent];
      this.#nodeChoice.set(device && run.nodeNamed(device.hostname));
      if (gpu !== null)
        this.#rankChoice.set(run.seriesOf("allocator.allocated", [gpu]).at(0)?.rank ?? null);
    });
    for (const { root } of [this.#gpuChoice, this.#nodeChoice, this.#rankChoice])
      root.addEventListener(root.matches("select") ? "change" : "click", () => this.#show());
    this.root.append(this.#toolbar(), this.#grid, this.#leftOut);
  }

  /** Once it is in the page, and again if uPlot comes late. */
  build() {
    for (const { chart } of this.#cards.splice(0)) chart.remove();
    this.root.classList.toggle("plotless", !hasUplot());
    const plans = chartPlans(this.run);
    plans.filter((plan) => plan.isWide).forEach((plan) => this.#addLineChart(plan));
    if (this.run.devices.length > 1) this.#addHeatMap();
    this.#addLanes();
    plans.filter((plan) => !plan.isWide).forEach((plan) => this.#addLineChart(plan));
    this.#show();
  }

  goTo(/** @type {import("./report_data.js").Moment} */ { id, time, gpu, rank, node }) {
    if (this.run.gpus.length > 1) this.#gpuChoice.set(gpu ?? null);
    if (node != null) this.#nodeChoice.set(node);
    if (rank != null) this.#rankChoice.set(rank);
    this.#show();
    this.axis.goTo(time, Math.min(AROUND_MOMENT_S, this.run.duration / 8));
    const shown = this.#cards.map(({ chart }) => chart).filter((chart) => !chart.root.hidden);
    const chart = shown.find(({ title }) => title === EVIDENCE.get(id ?? "")) ?? shown.at(0);
    // The toolbar stays in view, and would cover the chart's title.
    const toolbar = this.root.querySelector("header")?.offsetHeight;
    chart?.root.style.setProperty("scroll-margin-top", `${toolbar}px`);
    (chart ?? this).root.scrollIntoView();
    chart?.area.focus({ preventScroll: true });
    this.axis.point(time, chart?.area);
  }

  #toolbar() {
    const { axis, run } = this;
    return element(
      "header",
      { class: "toolbar" },
      element("h2", {}, "Timeline"),
      run.devices.length > 1 && this.#gpuChoice.root,
      run.hasNodes && this.#nodeChoice.root,
      zoomTools(axis),
    );
  }

  #show() {
    this.#atZero = [];
    const contents = this.#cards.map(({ chart, content }) => {
      const made = content();
      chart.root.hidden = !made;
      return made;
    });
    this.#leftOut.hidden = this.#atZero.length === 0;
    this.#leftOut.textContent = `Not drawn, for staying at 0: ${this.#atZero.join("; ")}.`;
    const widths = this.#cards.map(({ chart }) => chart.holder.clientWidth);
    this.#cards.forEach(({ chart }, at) => contents[at] && chart.show(contents[at], widths[at]));
  }

  /**
   * @param {string} title
   * @param {string} className
   * @param {(Node | false | undefined)[]} controls
   * @param {(chart: TimeChart) => import("./chart.js").Content | null} content
   */
  #add(title, className, controls, content) {
    const present = controls.flatMap((control) => control || []);
    const chart = new TimeChart(this.#grid, this.axis, { title, controls: present });
    chart.root.className += ` ${className}`;
    this.#cards.push({ chart, content: () => content(chart) });
  }

  /** @returns {import("./report_chart_lines.js").View} */
  #view(/** @type {boolean} */ inPercent) {
    const { run, axis } = this;
    const isAll = this.#gpu === null;
    const gpus =
      this.#gpu === null
        ? run.mainGpus.filter((gpu) => run.isCharted(gpu))
        : [run.devices[this.#gpu].parent];
    const instance = this.#gpu === gpus[0] ? null : this.#gpu;
    return { run, axis, gpus, instance, isAll, node: this.#node, inPercent };
  }

  #addLineChart(/** @type {import("./report_chart_lines.js").ChartPlan} */ plan) {
    const { run, axis } = this;
    let wantsPercent = false;
    const units = choice(`${plan.title} unit`, ["Bytes", "%"], (at) => {
      wantsPercent = at === 1;
      this.#show();
    });
    const events = this.#events;
    this.#add(plan.title, plan.isWide ? "wide" : "half", [plan.hasPercent && units], () => {
      const view = this.#view(false);
      const { gpus } = view;
      // Without a capacity there are no percentages.
      const inPercent = plan.hasPercent ? contentOfMeasured(plan, this.#view(true)) : null;
      units.hidden = !inPercent?.lines.some(isReading);
      const content =
        inPercent && wantsPercent && !units.hidden ? inPercent : contentOfMeasured(plan, view);
      const lines = content.lines.filter((line) => line.series.length > 0);
      const readings = lines.filter(isReading).flatMap((line) => line.series);
      if (readings.length === 0) return null;
      if (!readings.some(leavesZero)) {
        this.#atZero.push(plan.title);
        return null;
      }
      const reasons = plan.showsThrottling ? run.seriesOf("gpu.throttle_reasons", gpus) : [];
      const wasThrottled = reasons.some(leavesZero);
      const throttling = throttleOverlay(reasons, axis);
      const overlays = [throttling, this.#lanes, events];
      return {
        height: 120,
        ...content,
        lines,
        note: joined([content.note, wasThrottled && "shaded where throttled"]),
        // An OOM's line would hide the spike that led to it.
        under: [throttling.paint, events.paint],
        over: [
          (frame) => this.#lanes.paintStrip(frame),
          ...(plan.labelsEvents ? [events.paintLabels] : []),
        ],
        describe: (time, reach) => overlays.flatMap((overlay) => overlay.describe(time, reach)),
      };
    });
  }

  #addHeatMap() {
    const measured = heatMetrics(this.run);
    if (measured.length === 0) return;
    let chosen = 0;
    const metrics = choice(
      "Heat map metric",
      measured.map(({ label }) => label),
      (at) => {
        chosen = at;
        this.#show();
      },
    );
    const scale = element("i", { class: "heat-scale" });
    this.#add("Each GPU", "wide rows heat", [scale, metrics], (chart) => ({
      ...heatContent(this.run, chart, measured[chosen]),
      over: [this.#events.paint],
    }));
  }

  #addLanes() {
    const ranks = this.run.ranks.length > 1 && this.#rankChoice.root;
    this.#add(LANES_TITLE, "wide rows", [ranks], (chart) => {
      const content = this.#lanes.content(chart.hidden);
      const empty = {
        unit: SECONDS,
        lines: [],
        rows: [""],
        height: 20,
        note: "none in this rank",
      };
      return content ? { ...content, over: [this.#events.paint] } : ranks ? empty : null;
    });
  }
}
