/** The time range and the cursor that a page's charts share, and the gestures that move them. */

import { element } from "./dom.js";

const SHORTEST_RANGE_S = 1e-4;
const SHORTEST_DRAG_PX = 6;
const CURSOR_STEPS = 100;
const TICK_STEPS_S = [
  ...[1e-5, 1e-4, 1e-3, 1e-2, 1e-1].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 120, 240, 720, 2400, 24000].map((hours) => hours * 3600),
];

/** Sends "range" and "cursor" events. Times are seconds. */
export class TimeAxis extends EventTarget {
  /** @type {number | null} */
  cursor = null;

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

  /** Keeps the cursor, or else the middle, where it is. */
  zoomBy(/** @type {number} */ factor) {
    const pivot = this.shownCursor ?? (this.from + this.to) / 2;
    this.zoom(pivot - (pivot - this.from) / factor, pivot + (this.to - pivot) / factor);
  }

  reset() {
    this.zoom(this.first, this.last);
  }

  point(/** @type {number | null} */ time) {
    this.cursor = time;
    this.dispatchEvent(new Event("cursor"));
  }

  get shownCursor() {
    const { cursor } = this;
    return cursor !== null && cursor >= this.from && cursor <= this.to ? cursor : null;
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
    const decimals = Math.min(Math.max(Math.ceil(-Math.log10(precision) - 1e-9), 0), 6);
    if (this.origin === null && this.last < 60) return `${time.toFixed(decimals)} s`;
    const [whole, fraction] = (time + this.#offset()).toFixed(decimals).split(".");
    const two = (/** @type {number} */ count) => `${Math.floor(count)}`.padStart(2, "0");
    const seconds = Number(whole);
    const tail = `:${two(seconds % 60)}${fraction ? `.${fraction}` : ""}`;
    const hours = Math.floor(seconds / 3600);
    if (this.origin === null && precision >= 3600) return `${hours} h`;
    if (this.origin === null && this.last < 3600) return `${Math.floor(seconds / 60)}${tail}`;
    const minutes = two((seconds / 60) % 60);
    if (this.origin === null) return `${hours}:${minutes}${tail}`;
    return `${two(hours % 24)}:${minutes}${precision < 60 ? tail : ""}`;
  }

  /** Round times, as many as fit a width in pixels. */
  ticks(/** @type {number} */ width) {
    const room = Math.max(width / (8 * this.label(this.to).length + 30), 1);
    const wanted = (this.to - this.from) / room;
    const step = TICK_STEPS_S.find((each) => each >= wanted) ?? wanted;
    const offset = this.#offset();
    const first = Math.ceil((this.from + offset) / step);
    const count = Math.floor((this.to + offset) / step) - first + 1;
    const values = Array.from({ length: count }, (_, at) => (first + at) * step - offset);
    return { values, labels: values.map((time) => this.label(time, step)) };
  }

  #offset() {
    if (this.origin === null) return 0;
    return this.origin - new Date((this.origin + this.last) * 1000).getTimezoneOffset() * 60;
  }
}

export const KEYS_HELP =
  "Arrow keys move the cursor, and with Shift the range. Plus and minus zoom, and 0 resets.";

/**
 * @param {KeyboardEvent} event
 * @param {TimeAxis} axis
 */
function pressKey(event, axis) {
  const length = axis.to - axis.from;
  const move = (/** @type {number} */ direction) => {
    const cursor = axis.shownCursor ?? axis.from + length / 2;
    const shift = (direction * length) / 4;
    if (event.shiftKey) axis.zoom(axis.from + shift, axis.to + shift);
    else
      axis.point(
        Math.min(Math.max(cursor + (direction * length) / CURSOR_STEPS, axis.from), axis.to),
      );
  };
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Home: () => axis.point(axis.from),
    End: () => axis.point(axis.to),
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
    axis.point(anchor.time);
  });
  area.addEventListener("pointermove", (event) => {
    axis.point(timeAt(event));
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
  area.addEventListener("pointercancel", endDrag);
  area.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") axis.point(null);
  });
  area.addEventListener("dblclick", () => axis.reset());
  area.addEventListener("keydown", (event) => pressKey(event, axis));
}
