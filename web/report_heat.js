/** A row for each GPU, coloured by one metric: for more GPUs than lines could show. */

import { themeColor } from "./dom.js";
import { ROW_PX } from "./report_lanes.js";
import { statistics } from "./series.js";
import { BYTES, CELSIUS, MEGAHERTZ, PERCENT, WATTS } from "./units.js";

const HEAT_METRICS = [
  {
    label: "Utilization",
    metric: "gpu.utilization",
    unit: PERCENT,
    key: "utilization_mean_percent",
  },
  { label: "Memory", metric: "gpu.memory.used", unit: BYTES, isLevel: true },
  { label: "Power", metric: "gpu.power", unit: WATTS, key: "power_mean_w" },
  { label: "Temperature", metric: "gpu.temperature", unit: CELSIUS, startsAtLeast: true },
  { label: "Clock", metric: "gpu.clock.sm", unit: MEGAHERTZ, startsAtLeast: true },
];

const SHADES = 64;

/** Those that were measured, and did not stay at 0. */
export const heatMetrics = (/** @type {import("./report_data.js").Run} */ run) =>
  HEAT_METRICS.filter(({ metric }) => statistics(run.seriesOf(metric), 0, run.duration).max > 0);

/** Evenly between the theme's stops, which rise in contrast with the page. */
function heatShades() {
  const stops = [0, 1, 2, 3].map((stop) =>
    [1, 3, 5].map((at) => parseInt(themeColor(`heat-${stop}`).slice(at, at + 2), 16)),
  );
  return Array.from({ length: SHADES + 1 }, (_, shade) => {
    const place = (shade / SHADES) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    const mix = stops[below].map((low, at) => low + (stops[below + 1][at] - low) * (place - below));
    return `rgb(${mix.join(" ")})`;
  });
}

/**
 * Neighbours of one shade are painted together. The highest shade comes last, or its neighbours would
 * cover a peak that is narrower than a pixel.
 * @param {CanvasRenderingContext2D} context
 * @param {number} row
 * @param {Float64Array} xs Of the edges.
 * @param {Float64Array} cells Positions in the shades, or NaN.
 * @param {string[]} shades
 */
function paintRow(context, row, xs, cells, shades) {
  const stretches = [];
  for (let first = 0, last; first < cells.length; first = last) {
    for (last = first + 1; last < cells.length && cells[last] === cells[first];) last++;
    if (!Number.isNaN(cells[first])) stretches.push([first, last]);
  }
  for (const [first, last] of stretches.sort(([a], [b]) => cells[a] - cells[b])) {
    const right = Math.max(xs[last], xs[last - 1] + 1);
    context.fillStyle = shades[cells[first]];
    context.fillRect(xs[first], row * ROW_PX + 1, right - xs[first], ROW_PX - 2);
  }
}

/**
 * @param {import("./report_data.js").Run} run
 * @param {import("./chart.js").TimeChart} chart
 * @param {(typeof HEAT_METRICS)[number]} chosen
 * @returns {import("./chart.js").Content}
 */
export function heatContent(run, chart, chosen) {
  const { label, metric, unit, isLevel, startsAtLeast, key } = chosen;
  const whole = statistics(run.seriesOf(metric), 0, run.duration);
  const [low, high] = [startsAtLeast ? whole.min : 0, unit.top ?? whole.max];
  const rows = run.devices
    .map((_, at) => at)
    .filter((at) => run.isCharted(at))
    .filter((at) => at < run.gpus.length || run.seriesOf(metric, [at]).length > 0);
  rows.sort((a, b) => run.devices[a].parent - run.devices[b].parent);
  const lines = rows.map((gpu) => ({
    label: run.gpuName(gpu),
    color: "heat-2",
    series: run.seriesOf(metric, [gpu]),
    isLevel,
    isEstimate: run.hasEstimate([gpu], key),
  }));
  const valuesOf = (/** @type {number} */ row) => chart.drawn.cells[row][isLevel ? "max" : "mean"];
  const shadeOf = (/** @type {number} */ value) => {
    const share = high > low ? Math.min((value - low) / (high - low), 1) : 0.5;
    return Number.isNaN(value) ? NaN : Math.max(Math.round(share * SHADES), 0);
  };
  return {
    unit,
    lines,
    // There is little room, and hosts' names differ at the end.
    rows: lines.map(({ label: name }) =>
      run.hasNodes ? name.replace(" GPU", "").slice(-7) : name,
    ),
    height: ROW_PX * lines.length,
    subject: run.describeGpus(rows.filter((at) => at < run.gpus.length)),
    note: `${label.toLowerCase()}${isLevel ? " of all processes" : ""}, ${unit.format(low)} to ${unit.format(high)}`,
    under: [
      ({ context, x }) => {
        const shades = heatShades();
        const xs = chart.drawn.edges.map((time) => Math.round(x(time)));
        lines.forEach((_, row) => paintRow(context, row, xs, valuesOf(row).map(shadeOf), shades));
      },
    ],
    describe(_time, _reach, row) {
      const values = lines.map((line, at) => `${line.label}: ${chart.legend.pointed(at)}`);
      return row === null ? values : [values[row]];
    },
  };
}
