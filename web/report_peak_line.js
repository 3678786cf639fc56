/** A summary's peak can lie above every reading, and its chart must then show it too. */

import { constantSeries, statistics } from "./series.js";
import { formatBytes } from "./units.js";

/**
 * A dashed line at the peak, unless the series reach it.
 * @param {import("./report_data.js").Run} run
 * @param {import("./series.js").Series[]} series
 * @param {number | null} peak In bytes.
 * @param {Partial<import("./chart.js").Line>} [look]
 * @returns {import("./chart.js").Line[]}
 */
export function peakLines(run, series, peak, look = {}) {
  const { max } = statistics(series, 0, run.duration);
  if (peak === null || !(peak > max) || formatBytes(peak) === formatBytes(max)) return [];
  return [
    {
      label: "Peak",
      color: "red",
      style: "limit",
      isLevel: true,
      isContext: false,
      series: [constantSeries(peak, 0, run.duration)],
      remark: () => "reached between two readings",
      ...look,
    },
  ];
}
