/** The controls that move through a finished recording. */

import { INSTANT_S, timeOfPeak } from "./dashboard_excerpts.js";
import { listed, setText } from "./dashboard_parts.js";
import { button, choice, element } from "./dom.js";
import { formatDuration } from "./units.js";

/** @typedef {(picture: import("./dashboard_data.js").Picture) => import("./series.js").Series[]} SeriesIn */

const PLAY_PERIOD_MS = 250;
const SPEEDS = [1, 10, 100];
const NOTCHES = 1000;

/** A slider that is let go this near to a peak of memory moves onto it. */
const SNAP_PX = 4;

export class Player {
  /** Seconds into the recording, or null at its end. @type {number | null} */
  position = null;
  /** @type {number | null} */
  #earlier = null;
  /** @type {import("./dashboard_data.js").Picture | null} */
  #picture = null;
  /** @type {SeriesIn | null} */
  #memory = null;
  #length = 0;
  #speed = SPEEDS[0];
  #timer = 0;
  /** Counts the moves, so that a search for a peak does not undo a later one. */
  #moves = 0;
  #toggle = button("Play", () => (this.#timer ? this.pause() : this.#play()));
  #toPeak = button("Go to peak", () => this.#seekPeak(), { title: "Of the GPU memory shown" });
  #toEnd = button("Go to end", () => this.seek(Infinity));
  #slider = element("input", { type: "range", "aria-label": "Place in the recording" });
  #clock = element("span", { class: "note" });
  #link;
  #axis;
  #moved;

  /**
   * @param {import("./dashboard_link.js").Link} link
   * @param {import("./axis.js").TimeAxis} axis
   * @param {() => void} moved
   */
  constructor(link, axis, moved) {
    this.#link = link;
    this.#axis = axis;
    this.#moved = moved;
    const labels = SPEEDS.map((speed) => `${speed}×`);
    const speeds = choice("Speed", labels, (at) => (this.#speed = SPEEDS[at]));
    this.root = element("div", { class: "card player", hidden: "" }, this.#toggle, speeds);
    this.root.append(this.#toPeak, this.#toEnd, this.#slider, this.#clock);
    this.#listenToSlider();
  }

  /**
   * @param {import("./dashboard_data.js").Scene} scene
   * @param {boolean} hasCharts
   * @param {SeriesIn | null} memory Whose peak the slider and the button find.
   */
  show({ update, picture }, hasCharts, memory) {
    const [{ now, hasEnded }] = update.feeds;
    const place = this.position ?? now;
    [this.#picture, this.#memory, this.#length] = [picture, memory, now];
    this.root.hidden = !hasEnded || !hasCharts;
    this.#toPeak.hidden = !memory;
    this.#toEnd.disabled = this.position === null;
    this.#slider.valueAsNumber = Math.round((NOTCHES * place) / (now || 1));
    const elapsed = `${formatDuration(place)} of ${formatDuration(now)}`;
    const clock = listed([this.#axis.origin && this.#axis.label(place, 1), elapsed], " · ");
    setText(this.#clock, clock);
    this.#slider.ariaValueText = clock;
  }

  /** Does nothing unless a finished recording is shown. */
  seek(/** @type {number} */ time) {
    if (this.root.hidden) return;
    this.#earlier = this.position;
    this.#move(time);
  }

  /** Goes to a peak if there is one within reach of a time, and otherwise to that time. */
  seekNear(
    /** @type {number} */ time,
    /** @type {number} */ reach,
    /** @type {SeriesIn} */ seriesIn,
  ) {
    this.seek(time);
    this.#settleOnPeak(seriesIn, { from: time - reach, to: time + reach, time });
  }

  undoSeek() {
    this.seek(this.#earlier ?? Infinity);
  }

  /** For another recording. It draws nothing. */
  reset() {
    this.pause();
    this.#moves++;
    this.position = this.#earlier = null;
  }

  #listenToSlider() {
    const slider = this.#slider;
    let isDragged = false;
    const time = () => (slider.valueAsNumber / NOTCHES) * this.#length;
    slider.max = `${NOTCHES}`;
    slider.addEventListener("pointerdown", () => (isDragged = true));
    slider.addEventListener("keydown", () => (isDragged = false));
    slider.addEventListener("input", () => this.seek(time()));
    slider.addEventListener("change", () => {
      // Within half a notch, so that the arrow keys still get past a peak.
      const share = isDragged ? SNAP_PX / slider.clientWidth : 0.5 / NOTCHES;
      if (this.#memory && this.position !== null)
        this.seekNear(time(), share * this.#length, this.#memory);
    });
  }

  #seekPeak() {
    const { from, to } = this.#axis;
    this.pause();
    if (this.#memory) this.#settleOnPeak(this.#memory, { from, to, time: from, mayBeSlope: true });
  }

  /** @param {SeriesIn} seriesIn @param {Parameters<typeof timeOfPeak>[3]} stretch */
  async #settleOnPeak(seriesIn, stretch) {
    if (this.root.hidden || !this.#picture) return;
    const move = ++this.#moves;
    const time = await timeOfPeak(this.#link, this.#picture, seriesIn, stretch);
    if (move === this.#moves) this.#move(time);
  }

  #move(/** @type {number} */ time) {
    this.#moves++;
    this.position = time < this.#length ? Math.max(time, INSTANT_S) : null;
    if (this.position === null) this.pause();
    this.#moved();
  }

  #play() {
    this.position ??= INSTANT_S;
    this.#toggle.textContent = "Pause";
    const advance = () => this.#move((this.position ?? 0) + (this.#speed * PLAY_PERIOD_MS) / 1000);
    this.#timer = setInterval(advance, PLAY_PERIOD_MS);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = 0;
    this.#toggle.textContent = "Play";
  }
}
