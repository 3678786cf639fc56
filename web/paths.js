/** A line's cells as uPlot paths: level within each cell, broken at gaps, with a band or an area. */

import { followed } from "./series.js";

/** Cells join in slopes this wide on each side, which look smooth where cells are narrow. */
const SLOPE_PX = 1;

/**
 * @param {import("uplot")} plot
 * @param {import("./chart.js").Line} line
 * @param {Float64Array} edges
 * @param {import("./series.js").Cells} cells
 * @returns {import("uplot").Series.Paths}
 */
export function linePaths(plot, line, edges, cells) {
  const [stroke, fill] = [new Path2D(), new Path2D()];
  const values = followed(line, cells);
  const xs = edges.map((time) => plot.valToPos(time, "x", true));
  const style = line.style ?? "band";

  /** The corners of the cells from first up to last. */
  const corners = (
    /** @type {number} */ first,
    /** @type {number} */ last,
    /** @type {(at: number) => number} */ valueAt,
  ) => {
    const points = [];
    for (let at = first; at < last; at++) {
      const y = plot.valToPos(valueAt(at), "y", true);
      const slope = Math.min(SLOPE_PX * devicePixelRatio, (xs[at + 1] - xs[at]) / 2);
      points.push(
        [xs[at] + (at > first ? slope : 0), y],
        [xs[at + 1] - (at + 1 < last ? slope : 0), y],
      );
    }
    return points;
  };
  const trace = (/** @type {Path2D} */ path, /** @type {number[][]} */ points) =>
    points.forEach(([x, y], at) => (at > 0 ? path.lineTo(x, y) : path.moveTo(x, y)));

  for (let first = 0, last; first < values.length; first = last + 1) {
    for (last = first; last < values.length && !Number.isNaN(values[last]);) last++;
    trace(
      stroke,
      corners(first, last, (at) => values[at]),
    );
    if (style !== "band" && style !== "area") continue;
    const floor = corners(first, last, (at) => (style === "area" ? 0 : cells.min[at]));
    trace(fill, [...corners(first, last, (at) => cells.max[at]), ...floor.reverse()]);
  }
  return { stroke, fill };
}
