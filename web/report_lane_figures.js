/** A lane's figures where spans were left out. Those kept are biased towards long ones. */

import { lineFigures } from "./legend.js";
import { binsWithin, firstReaching } from "./series.js";
import { SECONDS, markedText } from "./units.js";

/** @typedef {import("./report_data.js").Run} Run */
/** @typedef {import("./report_data.js").Phase} Phase */
/** @typedef {import("./report_lanes.js").Lanes} Lanes */

/** A span of this share of the run may be kept for its length alone: src/view/report/annotations.c. */
const LONG_SPAN = 1 / 1000;
/** The series of step times is in whole milliseconds. */
const SLACK_S = 0.001;

const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);

/** Whether every step in the range shown is kept singly. */
function hasAllSteps(/** @type {Lanes} */ { steps, axis }) {
  const { times, spans } = steps;
  const [first, last] = binsWithin(spans, axis.from, axis.to);
  let reached = Math.max(axis.from, times.start[0]);
  for (let at = first; at < last; at++) {
    if (!(spans.start[at] <= reached + SLACK_S)) return false;
    reached = spans.end[at];
  }
  return first < last && reached + SLACK_S >= Math.min(axis.to, times.end[times.end.length - 1]);
}

/** Turns are kept by stretches of time, so short ones in every step show a whole stretch. */
function hasAllTurns(/** @type {Lanes} */ lanes) {
  const { run, steps, axis, named } = lanes;
  const phases = named.flatMap((lane) => lane.phases);
  const hasShortTurn = (/** @type {number} */ step) =>
    phases.some(({ spans }) => {
      const at = firstReaching(spans.start, steps.spans.start[step]);
      return spans.start[at] < steps.spans.end[step] && spans.mean[at] <= LONG_SPAN * run.duration;
    });
  if (!axis.isZoomed || !hasAllSteps(lanes)) return false;
  const [first, last] = binsWithin(steps.spans, axis.from, axis.to);
  // A stretch may end inside a step, so the steps beside the range must have turns too.
  for (let at = Math.max(first - 1, 0); at <= Math.min(last, steps.spans.end.length - 1); at++)
    if (!hasShortTurn(at)) return false;
  return true;
}

/**
 * The summary's totals of some phases of a rank, and how many of their spans the page lacks.
 * @param {Run} run
 * @param {Phase[]} phases
 */
function totalsOf(run, phases) {
  const { rank } = phases[0];
  const place = run.summary.ranks.findIndex((/** @type {any} */ each) => each.rank === rank);
  const names = new Set(phases.map((phase) => phase.name));
  /** @type {import("./report_data.js").Json[]} */
  const all = run.summary.ranks[place]?.phases ?? [];
  const listed = all.filter((phase) => names.has(phase.name));
  const namesakes = run.phases.filter((phase) => phase.rank === rank && names.has(phase.name));
  const count = sum(listed.map((phase) => phase.count));
  const paths = listed.map((phase) => `ranks[${place}].phases[${all.indexOf(phase)}].mean_s`);
  return {
    mean: sum(listed.map((phase) => phase.total_s)) / count,
    isEstimate: run.isEstimate(...paths),
    missing: Math.max((count || NaN) - sum(namesakes.map((phase) => phase.spans.start.length)), 0),
  };
}

/**
 * How many turns the range shown lacks; NaN if it may lack some.
 * @param {Lanes} lanes
 * @param {Phase[]} phases
 */
export function missingTurns(lanes, phases) {
  const { missing } = totalsOf(lanes.run, phases);
  if (missing === 0 || hasAllTurns(lanes)) return 0;
  return lanes.axis.isZoomed ? NaN : missing;
}

/**
 * Minimum, mean and maximum as text.
 * @param {Lanes} lanes
 * @param {import("./report_lanes.js").Lane} lane
 */
export function partialLaneFigures(lanes, { phases, isOfSteps }) {
  const { run, axis, steps } = lanes;
  const figuresOf = (/** @type {import("./series.js").Series[]} */ series) =>
    lineFigures({ label: "", color: "", series }, SECONDS, axis);
  if (isOfSteps)
    return figuresOf([axis.isZoomed && hasAllSteps(lanes) ? steps.spans : steps.times]);
  if (missingTurns(lanes, phases) === 0) return figuresOf(phases.map((phase) => phase.spans));
  const { mean, isEstimate } = totalsOf(run, phases);
  return [
    "n/a",
    axis.isZoomed ? "n/a" : markedText({ value: mean, isEstimate }, SECONDS.format),
    "n/a",
  ];
}
