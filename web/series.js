/** Stretches of time with their least, mean and greatest value, and their reduction to pixels. */

/**
 * Bins in order, in seconds. They do not overlap, and time between two is a gap.
 * @typedef {object} Series
 * @property {ArrayLike<number>} start
 * @property {ArrayLike<number>} end
 * @property {ArrayLike<number>} min
 * @property {ArrayLike<number>} mean
 * @property {ArrayLike<number>} max
 * @property {ArrayLike<number>} [weight] Of each mean; by default the bin's length.
 * @property {string} [source] Whose it is, such as "GPU 3", for CSV files.
 */

/**
 * What src/view/packed.c writes.
 * @typedef {Record<"gap" | "length" | "min" | "mean" | "max", string>
 *   & {step: number, weight?: string}} PackedSeries
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const DIGIT_VALUES = new Uint8Array(128);
for (let value = 0; value < DIGITS.length; value++) DIGIT_VALUES[DIGITS.charCodeAt(value)] = value;

/** How many numbers a packed column has, not counting its factor. */
function countOf(/** @type {string} */ text) {
  let count = -1;
  for (let at = 0; at < text.length; at++) count += 1 - (DIGIT_VALUES[text.charCodeAt(at)] >> 5);
  return Math.max(count, 0);
}

/**
 * Reads a column of integers; src/view/packed.h gives the code.
 * @param {string} text
 * @param {number} [divisor]
 * @param {number} [count] Where it is known, which saves a pass.
 */
export function unpackColumn(text, divisor = 1, count = countOf(text)) {
  const column = new Float64Array(count);
  for (let filled = -1, at = 0, factor = 1, sum = 0; filled < count; filled++) {
    // The first digit holds the sign, and the remainder of a double would be slow.
    const first = DIGIT_VALUES[text.charCodeAt(at++)];
    let size = (first & 31) >> 1;
    for (let digit = first, place = 16; digit >= 32; place *= 32) {
      digit = DIGIT_VALUES[text.charCodeAt(at++)];
      size += (digit & 31) * place;
    }
    if (filled < 0) factor = size;
    else column[filled] = ((sum += first & 1 ? -size - 1 : size) * factor) / divisor;
  }
  return column;
}

/**
 * @param {PackedSeries} packed
 * @returns {Series}
 */
export function unpackSeries(packed) {
  const start = unpackColumn(packed.gap);
  const count = start.length;
  const end = unpackColumn(packed.length, 1, count);
  for (let at = 0, milliseconds = 0; at < count; at++) {
    start[at] = (milliseconds += start[at]) / 1000;
    end[at] = (milliseconds += end[at]) / 1000;
  }
  const [min, mean, max] = [packed.min, packed.mean, packed.max].map((text) =>
    unpackColumn(text, Math.round(1 / packed.step), count),
  );
  return {
    start,
    end,
    min,
    mean,
    max,
    weight: packed.weight ? unpackColumn(packed.weight, 1e3, count) : undefined,
  };
}

/**
 * The position of the first of some rising values that is not below a bound.
 * @param {ArrayLike<number>} values
 * @param {number} bound
 */
export function firstReaching(values, bound) {
  let low = 0;
  for (let high = values.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (values[middle] < bound) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The bins that lie in a stretch of time, as the first position and the one after the last.
 * @param {Series} series
 * @param {number} from
 * @param {number} to
 */
export function binsWithin({ start, end }, from, to) {
  let first = firstReaching(end, from);
  if (end[first] === from && start[first] < from) first++;
  let last = firstReaching(start, to);
  if (start[last] === to && end[last] === to) last++;
  return [first, last];
}

/**
 * Where to cut time for drawing: at every bin's ends if there is room, or else evenly.
 * @param {Series[]} all
 * @param {number} from
 * @param {number} to
 * @param {number} columns
 */
export function edgesFor(all, from, to, columns) {
  const width = (to - from) / columns;
  // On multiples of the width, so that a chart that scrolls does not shimmer.
  const origin = Math.floor(from / width);
  const exact = new Set([from, to]);
  for (const series of all) {
    const [first, last] = binsWithin(series, from, to);
    for (let at = first; at < last && exact.size <= columns; at++) {
      const [start, end] = [series.start[at], series.end[at]];
      // A reading at an instant gets one column, or it would seem to last until the next edge.
      exact.add(Math.max(start, from)).add(Math.min(end > start ? end : start + width, to));
    }
  }
  if (exact.size <= columns) return Float64Array.from(exact).sort();
  const even = [from];
  for (let at = 0; at < columns + 2; at++) {
    const edge = (origin + at) * width;
    if (edge > from && edge < to) even.push(edge);
  }
  even.push(to);
  return new Float64Array(even);
}

/** @typedef {Record<"min" | "mean" | "max", Float64Array>} Cells NaN where nothing was measured. */

/**
 * The values that a line follows.
 * @param {{isLevel?: boolean, isRemainder?: boolean}} line
 * @param {Cells} cells
 */
export function followed(line, cells) {
  return line.isRemainder ? cells.min : line.isLevel ? cells.max : cells.mean;
}

/**
 * A function of its own, so that the browser compiles it early and only once.
 * @param {Series} series
 * @param {ArrayLike<number>} edges
 * @param {Cells} cells Their means are still sums.
 * @param {Float64Array} weights
 */
function addToCells(series, edges, { min, mean: sums, max }, weights) {
  const count = edges.length - 1;
  const [first, last] = binsWithin(series, edges[0], edges[count]);
  const { start: starts, end: ends, min: lows, mean: means, max: highs, weight: own } = series;
  for (let at = first, opening = 0; at < last; at++) {
    const start = starts[at];
    const end = ends[at];
    const density = own && end > start ? own[at] / (end - start) : 1;
    while (opening + 1 < count && edges[opening + 1] <= start) opening++;
    for (let cell = opening; cell === opening || (cell < count && edges[cell] < end); cell++) {
      const overlap = Math.min(end, edges[cell + 1]) - Math.max(start, edges[cell]);
      // A reading at an instant has no length, and counts only where there is nothing else.
      const weight = Math.max(overlap * density, 1e-12);
      sums[cell] += means[at] * weight;
      weights[cell] += weight;
      if (!(min[cell] <= lows[at])) min[cell] = lows[at];
      if (!(max[cell] >= highs[at])) max[cell] = highs[at];
    }
  }
}

/**
 * Combines all that some series hold between each edge and the next. No extreme is lost.
 * @param {Series[]} all
 * @param {ArrayLike<number>} edges
 * @returns {Cells}
 */
export function resample(all, edges) {
  const count = edges.length - 1;
  const min = new Float64Array(count).fill(NaN);
  const cells = { min, mean: new Float64Array(count), max: min.slice() };
  const weights = new Float64Array(count);
  for (const series of all) addToCells(series, edges, cells, weights);
  const { mean, max } = cells;
  for (let at = 0; at < count; at++)
    mean[at] = Math.min(Math.max(mean[at] / weights[at], min[at]), max[at]);
  return cells;
}

/**
 * Over a stretch of time; NaN where nothing was measured.
 * @param {Series[]} all
 * @param {number} from
 * @param {number} to
 */
export function statistics(all, from, to) {
  const { min, mean, max } = resample(all, Float64Array.of(from, to));
  return { min: min[0], mean: mean[0], max: max[0] };
}

/**
 * The seconds of a stretch that bins cover, in the series that covers the most.
 * @param {Series[]} all
 * @param {number} from
 * @param {number} to
 */
export function measuredTime(all, from, to) {
  const covered = all.map((series) => {
    const [first, last] = binsWithin(series, from, to);
    let seconds = 0;
    for (let at = first; at < last; at++)
      seconds += Math.min(series.end[at], to) - Math.max(series.start[at], from);
    return seconds;
  });
  return Math.max(0, ...covered);
}

/**
 * The same series in another unit, such as percent of a capacity.
 * @param {Series} series
 * @param {number} factor
 * @returns {Series}
 */
export function scaleSeries(series, factor) {
  const [min, mean, max] = [series.min, series.mean, series.max].map((values) =>
    Float64Array.from(values).map((value) => value * factor),
  );
  return { ...series, min, mean, max };
}

/**
 * One value all along, such as a capacity.
 * @param {number} value
 * @param {number} from
 * @param {number} to
 * @returns {Series}
 */
export function constantSeries(value, from, to) {
  const [start, end, values] = [from, to, value].map((each) => Float64Array.of(each));
  return { start, end, min: values, mean: values, max: values };
}
