/**
 * One rank's steps, with their numbers. A long run has only some of them singly. The series of step
 * times has them all in groups, and since its weights are counts, it also tells the numbers.
 */

import { binsWithin, firstReaching } from "./series.js";
import { formatCount, formatShortTime } from "./units.js";

/**
 * Steps that follow each other. Times are NaN where they are not known.
 * @typedef {Record<"first" | "last" | "count" | "start" | "end" | "mean" | "longest", number>
 *   & {isExact: boolean}} Group
 */

/** The series' times are whole milliseconds, and the spans' microseconds. */
const SERIES_SLACK_S = 0.0015;
const SPAN_SLACK_S = 1e-5;

const NO_BINS = { start: [], end: [], min: [], mean: [], max: [] };

/** Such as "7,982", or "~7,982" if it is a guess. */
const numbered = (/** @type {number} */ number, /** @type {boolean} */ isExact) =>
  `${isExact ? "" : "~"}${formatCount(number)}`;

export class Steps {
  /** @type {import("./series.js").Series} */
  times;
  /** @type {import("./series.js").Series} */
  spans;
  /** For each bin of the times: the number of its last step, and whether that is certain. */
  #bins = { last: new Float64Array(), isExact: new Uint8Array() };
  /** The same for each span. */
  #kept = { number: new Float64Array(), isExact: new Uint8Array() };

  /**
   * @param {import("./report_data.js").Run} run
   * @param {number} rank
   */
  constructor(run, rank) {
    const { ranks, ooms } = run.summary;
    const isOurs = (/** @type {{rank: number | null}} */ each) => each.rank === rank;
    this.times = run.seriesOf("step.time").find(isOurs) ?? NO_BINS;
    this.spans = run.stepsOf(rank)?.spans ?? NO_BINS;
    this.timed = Array.from(this.times.start, (_, at) => this.#countIn(at)).reduce(
      (a, b) => a + b,
      0,
    );
    this.total = Math.max(ranks.find(isOurs)?.steps.count ?? 0, this.timed);
    this.#numberBins();
    this.#numberSpans();

    // A step that ran out of memory for good has no end, and so no span.
    const oom = ooms.findLast(isOurs);
    const end = oom?.step == null ? NaN : (run.momentOf(oom)?.time ?? NaN);
    const before = this.times.end[this.times.end.length - 1] ?? run.summary.loop.startup_s ?? end;
    this.unfinished =
      end >= before ? { number: /** @type {number} */ (oom.step), start: before, end } : null;
  }

  #countIn(/** @type {number} */ bin) {
    const { weight, start, end } = this.times;
    return Math.round(weight ? weight[bin] : end[bin] - start[bin]);
  }

  /** The first step has no time. Any others without one lie in the series' gaps. */
  #numberBins() {
    const { start, end } = this.times;
    const untimed = this.total - this.timed;
    const afterGaps = Array.from(start, (_, at) => at).filter((at) => start[at] > end[at - 1]);
    const [firstGap, lastGap] = [afterGaps[0] ?? 0, afterGaps.at(-1) ?? Infinity];
    this.#bins = { last: new Float64Array(end.length), isExact: new Uint8Array(end.length) };
    for (let at = 0, timed = 0; at < end.length; at++) {
      timed += this.#countIn(at);
      this.#bins.last[at] = timed + (at >= lastGap ? untimed : Math.min(untimed, 1));
      this.#bins.isExact[at] = +(untimed <= 1 || at < firstGap || at >= lastGap);
    }
  }

  /** The number of a span, which is certain if it starts or ends a bin beyond doubt. */
  #guess(/** @type {number} */ span) {
    const { times, spans } = this;
    const bin = Math.min(
      firstReaching(times.end, spans.end[span] - SERIES_SLACK_S),
      times.end.length - 1,
    );
    if (bin < 0) return { number: span + 1, isExact: false };
    const [last, count] = [this.#bins.last[bin], this.#countIn(bin)];
    const isNear = (/** @type {number} */ a, /** @type {number} */ b) =>
      Math.abs(a - b) < SERIES_SLACK_S && spans.mean[span] > 4 * SERIES_SLACK_S;
    const isExact = this.#bins.isExact[bin] === 1;
    if (isNear(spans.end[span], times.end[bin])) return { number: last, isExact };
    if (isNear(spans.start[span], times.start[bin])) return { number: last - count + 1, isExact };
    const share = (times.end[bin] - spans.end[span]) / (times.end[bin] - times.start[bin] || 1);
    return { number: last - Math.min(Math.round(share * count), count - 1), isExact: false };
  }

  /** In an unbroken row of spans, one certain number gives all the others. */
  #numberSpans() {
    const { start, end } = this.spans;
    const kept = { number: new Float64Array(end.length), isExact: new Uint8Array(end.length) };
    const hasAll = end.length === this.timed && this.total - this.timed <= 1;
    for (let first = 0, next; first < end.length; first = next) {
      for (next = first + 1; next < end.length && start[next] - end[next - 1] < SPAN_SLACK_S;)
        next++;
      let at = first;
      while (!hasAll && at + 1 < next && !this.#guess(at).isExact) at++;
      const { number, isExact } = hasAll
        ? { number: at + 1 + this.total - this.timed, isExact: true }
        : this.#guess(at);
      for (let span = first; span < next; span++) kept.number[span] = number + span - at;
      kept.isExact.fill(+isExact, first, next);
    }
    this.#kept = kept;
  }

  /** A span's number, or NaN unless it is certain. */
  numberOf(/** @type {number} */ span) {
    return this.#kept.isExact[span] ? this.#kept.number[span] : NaN;
  }

  labelOf(/** @type {number} */ span) {
    return numbered(this.#kept.number[span], this.#kept.isExact[span] === 1);
  }

  /** The steps of a bin that are not kept singly. @returns {Group} */
  #groupIn(/** @type {number} */ bin) {
    const { times, spans } = this;
    const [last, all] = [this.#bins.last[bin], this.#countIn(bin)];
    const [from, to] = [last - all + 1, last + 1].map((number) =>
      firstReaching(this.#kept.number, number),
    );
    let [seconds, longestKept] = [times.mean[bin] * all, 0];
    for (let span = from; span < to; span++) {
      seconds -= spans.mean[span];
      longestKept = Math.max(longestKept, spans.mean[span]);
    }
    const count = all - (to - from);
    return {
      first: last - all + 1,
      last,
      count,
      start: times.start[bin],
      end: times.end[bin],
      mean: Math.max(seconds / count, 0),
      longest: times.max[bin] > longestKept + SPAN_SLACK_S ? times.max[bin] : NaN,
      isExact: this.#bins.isExact[bin] === 1,
    };
  }

  /** All steps in a stretch of time that have a duration but are not kept singly. */
  groupsWithin(/** @type {number} */ from, /** @type {number} */ to) {
    const [first, last] = binsWithin(this.times, from, to);
    const groups = Array.from({ length: last - first }, (_, at) => this.#groupIn(first + at));
    return groups.filter((group) => group.count > 0);
  }

  /** For a time at which no span is kept. */
  describeOthers(/** @type {number} */ time, /** @type {number} */ reach) {
    const { unfinished } = this;
    if (unfinished && time + reach >= unfinished.start && time - reach <= unfinished.end)
      return [`step ${formatCount(unfinished.number)}: did not finish`];
    const groups = this.groupsWithin(time, time).slice(0, 1);
    return groups.map(({ first, last, count, mean, longest, isExact }) => {
      const [from, to] = [first, last].map((number) => numbered(number, isExact));
      if (first === last) return `step ${from}: ${formatShortTime(mean)}`;
      const which = count === last - first + 1 ? "steps" : `${formatCount(count)} of steps`;
      const most = Number.isNaN(longest) ? "" : `, longest ${formatShortTime(longest)}`;
      return `${which} ${from} to ${to}: mean ${formatShortTime(mean)}${most}`;
    });
  }
}
