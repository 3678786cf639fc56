/** The time range and the cursor that a page's charts share, and the gestures that move them. */

import { element } from "./dom.js";

const SHORTEST_RANGE_S = 1e-4;
const SHORTEST_DRAG_PX = 6;
const CURSOR_STEPS = 100;
const DAY_S = 86400;
const DATE = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });
const TICK_STEPS_S = [
  ...[1e-5, 1e-4, 1e-3, 1e-2, 1e-1].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 120, 240, 720, 2400, 24000].map((hours) => hours * 3600),
];

const decimalsFor = (/** @type {number} */ precision) =>
  Math.min(Math.max(Math.ceil(-Math.log10(precision) - 1e-9), 0), 6);

/** Seconds to add to a Unix time for the local clock's. */
const zoneAt = (/** @type {number} */ unix) => -60 * new Date(unix * 1000).getTimezoneOffset();

const dayOf = (/** @type {number} */ unix) => Math.floor((unix + zoneAt(unix)) / DAY_S);

/** Sends "range" and "cursor" events. Times are seconds. */
export class TimeAxis extends EventTarget {
  /** @type {number | null} */
  cursor = null;
  /** The chart's area in which the cursor was set. @type {HTMLElement | null} */
  pointedIn = null;
  /** What the user asked to see, such as a finding's time. @type {number | null} */
  moment = null;
  /** Without an origin: the Unix time of 0, for dates if there is more than a day. @type {number | null} */
  startedAt = null;

  /**
   * @param {number} first
   * @param {number} last
   * @param {number | null} [origin] The Unix time of 0, to label with the time of day.
   */
  constructor(first, last, origin = null) {
    super();
    this.first = this.from = first;
    this.last = this.to = Math.max(last, first + SHORTEST_RANGE_S);
    this.origin = origin;
  }

  get isZoomed() {
    return this.from > this.first || this.to < this.last;
  }

  /** For live data. A zoomed range stays where it is. */
  setExtent(/** @type {number} */ first, /** @type {number} */ last) {
    const [from, to] = this.isZoomed ? [this.from, this.to] : [-Infinity, Infinity];
    this.first = first;
    this.last = Math.max(last, first + SHORTEST_RANGE_S);
    this.zoom(from, to);
  }

  /** A range that sticks out is moved inside. */
  zoom(/** @type {number} */ from, /** @type {number} */ to) {
    const length = Math.max(to - from, SHORTEST_RANGE_S);
    const isAll = length >= this.last - this.first;
    this.from = isAll ? this.first : Math.max(Math.min(from, this.last - length), this.first);
    this.to = isAll ? this.last : Math.min(this.from + length, this.last);
    this.dispatchEvent(new Event("range"));
  }

  /** Zooms to so many seconds on each side of a moment, which further zooming then keeps in view. */
  goTo(/** @type {number} */ time, /** @type {number} */ reach) {
    this.moment = time;
    this.zoom(time - reach, time + reach);
  }

  /** Keeps the cursor, or else the moment or the middle, where it is. */
  zoomBy(/** @type {number} */ factor) {
    const pivot = this.shownCursor ?? this.shownMoment ?? (this.from + this.to) / 2;
    this.zoom(pivot - (pivot - this.from) / factor, pivot + (this.to - pivot) / factor);
  }

  reset() {
    this.moment = null;
    this.zoom(this.first, this.last);
  }

  /**
   * @param {number | null} time
   * @param {HTMLElement | null} [area] That of the chart which is to show its tooltip.
   */
  point(time, area = null) {
    this.cursor = time;
    this.pointedIn = area;
    this.dispatchEvent(new Event("cursor"));
  }

  get shownCursor() {
    return this.#ifShown(this.cursor);
  }

  get shownMoment() {
    return this.#ifShown(this.moment);
  }

  #ifShown(/** @type {number | null} */ time) {
    return time !== null && time >= this.from && time <= this.to ? time : null;
  }

  /** 0 at the left edge and 1 at the right. */
  fractionOf(/** @type {number} */ time) {
    return (time - this.from) / (this.to - this.from);
  }

  /**
   * @param {number} time
   * @param {number} [precision] The least difference that must show.
   */
  label(time, precision = Math.min((this.to - this.from) / 500, 60)) {
    const text = this.#timeText(time, precision);
    return this.#hasDates ? `${this.#dateText(time, precision)} ${text}` : text;
  }

  /** The Unix time of 0 if the labels are times of day, and else null. */
  get #clock() {
    return this.origin ?? (this.last - this.first >= DAY_S ? this.startedAt : null);
  }

  /** A time of day is enough only for today. */
  get #hasDates() {
    const [clock, today] = [this.#clock, dayOf(Date.now() / 1000)];
    return clock !== null && [this.first, this.last].some((end) => dayOf(clock + end) !== today);
  }

  /** Rounded like the time of day beside it, which may thereby reach midnight. */
  #dateText(/** @type {number} */ time, /** @type {number} */ precision) {
    const unix = ((this.#clock ?? 0) + time).toFixed(decimalsFor(precision));
    const date = new Date(1000 * Number(unix));
    return Number.isNaN(date.getTime()) ? "" : DATE.format(date);
  }

  #timeText(/** @type {number} */ time, /** @type {number} */ precision) {
    const decimals = decimalsFor(precision);
    const isElapsed = this.#clock === null;
    if (isElapsed && this.last < 60) return `${time.toFixed(decimals)} s`;
    const [whole, fraction] = (time + this.#offset(time)).toFixed(decimals).split(".");
    const two = (/** @type {number} */ count) => `${Math.floor(count)}`.padStart(2, "0");
    const seconds = Number(whole);
    const tail = `:${two(seconds % 60)}${fraction ? `.${fraction}` : ""}`;
    const hours = Math.floor(seconds / 3600);
    if (isElapsed && precision >= 3600) return `${hours} h`;
    if (isElapsed && this.last < 3600) return `${Math.floor(seconds / 60)}${tail}`;
    const minutes = two((seconds / 60) % 60);
    if (isElapsed) return `${hours}:${minutes}${tail}`;
    return `${two(hours % 24)}:${minutes}${precision < 60 ? tail : ""}`;
  }

  /** Round times, as many as fit a width in pixels. */
  ticks(/** @type {number} */ width) {
    const hasDates = this.#hasDates;
    // Only one of two neighbours has a date as well.
    const letters = this.label(this.to).length - (hasDates ? 5 : 0);
    const wanted = (this.to - this.from) / Math.max(width / (8 * letters + 30), 1);
    const step = TICK_STEPS_S.find((each) => each >= wanted) ?? wanted;
    const offset = this.#offset(this.from);
    const first = Math.ceil((this.from + offset) / step);
    const count = Math.floor((this.to + offset) / step) - first + 1;
    const rounds = Array.from({ length: count }, (_, at) => (first + at) * step);
    // Ticks that are hours apart stay round when the clocks go forward or back.
    const values = rounds.map(
      (round) => round - (step > 3600 ? this.#offset(round - offset) : offset),
    );
    const labels = values.map((time, at) => {
      const text = this.#timeText(time, step);
      if (hasDates && /^00:00(:00(\.0+)?)?$/.test(text)) return this.#dateText(time, step);
      return at === 0 ? this.label(time, step) : text;
    });
    return { values, labels };
  }

  /** What to add to a time for that of its label. */
  #offset(/** @type {number} */ time) {
    const clock = this.#clock;
    return clock === null ? 0 : clock + zoneAt(clock + time);
  }
}

export const KEYS_HELP =
  "Arrow keys move the cursor, and with Shift the range. Plus and minus zoom, and 0 resets.";

/**
 * @param {KeyboardEvent} event
 * @param {TimeAxis} axis
 * @param {HTMLElement} area
 */
function pressKey(event, axis, area) {
  const length = axis.to - axis.from;
  const move = (/** @type {number} */ direction) => {
    const cursor = axis.shownCursor ?? axis.from + length / 2;
    const shift = (direction * length) / 4;
    if (event.shiftKey) axis.zoom(axis.from + shift, axis.to + shift);
    else
      axis.point(
        Math.min(Math.max(cursor + (direction * length) / CURSOR_STEPS, axis.from), axis.to),
        area,
      );
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Home: () => axis.point(axis.from, area),
    End: () => axis.point(axis.to, area),
    "+": () => axis.zoomBy(2),
    "=": () => axis.zoomBy(2),
    "-": () => axis.zoomBy(0.5),
    0: () => axis.reset(),
    Escape: () => axis.reset(),
  };
  if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

/**
 * Pointer events rather than uPlot's own cursor, which knows neither fingers nor keys.
 * @param {HTMLElement} area Spans the axis' range.
 * @param {TimeAxis} axis
 */
export function attachGestures(area, axis) {
  const selection = element("div", { class: "selection", hidden: "" });
  /** @type {{time: number, x: number} | null} */
  let anchor = null;
  const timeAt = (/** @type {PointerEvent} */ event) => {
    const { left, width } = area.getBoundingClientRect();
    const fraction = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    return axis.from + fraction * (axis.to - axis.from);
  };
  const draggedRange = (/** @type {PointerEvent} */ event) =>
    anchor && Math.abs(event.clientX - anchor.x) >= SHORTEST_DRAG_PX
      ? [anchor.time, timeAt(event)].sort((a, b) => a - b)
      : null;
  const endDrag = () => {
    anchor = null;
    selection.hidden = true;
  };

  area.append(selection);
  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    anchor = { time: timeAt(event), x: event.clientX };
    area.setPointerCapture(event.pointerId);
    axis.point(anchor.time, area);
  });
  area.addEventListener("pointermove", (event) => {
    axis.point(timeAt(event), area);
    const range = draggedRange(event)?.map((time) => axis.fractionOf(time));
    selection.hidden = !range;
    if (!range) return;
    selection.style.left = `${100 * range[0]}%`;
    selection.style.width = `${100 * (range[1] - range[0])}%`;
  });
  area.addEventListener("pointerup", (event) => {
    const range = draggedRange(event);
    endDrag();
    if (range) axis.zoom(range[0], range[1]);
  });
  area.addEventListener("pointercancel", () => {
    endDrag();
    axis.point(null);
  });
  area.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") axis.point(null);
  });
  area.addEventListener("dblclick", () => axis.reset());
  area.addEventListener("keydown", (event) => pressKey(event, axis, area));
}
