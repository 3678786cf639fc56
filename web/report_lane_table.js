/** The CSV file of the lanes. Every step is in it, singly or in a group, and it names what is not. */

import { missingTurns } from "./report_lane_figures.js";
import { binsWithin } from "./series.js";

/** @typedef {import("./report_lanes.js").Lanes} Lanes */
/** @typedef {Partial<Record<(typeof LANE_COLUMNS)[number], string | number>>} LaneRow */

const LANE_COLUMNS = /** @type {const} */ ([
  ...["kind", "name", "rank", "start_s", "duration_s"],
  ...["allocated_bytes", "reserved_bytes", "rss_bytes"],
  ...["step", "last_step", "count", "mean_s", "longest_s"],
]);

const knownBytes = (/** @type {number} */ bytes) => (bytes < 0 ? NaN : bytes);
const toMicroseconds = (/** @type {number} */ seconds) => Number(seconds.toFixed(6));

/** @returns {LaneRow[]} */
function turnRows(
  /** @type {Lanes} */ { axis, steps },
  /** @type {import("./report_data.js").Phase} */ { name, spans },
) {
  const [first, last] = binsWithin(spans, axis.from, axis.to);
  return Array.from({ length: last - first }, (_, place) => {
    const at = first + place;
    return {
      kind: name === null ? "step" : "phase",
      name: name ?? "",
      start_s: spans.start[at],
      duration_s: spans.mean[at],
      allocated_bytes: knownBytes(spans.allocated[at]),
      reserved_bytes: knownBytes(spans.reserved[at]),
      step: name === null ? steps.numberOf(at) : NaN,
      count: 1,
      mean_s: spans.mean[at],
      longest_s: spans.mean[at],
    };
  });
}

/** @returns {LaneRow[]} */
function stepRows(/** @type {Lanes} */ lanes) {
  const { run, rank, axis, steps } = lanes;
  const { unfinished } = steps;
  const phase = run.stepsOf(rank);
  /** @type {LaneRow[]} */
  const rows = steps.groupsWithin(axis.from, axis.to).map((group) => ({
    kind: "steps",
    start_s: group.start,
    duration_s: toMicroseconds(group.end - group.start),
    ...(group.isExact && { step: group.first, last_step: group.last }),
    count: group.count,
    mean_s: toMicroseconds(group.mean),
    longest_s: group.longest,
  }));
  if (unfinished && unfinished.start <= axis.to && unfinished.end >= axis.from)
    rows.push({ kind: "unfinished step", start_s: unfinished.start, step: unfinished.number });
  const timed = rows.concat(phase ? turnRows(lanes, phase) : []);
  timed.sort((a, b) => Number(a.start_s) - Number(b.start_s));
  const untimed = axis.isZoomed ? 0 : steps.total - steps.timed;
  return untimed > 0 ? [{ kind: "untimed steps", count: untimed }, ...timed] : timed;
}

/** @returns {LaneRow[]} */
function phaseRows(/** @type {Lanes} */ lanes) {
  return lanes.named
    .flatMap((lane) => lane.phases)
    .flatMap((phase) => {
      const count = lanes.isPartial ? missingTurns(lanes, [phase]) : 0;
      const missing =
        count === 0 ? [] : [{ kind: "turns not kept", name: phase.name ?? "", count }];
      return [...missing, ...turnRows(lanes, phase)];
    });
}

/** @returns {LaneRow[]} */
function markRows(/** @type {Lanes} */ { run, axis, marks: positions }) {
  const { marks, charts, summary } = run;
  const rows = positions
    .filter((at) => marks.time[at] >= axis.from && marks.time[at] <= axis.to)
    .map((at) => ({
      kind: "mark",
      name: marks.names[marks.name[at]],
      start_s: marks.time[at],
      allocated_bytes: knownBytes(marks.allocated[at]),
      reserved_bytes: knownBytes(marks.reserved[at]),
      rss_bytes: knownBytes(marks.resident[at]),
      count: 1,
    }));
  const lacksSome = charts.marksLeftOut + summary.probes.marks_dropped > 0;
  return lacksSome ? [{ kind: "marks not kept" }, ...rows] : rows;
}

export function laneTable(/** @type {Lanes} */ lanes) {
  const rows = [...stepRows(lanes), ...phaseRows(lanes), ...markRows(lanes)];
  const cellsOf = (/** @type {LaneRow} */ row) =>
    LANE_COLUMNS.map((column) => (column === "rank" ? lanes.rank : (row[column] ?? "")));
  return [[...LANE_COLUMNS], ...rows.map(cellsOf)];
}
