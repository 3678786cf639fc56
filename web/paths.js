/** A line's cells as uPlot paths: level within each cell, broken at gaps, with a band or an area. */

import { followed } from "./series.js";

/** Cells join in slopes this wide on each side, which look smooth where cells are narrow. */
const SLOPE_PX = 1;

/** A slope that leaves less of a cell than this has one corner in it, and not two. */
const SHORTEST_LEVEL_PX = 0.25;

/** Where a scale of the plot puts a value, in the canvas's pixels. */
function placer(/** @type {import("uplot")} */ plot, /** @type {string} */ scale) {
  const { min = 0, max = 1 } = plot.scales[scale];
  const origin = plot.valToPos(min, scale, true);
  return { min, origin, factor: (plot.valToPos(max, scale, true) - origin) / (max - min) };
}

/**
 * Adds some cells' corners to a path. Each costs a call and time to paint, so cells of one height
 * count as one.
 * @param {Path2D} path
 * @param {Float64Array} xs Of the edges.
 * @param {Float64Array} ys Of the cells.
 * @param {number} from An edge; beyond `to` for the way back along a band, which goes on with the path.
 * @param {number} to
 */
function trace(path, xs, ys, from, to) {
  const way = to > from ? 1 : -1;
  const ahead = to > from ? 0 : -1;
  const widest = SLOPE_PX * devicePixelRatio;
  for (let edge = from, next; edge !== to; edge = next) {
    const y = ys[edge + ahead];
    for (next = edge + way; next !== to && ys[next + ahead] === y;) next += way;
    const opening = edge === from ? 0 : Math.min(widest, Math.abs(xs[edge + way] - xs[edge]) / 2);
    const closing = next === to ? 0 : Math.min(widest, Math.abs(xs[next] - xs[next - way]) / 2);
    const enter = xs[edge] + way * opening;
    const leave = xs[next] - way * closing;
    if (edge === from && way > 0) path.moveTo(enter, y);
    else if (edge === from || Math.abs(leave - enter) >= SHORTEST_LEVEL_PX) path.lineTo(enter, y);
    path.lineTo(leave, y);
  }
}

/**
 * @param {Float64Array} values
 * @param {ReturnType<typeof placer>} scale
 */
function placed(values, { min, origin, factor }) {
  const places = new Float64Array(values.length);
  for (let at = 0; at < values.length; at++) places[at] = origin + (values[at] - min) * factor;
  return places;
}

/**
 * @param {import("uplot")} plot
 * @param {import("./chart.js").Line} line
 * @param {Float64Array} edges
 * @param {import("./series.js").Cells} cells
 * @returns {import("uplot").Series.Paths}
 */
export function linePaths(plot, line, edges, cells) {
  const [stroke, fill] = [new Path2D(), new Path2D()];
  const style = line.style ?? "band";
  const values = followed(line, cells);
  const least = style === "area" ? new Float64Array(values.length) : cells.min;
  const xs = placed(edges, placer(plot, "x"));
  const scale = placer(plot, "y");
  const [ys, tops, floors] = [values, cells.max, least].map((each) => placed(each, scale));

  for (let first = 0, last; first < values.length; first = last + 1) {
    for (last = first; last < values.length && !Number.isNaN(values[last]);) last++;
    if (last === first) continue;
    trace(stroke, xs, ys, first, last);
    if (style !== "band" && style !== "area") continue;
    trace(fill, xs, tops, first, last);
    trace(fill, xs, floors, last, first);
  }
  return { stroke, fill };
}
