/** Beyond the live window: the detail of a range, the readings at a place, and where a peak is. */

import { NOBODY, ownerOf } from "./dashboard_data.js";
import { binsWithin, statistics } from "./series.js";

/** @typedef {import("./dashboard_data.js").Picture} Picture */
/** @typedef {import("./series.js").Series} Series */

const SETTLE_MS = 60;
const RETRY_MS = 1000;
const MOST_TRIES = 5;

/** Each request narrows a peak down by a factor of some hundreds. */
const MOST_PEAK_REQUESTS = 3;

/** A level is read over this much time before the place, so no place is earlier. */
export const INSTANT_S = 0.001;

/** The driver publishes some readings this late. */
const LATEST_ROWS_S = 12;

/** Holds one stretch from the server, and asks for another when that one no longer does. */
export class Excerpt {
  /** @type {{from: number, to: number, picture: Picture} | null} */
  #held = null;
  #isBusy = false;
  #failures = 0;
  #link;
  #arrived;

  /** @param {import("./dashboard_link.js").Link} link @param {() => void} arrived */
  constructor(link, arrived) {
    this.#link = link;
    this.#arrived = arrived;
  }

  /** The one of this run that came last, whatever it covers. */
  get last() {
    return this.#held?.picture.identity === this.#link.picture?.identity ? this.#held : null;
  }

  /** Whether the server is there, and has answered the last request. */
  get isAnswered() {
    return this.#failures === 0 && this.#link.lostFor === null;
  }

  /**
   * Returns the picture that covers a stretch, if it has come.
   * @param {number} from
   * @param {number} to
   * @param {boolean} [isMoving] Asks for some of what follows too.
   */
  covering(from, to, isMoving = false) {
    const [held, live] = [this.last, this.#link.picture];
    const covers = held && held.from <= from && held.to >= to;
    const isCoarse = covers && held.to - held.from > 1.5 * (to - from);
    const isGrowing =
      covers && held.picture.now < to + LATEST_ROWS_S && held.picture.now < (live?.now ?? 0) - 0.5;
    if (!covers || isCoarse || isGrowing)
      this.#fetch(from, to + (isMoving ? 0.4 * (to - from) : 0));
    return covers ? held.picture : null;
  }

  async #fetch(/** @type {number} */ from, /** @type {number} */ to) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    const picture = await this.#link.range(from, to);
    if (picture) this.#held = { from, to, picture };
    this.#failures = picture ? 0 : this.#failures + 1;
    // The pause keeps a held key, or a server that has gone, from causing a flood of requests.
    setTimeout(
      () => {
        this.#isBusy = false;
        if (this.#failures < MOST_TRIES) this.#arrived();
      },
      picture ? SETTLE_MS : RETRY_MS,
    );
  }
}

/**
 * The update with its present moved to a place in the recording.
 * @param {import("./dashboard_data.js").Update} update
 * @param {Picture} picture It covers the second before the place.
 * @param {number} place
 * @returns {import("./dashboard_data.js").Update}
 */
export function asReplayed(update, picture, place) {
  const [feed] = update.feeds;
  /** @param {Series[]} series */
  const readSeries = (series, isLevel = false) => {
    const { min, mean, max } = statistics(series, place - (isLevel ? INSTANT_S : 1), place);
    // A wide cell in which the value moved does not tell what it was at the place.
    const isKnown = min === max || (min < max && picture.update.cell <= 1);
    return isKnown ? (isLevel ? max : mean) : null;
  };
  const read = (/** @type {string} */ metric, /** @type {number} */ owner, isLevel = false) =>
    readSeries(picture.series(feed, metric, [owner]), isLevel);
  const gpus = update.status.gpus.map((gpu) => ({
    ...gpu,
    stale: false,
    memory_used_bytes: read("gpu.memory.used", gpu.index, true),
    utilization_percent: read("gpu.utilization", gpu.index),
    power_w: read("gpu.power", gpu.index),
    temperature_c: read("gpu.temperature", gpu.index),
    mig_instances:
      gpu.mig_instances?.map((instance) => ({
        ...instance,
        memory_used_bytes: read("mig.memory.used", ownerOf(gpu.index, instance.index), true),
        utilization_percent: read("mig.utilization", ownerOf(gpu.index, instance.index)),
      })) ?? null,
  }));
  const host = {
    ...update.status.host,
    cpu_percent: read("host.cpu.utilization", NOBODY),
    memory_used_bytes: read("host.memory.used", NOBODY, true),
  };
  const job = feed.job && {
    ...feed.job,
    cores: read("job.cpu.time", NOBODY),
    memory: read("job.host.memory", NOBODY, true),
    devices: feed.job.devices.map((device) => ({
      ...device,
      memory: readSeries(picture.jobSeries(feed, device), true),
    })),
  };
  return {
    ...update,
    throttling: [],
    status: { ...update.status, gpus, host },
    feeds: [{ ...feed, job }],
  };
}

/**
 * The highest bin in a stretch of time. Of equal ones it is the nearest to a time.
 * @param {Series[]} all
 * @param {{from: number, to: number, time: number}} stretch
 */
function highestBin(all, { from, to, time }) {
  let best = null;
  for (const series of all) {
    const [first, last] = binsWithin(series, from, to);
    for (let at = first; at < last; at++) {
      const [start, end, max] = [series.start[at], series.end[at], series.max[at]];
      const distance = Math.max(start - time, time - end, 0);
      if (!best || max > best.max || (max === best.max && distance < best.distance))
        best = { series, at, start, end, max, distance, isFlat: series.min[at] === max };
    }
  }
  return best;
}

/** Whether the series falls on both sides of a bin, as opposed to rising or falling through it. */
function isSummit(/** @type {{series: Series, at: number}} */ { series: { max }, at }) {
  return [-1, 1].every((way) => {
    let next = at;
    while (max[next] === max[at]) next += way;
    return !(max[next] > max[at]);
  });
}

/**
 * The time of the peak within a stretch, down to the stored row. Without one it is `time`.
 * @param {import("./dashboard_link.js").Link} link
 * @param {Picture} picture The best that is at hand.
 * @param {(picture: Picture) => Series[]} seriesIn
 * @param {{from: number, to: number, time: number, mayBeSlope?: boolean}} stretch
 */
export async function timeOfPeak(link, picture, seriesIn, stretch) {
  const { time } = stretch;
  let bin = highestBin(seriesIn(picture), stretch);
  if (!bin || !(stretch.mayBeSlope || isSummit(bin))) return time;
  for (let asked = 0; asked < MOST_PEAK_REQUESTS && !bin.isFlat; asked++) {
    /** @type {{from: number, to: number, time: number}} */
    const wide = { from: bin.start, to: bin.end, time };
    const finer = await link.range(wide.from, wide.to);
    bin = (finer && highestBin(seriesIn(finer), wide)) ?? bin;
    if (bin.end - bin.start > (wide.to - wide.from) / 2) break;
  }
  // The ends of a bin are rounded, so the place keeps away from them.
  const margin = Math.min((bin.end - bin.start) / 2, 10 * INSTANT_S);
  return Math.min(Math.max(time, bin.start + margin), bin.end - margin);
}
