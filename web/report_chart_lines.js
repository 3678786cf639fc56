/** What the plans of a report's charts are made of. */

import { scaleSeries } from "./series.js";
import { BYTES, PERCENT } from "./units.js";

/** @typedef {import("./chart.js").Line} Line */

/**
 * What the user has chosen to see.
 * @typedef {object} View
 * @property {import("./report_data.js").Run} run
 * @property {import("./axis.js").TimeAxis} axis
 * @property {number[]} gpus
 * @property {number | null} instance The one MIG instance that is chosen, among the devices.
 * @property {boolean} isAll No single GPU is chosen.
 * @property {number | null} node A position in the summary's list, or null for all.
 * @property {boolean} inPercent
 */

/**
 * @typedef {object} ChartPlan
 * @property {string} title
 * @property {(view: View) => import("./chart.js").Content} content Lines without a series are left out.
 * @property {string[]} [colors] For the lines of the metric table, by their position.
 * @property {boolean} [isWide]
 * @property {boolean} [hasPercent]
 * @property {boolean} [showsThrottling]
 * @property {boolean} [labelsEvents] Names the OOMs and Xids, which the other charts only mark.
 */

export const isPerGpu = (/** @type {string} */ metric) =>
  /^(job\.)?gpu\.|^allocator\./.test(metric);

/**
 * @param {View} view
 * @param {string} label
 * @param {string} color
 * @param {string} metric
 * @param {Partial<Line> & {key?: string}} [more] The key is that of a GPU's figure in the summary,
 *   which tells whether the line is an estimate.
 * @returns {Line}
 */
export function lineOf({ run, gpus, isAll, node }, label, color, metric, { key, ...more } = {}) {
  const isOfHost = !isPerGpu(metric) && /^(job|host)\./.test(metric);
  const series = isPerGpu(metric)
    ? run.seriesOf(metric, [...gpus, ...(isAll ? [null] : [])])
    : run.seriesOf(metric, null, isOfHost ? node : null);
  // The runs of a job read their hosts at different instants.
  const isSum = isOfHost && run.summary.recordings.length > 1;
  const isEstimate = isSum || run.hasEstimate(gpus, key);
  return { label, color, series, isEstimate, ...more };
}

/** @returns {Line} */
export function limitLine(/** @type {string} */ label, /** @type {Line["series"]} */ series) {
  return { label, color: "gray", style: "limit", isLevel: true, series };
}

/**
 * Lines of memory in the chosen unit.
 * @param {View} view
 * @param {Line[]} lines
 * @param {(series: any) => number | null} capacityOf
 */
export function memoryLines({ inPercent }, lines, capacityOf) {
  if (!inPercent) return { unit: BYTES, lines };
  const scaled = lines.map((line) => ({
    ...line,
    series: line.series
      .filter(capacityOf)
      .map((each) => scaleSeries(each, 100 / (capacityOf(each) ?? NaN))),
  }));
  return { unit: { ...PERCENT, top: 0 }, lines: scaled };
}
