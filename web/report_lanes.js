/** One rank's steps, phases and marks: a chart with a lane for each, and a strip for other charts. */

import { PALETTE, themeColor } from "./dom.js";
import { joined } from "./report_findings.js";
import { partialLaneFigures } from "./report_lane_figures.js";
import { laneTable } from "./report_lane_table.js";
import { Steps } from "./report_steps.js";
import { binsWithin, firstReaching } from "./series.js";
import { SECONDS, formatBytes, formatCount, formatShortTime } from "./units.js";

/** @typedef {import("./chart.js").Frame} Frame */
/**
 * @typedef {{label: string, color: string, isOfSteps?: boolean,
 *   phases: import("./report_data.js").Phase[]}} Lane
 */

const LOOP_COLORS = new Map([
  ["data", "orange"],
  ["forward", "sky"],
  ["backward", "blue"],
  ["optimizer", "green"],
  ["evaluation", "pink"],
  ["checkpoint", "yellow"],
  ["compile", "red"],
]);
const STEP_PHASES = ["data", "forward", "backward", "optimizer"];
const MOST_LANES = 12;
const MOST_MARKS_DESCRIBED = 4;
const STRIP_PX = 4;
export const ROW_PX = 20;

export const phaseColor = (/** @type {string} */ name, position = 0) =>
  LOOP_COLORS.get(name) ?? ["pink", "yellow", "red", ...PALETTE][position % 8];

/** The longest get a lane each, and the rest share one. */
function lanesOf(/** @type {import("./report_data.js").Run} */ run, /** @type {number} */ rank) {
  const totals = run.phases
    .filter((phase) => phase.rank === rank && phase.name !== null && phase.spans.start.length > 0)
    .map((phase) => ({ phase, total: Array.from(phase.spans.mean).reduce((a, b) => a + b) }));
  const ranked = totals.sort((a, b) => b.total - a.total).map(({ phase }) => phase);
  const rest = ranked.length > MOST_LANES ? ranked.splice(MOST_LANES - 1) : [];
  const loop = [...LOOP_COLORS.keys()];
  const place = (/** @type {import("./report_data.js").Phase} */ phase) =>
    LOOP_COLORS.has(phase.name ?? "") ? loop.indexOf(phase.name ?? "") : loop.length + phase.number;
  let own = 0;
  /** @type {Lane[]} */
  const lanes = ranked
    .sort((a, b) => place(a) - place(b))
    .map((phase) => {
      const label = phase.name ?? "";
      return {
        label,
        color: phaseColor(label, LOOP_COLORS.has(label) ? 0 : own++),
        phases: [phase],
      };
    });
  return rest.length > 0
    ? [...lanes, { label: `${rest.length} more`, color: "gray", phases: rest }]
    : lanes;
}

const amount = (/** @type {number} */ bytes, /** @type {string} */ kind) =>
  bytes >= 0 && `${formatBytes(bytes)} ${kind}`;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} texts The longest first.
 * @param {number} left
 * @param {number} width
 * @param {number} y
 */
function writeFirstFitting(context, texts, left, width, y) {
  const text = texts.find((each) => width > 6 * each.length + 8);
  if (text) context.fillText(text, left + 4, y);
}

export class Lanes {
  /** The strip is the same in every chart of a width. @type {Map<string, string[]>} */
  #strips = new Map();

  /**
   * @param {import("./report_data.js").Run} run
   * @param {import("./axis.js").TimeAxis} axis
   * @param {number} rank
   */
  constructor(run, axis, rank) {
    const steps = run.stepsOf(rank);
    this.run = run;
    this.axis = axis;
    this.rank = rank;
    this.named = lanesOf(run, rank);
    this.steps = new Steps(run, rank);
    const { spansLeftOut, marksLeftOut } = run.charts;
    const { spans_aggregated: aggregated, marks_dropped: dropped } = run.summary.probes;
    this.isPartial = spansLeftOut + marksLeftOut + aggregated + dropped > 0;
    const stepLane = {
      label: "step",
      color: "gray",
      isOfSteps: true,
      phases: steps ? [steps] : [],
    };
    /** @type {Lane[]} */
    this.all = [...(steps || this.steps.unfinished ? [stepLane] : []), ...this.named];
    /** Positions in the run's marks. */
    this.marks = Array.from(run.marks.rank.keys()).filter((at) => run.marks.rank[at] === rank);
    this.markTimes = this.marks.map((at) => run.marks.time[at]);
  }

  /** @returns {import("./chart.js").Content | null} */
  content(/** @type {Set<string>} */ hidden) {
    const { isPartial, steps } = this;
    const rows = [
      ...this.all.map((lane) => lane.label),
      ...(this.marks.length > 0 ? ["marks"] : []),
    ];
    const kept = steps.spans.start.length;
    if (rows.length === 0) return null;
    return {
      unit: SECONDS,
      rows,
      height: ROW_PX * rows.length,
      subject: this.run.ranks.length > 1 ? `rank ${this.rank}` : "",
      note: joined([
        "host time",
        isPartial &&
          kept < steps.timed &&
          `${formatCount(kept)} of ${formatCount(steps.total)} steps are kept singly, the rest in groups`,
        isPartial && "a thin bar stands for turns that are not kept singly",
      ]),
      lines: this.all.map((lane) => ({
        label: lane.label,
        color: lane.color,
        figures: isPartial ? () => partialLaneFigures(this, lane) : undefined,
        series: lane.phases.map((phase) => phase.spans),
      })),
      under: [
        (frame) => {
          if (isPartial) this.#paintLoop(frame);
          this.all.forEach(
            (lane, row) => hidden.has(lane.label) || this.#paintLane(frame, lane, row),
          );
          if (!hidden.has("step")) this.#paintUnfinished(frame);
          this.#paintMarks(frame, this.all.length * ROW_PX + 3, ROW_PX - 6, true);
        },
      ],
      describe: (time, reach, row) => [
        ...this.all.flatMap((lane, at) =>
          (row ?? at) === at ? this.#describeLane(lane, time, reach, true) : [],
        ),
        ...((row ?? this.all.length) === this.all.length ? this.#describeMarks(time, reach) : []),
      ],
      table: () => laneTable(this),
    };
  }

  /** For the other charts: what the rank was doing, along the time axis. */
  paintStrip(/** @type {Frame} */ frame) {
    const key = `${this.axis.from} ${this.axis.to} ${frame.width}`;
    if (this.#strips.size > 4) this.#strips.clear();
    const colors = this.#strips.get(key) ?? this.#stripColors(frame);
    this.#strips.set(key, colors);
    for (let first = 0, last = 0; first < colors.length; first = last) {
      while (last < colors.length && colors[last] === colors[first]) last++;
      if (!colors[first]) continue;
      frame.context.fillStyle = themeColor(colors[first]);
      frame.context.fillRect(first, frame.height + 1, last - first, STRIP_PX);
    }
    this.#paintMarks(frame, frame.height - STRIP_PX, STRIP_PX, false);
  }

  describe(/** @type {number} */ time, /** @type {number} */ reach) {
    const phases = this.all.flatMap((lane) => this.#describeLane(lane, time, 0, false));
    return [...phases, ...this.#describeMarks(time, reach)];
  }

  /** Each pixel has the colour of the phase that fills most of it. */
  #stripColors(/** @type {Frame} */ frame) {
    const shares = this.named.map((lane) => this.#shares(frame, lane));
    const colors = new Array(Math.ceil(frame.width)).fill("");
    const most = new Float32Array(colors.length);
    shares.forEach((share, lane) => {
      for (let x = 0; x < colors.length; x++) {
        if (!(share[x] > most[x])) continue;
        most[x] = share[x];
        colors[x] = this.named[lane].color;
      }
    });
    return colors;
  }

  /** How much of each pixel a lane's spans fill. */
  #shares(/** @type {Frame} */ frame, /** @type {Lane} */ lane) {
    const shares = new Float32Array(Math.ceil(frame.width));
    for (const { spans } of lane.phases) {
      const [first, last] = binsWithin(spans, this.axis.from, this.axis.to);
      for (let at = first, done = 0; at < last; at++) {
        const left = Math.max(frame.x(spans.start[at]), done);
        done = Math.min(frame.x(spans.end[at]), frame.width);
        for (let x = Math.floor(left); x <= done; x++)
          shares[x] += Math.max(Math.min(done, x + 1) - Math.max(left, x), 1e-6);
      }
    }
    return shares.map((share) => Math.min(share, 1));
  }

  /** Steps went on where none are kept, so their lanes must not look idle. */
  #paintLoop(/** @type {Frame} */ { context, x }) {
    const { from, to } = this.axis;
    const steps = this.steps.times;
    const [first, last] = binsWithin(steps, from, to);
    this.all.forEach((lane, row) => {
      if (!lane.isOfSteps && !STEP_PHASES.includes(lane.label)) return;
      context.beginPath();
      for (let at = first; at < last; at++) {
        const left = x(Math.max(steps.start[at], from));
        while (at + 1 < last && steps.start[at + 1] === steps.end[at]) at++;
        context.rect(left, (row + 0.5) * ROW_PX - 2, x(Math.min(steps.end[at], to)) - left, 4);
      }
      context.fillStyle = `${themeColor(lane.color)}60`;
      context.fill();
    });
  }

  #paintUnfinished(/** @type {Frame} */ { context, x }) {
    const { unfinished } = this.steps;
    if (!unfinished) return;
    const left = Math.max(x(unfinished.start), 0);
    const width = x(unfinished.end) - left;
    const number = formatCount(unfinished.number);
    if (width < 0) return;
    context.fillStyle = themeColor("error");
    context.fillRect(left, 2, Math.max(width, 1), ROW_PX - 4);
    context.fillStyle = themeColor("card");
    writeFirstFitting(
      context,
      [`step ${number}: did not finish`, number],
      left,
      width,
      ROW_PX / 2 + 1,
    );
  }

  #paintLane(/** @type {Frame} */ frame, /** @type {Lane} */ lane, /** @type {number} */ row) {
    const { context, x } = frame;
    const [top, height] = [row * ROW_PX + 2, ROW_PX - 4];
    const ranges = lane.phases.map(({ spans }) => binsWithin(spans, this.axis.from, this.axis.to));
    const count = ranges.reduce((sum, [first, last]) => sum + last - first, 0);
    context.fillStyle = themeColor(lane.color);
    if (count > frame.width / 4) {
      this.#shares(frame, lane).forEach((share, left) => {
        if (!(share > 0)) return;
        context.globalAlpha = 0.2 + 0.8 * share;
        context.fillRect(left, top, 1, height);
      });
      context.globalAlpha = 1;
      return;
    }
    lane.phases.forEach(({ spans }, position) => {
      for (let at = ranges[position][0]; at < ranges[position][1]; at++) {
        const left = Math.max(x(spans.start[at]), 0);
        const width = Math.min(x(spans.start[at] + spans.mean[at]), frame.width) - left;
        if (width < 0) continue;
        const time = formatShortTime(spans.mean[at]);
        const number = lane.isOfSteps && this.steps.labelOf(at);
        const texts = number ? [`step ${number}: ${time}`, `${number}: ${time}`, number] : [time];
        context.fillStyle = themeColor(lane.color);
        context.fillRect(left, top, Math.max(width - 1, 1), height);
        context.fillStyle = themeColor("card");
        writeFirstFitting(context, texts, left, width, top + height / 2 + 1);
      }
    });
  }

  /**
   * @param {Frame} frame
   * @param {number} top
   * @param {number} height
   * @param {boolean} hasNames
   */
  #paintMarks({ context, x, width }, top, height, hasNames) {
    const { marks } = this.run;
    const times = this.markTimes;
    const pixel = (this.axis.to - this.axis.from) / width;
    context.fillStyle = themeColor("faint");
    for (
      let at = firstReaching(times, this.axis.from), next;
      times[at] <= this.axis.to;
      at = next
    ) {
      next = Math.max(firstReaching(times, times[at] + 2 * pixel), at + 1);
      const left = Math.min(x(times[at]), width - 1);
      const name = marks.names[marks.name[this.marks[at]]];
      const room = Math.min(next < times.length ? x(times[next]) : width, width) - left - 8;
      context.fillRect(left, top, 1, height);
      if (hasNames && room > 10 && context.measureText(name).width < room)
        context.fillText(name, left + 4, top + height / 2);
    }
  }

  /**
   * @param {Lane} lane
   * @param {number} time
   * @param {number} reach For a span that is too short to point at.
   * @param {boolean} hasMemory
   */
  #describeLane(lane, time, reach, hasMemory) {
    const texts = lane.phases.flatMap(({ name, spans }) => {
      const here = firstReaching(spans.end, time);
      const at = spans.start[here] <= time ? here : firstReaching(spans.end, time - reach);
      if (!(spans.start[at] <= time + reach)) return [];
      const memory = joined(
        [amount(spans.allocated[at], "allocated"), amount(spans.reserved[at], "reserved")],
        ", ",
      );
      const label = name ?? `step ${this.steps.labelOf(at)}`;
      return `${label}: ${formatShortTime(spans.mean[at])}${hasMemory && memory ? `, then ${memory}` : ""}`;
    });
    if (!lane.isOfSteps) return texts;
    // What is right under the cursor comes before a span that is merely within reach.
    const [first, last] = binsWithin(this.steps.spans, time, time);
    const others = first < last ? [] : this.steps.describeOthers(time, reach);
    return others.length > 0 ? others : texts;
  }

  #describeMarks(/** @type {number} */ time, /** @type {number} */ reach) {
    const { marks } = this.run;
    const [first, last] = [time - reach, time + reach].map((end) =>
      firstReaching(this.markTimes, end),
    );
    const texts = this.marks
      .slice(first, Math.min(last, first + MOST_MARKS_DESCRIBED))
      .map((at) => {
        const memory = [
          amount(marks.resident[at], "RSS"),
          amount(marks.allocated[at], "allocated"),
          amount(marks.reserved[at], "reserved"),
        ];
        return joined([`mark ${marks.names[marks.name[at]]}`, joined(memory, ", ")], ": ");
      });
    const more = last - first - texts.length;
    return more > 0 ? [...texts, `and ${more} more`] : texts;
  }
}
