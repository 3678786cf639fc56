/** A chart of the live page: drawn from the scene, left out if unmeasured, and a way to seek. */

import { TimeChart } from "./chart.js";
import { ageNote, listed } from "./dashboard_parts.js";
import { themeColor } from "./dom.js";
import { constantSeries, statistics } from "./series.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./dashboard_data.js").Picture} Picture */
/** @typedef {import("./chart.js").Frame} Frame */
/** @typedef {import("./chart.js").Line} Line */

/**
 * The first line is the one that the chart is about.
 * @typedef {object} SceneContent
 * @property {import("./units.js").Unit} unit
 * @property {Line[]} lines
 * @property {string} [note]
 * @property {string} [subject] Whose it is, for a saved picture.
 * @property {number | null} [age] Of its newest reading, if that is stale.
 * @property {import("./dashboard_data.js").Moments} [moments]
 * @property {import("./chart.js").Content["describe"]} [describe]
 * @property {import("./chart.js").Content["table"]} [table]
 */

/**
 * What the charts of a page share.
 * @typedef {object} ChartGroup
 * @property {import("./axis.js").TimeAxis} axis
 * @property {import("./dashboard_player.js").Player} player
 * @property {Map<string, SceneChart<any>>} byTitle
 */

const PLOT_HEIGHT_PX = 132;
const MOST_MOMENTS_TOLD = 4;

/** A pointer that moves further drags. A click also finds a peak that is this near. */
const CLICK_PX = 5;

/** Where a range's figures end: at the place of a replay, if that is in it. */
export const figuresEnd = (
  /** @type {Scene} */ { position },
  /** @type {import("./axis.js").TimeAxis} */ { from, to },
) => (position !== null && position > from && position < to ? position : to);

/** Of several limits the line follows the highest, since their mean would be no GPU's. */
export function limitLine(/** @type {string} */ label, /** @type {(number | null)[]} */ limits) {
  const known = [...new Set(limits)].filter((limit) => limit !== null);
  const series = known.map((limit) => constantSeries(limit, -1e10, 1e10));
  return /** @type {Line} */ ({ label, color: "gray", style: "limit", isLevel: true, series });
}

/**
 * A summary's peak also counts what lasted too briefly for a reading. Returns a line for it, if it
 * is above the readings and the whole run is shown.
 * @param {Scene} scene
 * @param {import("./axis.js").TimeAxis} axis
 * @param {import("./dashboard_data.js").Feed} feed
 * @param {Line} line The readings.
 * @param {import("./dashboard_data.js").Measure} peak
 * @returns {Line[]}
 */
export function peakLines(scene, axis, feed, line, { value, isEstimate }) {
  const end = Math.min(feed.shift + feed.now, scene.live.now);
  const isWholeRun = axis.from <= feed.shift && figuresEnd(scene, axis) >= end;
  const { max } = statistics(line.series, axis.from, axis.to);
  if (!isWholeRun || !((value ?? NaN) > 1.005 * max)) return [];
  const label = `${line.label}: peak between readings`;
  return [{ ...limitLine(label, [value]), color: line.color, isEstimate, isContext: false }];
}

function momentPainter(/** @type {import("./dashboard_data.js").Moments} */ { marks, faults }) {
  return (/** @type {Frame} */ { context, height, x }) => {
    context.fillStyle = themeColor("faint");
    for (const { time } of marks) context.fillRect(x(time) - 0.75, 0, 1.5, 7);
    context.fillStyle = themeColor("error");
    for (const { time } of faults) context.fillRect(x(time) - 0.5, 0, 1, height);
  };
}

/** @param {import("./dashboard_data.js").Moments} moments @param {number} time @param {number} reach */
function momentsNear({ marks, faults }, time, reach) {
  return [...faults, ...marks.map((mark) => ({ ...mark, text: `Mark: ${mark.text}` }))]
    .filter((moment) => Math.abs(moment.time - time) <= reach)
    .slice(0, MOST_MOMENTS_TOLD)
    .map(({ text }) => text);
}

/** Marks the place of a replay, and fades what comes after it. */
function placePainter(/** @type {number} */ place) {
  return (/** @type {Frame} */ { context, width, height, x }) => {
    context.fillStyle = `${themeColor("card")}a0`;
    context.fillRect(x(place) + 2, 0, width, height + 1);
    context.fillStyle = themeColor("text");
    context.fillRect(x(place) - 0.5, 0, 1, height + 4);
  };
}

/** @template {SceneContent} Content */
export class SceneChart {
  /** @type {Scene | null} */
  #scene = null;
  #compose;
  #player;

  /**
   * @param {HTMLElement} parent
   * @param {ChartGroup} group
   * @param {string} title
   * @param {(scene: Scene, axis: import("./axis.js").TimeAxis) => Content} compose
   */
  constructor(parent, { axis, player, byTitle }, title, compose) {
    this.chart = new TimeChart(parent, axis, { title });
    this.root = this.chart.root;
    this.#compose = (/** @type {Scene} */ scene) => compose(scene, axis);
    this.#player = player;
    byTitle.set(title, this);
    this.#listen();
  }

  /** The first line's series, as another picture has them. */
  seriesIn = (/** @type {Picture} */ picture) =>
    this.#scene ? (this.#compose({ ...this.#scene, picture }).lines[0]?.series ?? []) : [];

  /** Only of a finished recording, and only if the page holds all of it. */
  isZeroThroughout(/** @type {Scene} */ scene) {
    const { live } = scene;
    if (!live.update.feeds[0].hasEnded || scene.window < live.now) return false;
    const [{ series }] = this.#compose({ ...scene, picture: live }).lines;
    return statistics(series, 0, live.now).max === 0;
  }

  /** Returns what it has drawn, or null if that was not measured. */
  show(/** @type {Scene} */ scene) {
    const { axis } = this.chart;
    const content = this.#compose(scene);
    this.#scene = scene;
    // A zoomed range may be in a gap, and the chart is then still needed to leave it.
    if (!content.lines[0]?.series.length && this.seriesIn(scene.live).length === 0) {
      this.hide();
      return null;
    }
    const { moments = { marks: [], faults: [] } } = content;
    const age = content.age == null ? scene.lostFor : content.age + (scene.lostFor ?? 0);
    const place = figuresEnd(scene, axis);
    this.root.hidden = false;
    this.root.classList.toggle("stale", age !== null);
    this.chart.show({
      ...content,
      lines: content.lines.filter((line, at) => at === 0 || line.series.length > 0),
      height: PLOT_HEIGHT_PX,
      note: listed([content.note, ageNote(age)], " · "),
      under: [momentPainter(moments)],
      over: place < axis.to ? [placePainter(place)] : [],
      describe: (time, reach, row) => [
        ...(content.describe?.(time, reach, row) ?? []),
        ...momentsNear(moments, time, reach),
      ],
    });
    return content;
  }

  hide() {
    this.root.hidden = true;
    this.chart.content = null;
  }

  #listen() {
    const { area, axis } = this.chart;
    let pressedAt = 0;
    area.addEventListener("pointerdown", ({ clientX }) => (pressedAt = clientX));
    area.addEventListener("click", ({ clientX, detail: clicks }) => {
      // A double click resets the zoom, and its first click was not meant to seek.
      if (clicks === 2) return this.#player.undoSeek();
      if (clicks > 2 || Math.abs(clientX - pressedAt) > CLICK_PX) return;
      const { left, width } = area.getBoundingClientRect();
      const pixel = (axis.to - axis.from) / width;
      this.#seek(axis.from + (clientX - left) * pixel, CLICK_PX * pixel);
    });
    area.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" && axis.shownCursor !== null)
        this.#seek(axis.shownCursor, (axis.to - axis.from) / 200);
    });
  }

  #seek(/** @type {number} */ time, /** @type {number} */ reach) {
    if (this.chart.content?.lines[0].isLevel) this.#player.seekNear(time, reach, this.seriesIn);
    else this.#player.seek(time);
  }
}
