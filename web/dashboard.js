/** The live page. The selected GPU and window are in the address, so a reload keeps them. */

import { TimeAxis } from "./axis.js";
import { devicesOf, isSameDevice, isSilent, labelOf, narrowestDevices } from "./dashboard_data.js";
import { Excerpt, asReplayed } from "./dashboard_excerpts.js";
import { GPU_MEMORY, Gauges, HOST_RAM, POWER } from "./dashboard_gauges.js";
import { TEMPERATURE, UTILIZATION } from "./dashboard_gauges.js";
import { JOB_MEMORY, STEP_TIME } from "./dashboard_job_charts.js";
import { Jobs } from "./dashboard_jobs.js";
import { Link } from "./dashboard_link.js";
import { linkCondition, showNotices } from "./dashboard_notices.js";
import { TableCard, childrenFor, setText } from "./dashboard_parts.js";
import { Player } from "./dashboard_player.js";
import { showProcesses } from "./dashboard_processes.js";
import { showHostReadings, showOtherReadings } from "./dashboard_readings.js";
import { Tiles } from "./dashboard_tiles.js";
import { button, choice, element, themeButton } from "./dom.js";

/** @typedef {import("./dashboard_data.js").Picture} Picture */
/** @typedef {import("./dashboard_data.js").Scene} Scene */

/** @type {[string, number][]} */
const WINDOWS = [
  ["1 min", 60],
  ["5 min", 300],
  ["15 min", 900],
  ["1 h", 3600],
  ["6 h", 21600],
  ["24 h", 86400],
  ["All", Infinity],
];
const USUAL_WINDOW_S = 300;

/** How far back the server's widths of cell reach; a short history is followed in the first that fits. */
const REACHES_S = [120, 900, 3600, 21600, 86400, 691200, 5356800];

/** A window that the history does not fill yet is cut, but not below this. */
const SHORTEST_WINDOW_S = 20;

/** A finding's moment is shown with so much time on each side, or this share of a long run. */
const MOMENT_REACH_S = 30;
const MOMENT_REACH_SHARE = 0.02;

/** The charts in which findings show, by their ids, the best first. @type {[RegExp, string[]][]} */
const CHARTS_OF_FINDINGS = [
  [/^host-/, [HOST_RAM]],
  [/^oom-|^gpu-leak$/, [JOB_MEMORY, GPU_MEMORY]],
  [/^throttled$/, [TEMPERATURE, POWER]],
  [/^recompiling$|^straggler$/, [STEP_TIME]],
  [/./, [UTILIZATION, GPU_MEMORY]],
];

const ALL_GPUS = "all";

/** Where a job used one GPU or MIG instance of several, its recording opens on that one. */
function usualDevice(/** @type {import("./dashboard_data.js").Update} */ { feeds, status }) {
  const used = feeds[0].job ? narrowestDevices(feeds[0].job) : [];
  const all = devicesOf(status.gpus);
  const isOneOfSeveral = used.length === 1 && all.length > 1;
  return all.find((gpu) => isOneOfSeveral && isSameDevice(gpu, used[0]));
}

class Dashboard {
  #settings = new URLSearchParams(location.hash.slice(1));
  #axis = new TimeAxis(0, SHORTEST_WINDOW_S);
  #link = new Link(() => this.#draw());
  #detail = new Excerpt(this.#link, () => this.#draw());
  #present = new Excerpt(this.#link, () => this.#draw());
  #player = new Player(this.#link, this.#axis, () => this.#draw());
  /** @type {import("./dashboard_chart.js").ChartGroup} */
  #charts = { axis: this.#axis, player: this.#player, byTitle: new Map() };
  #tiles = new Tiles(this.#axis, (label) => this.#selectByTile(label));
  #gauges = new Gauges(this.#charts);
  #jobs = new Jobs(this.#charts, () => this.#draw(), this.#showMoment.bind(this));
  #processes = new TableCard("Processes");
  #readings = new TableCard("Other readings");
  #hostReadings = new TableCard("Readings of the host and jobs");
  #host = element("span", { class: "host" });
  #pill = element("span", { class: "pill", role: "status" });
  #selector = element("select", { "aria-label": "GPU" });
  #windows = element("div");
  #reset = button("Reset zoom", () => this.#axis.reset());
  #notices = element("div", { class: "notices", role: "alert" });
  #main = element("main", { hidden: "" });
  #isDrawing = false;
  #identity = "";
  /** The place of the replay when the axis last moved. @type {number | null} */
  #shownPosition = null;

  constructor() {
    const title = element("h1", {}, element("span", { class: "brand" }, "gputime"), this.#host);
    const state = element(
      "div",
      { class: "state" },
      title,
      this.#pill,
      this.#reset,
      this.#selector,
    );
    const nav = element("nav", {}, this.#windows, themeButton());
    this.#main.append(this.#tiles.root, this.#jobs.root, this.#gauges.root);
    this.#main.append(this.#processes.root, this.#readings.root, this.#hostReadings.root);
    document.body.append(
      element("header", { class: "top" }, state, nav, this.#player.root),
      this.#notices,
      this.#main,
    );
    this.#selector.addEventListener("change", () => this.#set("gpu", this.#selector.value));
    this.#axis.addEventListener("range", () => this.#draw());
    addEventListener("resize", () => this.#draw());
    // In a build without npm, uPlot comes from elsewhere, and later.
    addEventListener("load", () => this.#draw());
    this.#link.watch(this.#window);
    this.#draw();
  }

  get #isRecording() {
    return Boolean(this.#link.picture?.update.feeds[0].job);
  }

  get #windowChoices() {
    return this.#isRecording ? WINDOWS : WINDOWS.slice(0, -1);
  }

  get #window() {
    const wanted = Number(this.#settings.get("window"));
    const usual = this.#isRecording ? Infinity : USUAL_WINDOW_S;
    return this.#windowChoices.some(([, seconds]) => seconds === wanted) ? wanted : usual;
  }

  #set(/** @type {string} */ name, /** @type {string | number} */ value) {
    this.#settings.set(name, `${value}`);
    history.replaceState(null, "", `#${this.#settings}`);
    if (name === "window") this.#axis.reset();
    else this.#draw();
  }

  /** The first of some charts that is drawn. */
  #chartAmong(/** @type {string[]} */ titles) {
    const charts = titles.map((title) => this.#charts.byTitle.get(title));
    return charts.find((chart) => chart && !chart.root.hidden);
  }

  /** Below many tiles, what the choice changes may all be out of sight. */
  #selectByTile(/** @type {string | null} */ label) {
    this.#set("gpu", label ?? ALL_GPUS);
    const next = this.#tiles.root.nextElementSibling;
    const part = next === this.#jobs.root && !this.#jobs.root.hidden ? next : this.#gauges.root;
    if (label && part.getBoundingClientRect().top > 0.8 * innerHeight) part.scrollIntoView();
  }

  /**
   * @param {import("./dashboard_data.js").JobFeed} feed
   * @param {import("./dashboard_data.js").Finding} finding
   */
  #showMoment(feed, finding) {
    const live = /** @type {Picture} */ (this.#link.picture);
    const gpus = devicesOf(live.update.status.gpus);
    const time = Math.min(feed.shift + (finding.time ?? 0), live.now);
    const reach = Math.max(MOMENT_REACH_S, MOMENT_REACH_SHARE * feed.now);
    const used = narrowestDevices(feed.job).filter(({ index }) => index === finding.gpu);
    const own = (used.length === 1 ? used : feed.job.devices).find(
      ({ index }) => index === finding.gpu,
    );
    const gpu = gpus.find((each) => (own ? isSameDevice(each, own) : each.index === finding.gpu));
    if (gpu && gpus.length > 1 && (own || this.#isRecording)) this.#set("gpu", labelOf(gpu));
    this.#player.pause();
    this.#player.seek(time);
    if (time < this.#axis.first) {
      const choices = this.#windowChoices.map(([, seconds]) => seconds);
      const wide = choices.find((seconds) => seconds > live.now - time + reach);
      this.#set("window", wide ?? Math.max(...choices));
    }
    this.#axis.goTo(time, reach);
    const fitting = CHARTS_OF_FINDINGS.filter(([ids]) => ids.test(finding.id));
    const card = this.#chartAmong(fitting.flatMap(([, titles]) => titles));
    card?.root.scrollIntoView({ block: "center" });
    card?.chart.area.focus({ preventScroll: true });
    this.#axis.point(time, card?.chart.area);
  }

  /** Drawing moves the axis, which asks for a drawing, so a nested call returns at once. */
  #draw() {
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    try {
      const { picture } = this.#link;
      const [tone, words] = linkCondition(this.#link);
      this.#pill.className = `pill ${tone}`;
      setText(this.#pill, words);
      this.#main.hidden = !picture;
      if (picture) {
        if (picture.identity !== this.#identity) this.#startAnew(picture);
        this.#moveAxis(picture);
        this.#show(this.#scene(picture));
      } else this.#selector.hidden = this.#reset.hidden = true;
      showNotices(this.#notices, this.#link, this.#axis);
    } finally {
      this.#isDrawing = false;
    }
  }

  /** The zoom and the place of one run mean nothing in the next. */
  #startAnew(/** @type {Picture} */ picture) {
    this.#identity = picture.identity;
    this.#player.reset();
    this.#axis.reset();
  }

  #moveAxis(/** @type {Picture} */ { update, now }) {
    const [axis, window, { position }] = [this.#axis, this.#window, this.#player];
    const first = Math.min(...update.feeds.map((feed) => feed.shift));
    const reach = REACHES_S.find((seconds) => seconds > now - first) ?? Math.max(...REACHES_S);
    this.#link.watch(Math.min(window, reach));

    // The charts stay where they are for as long as the place of a replay is in them.
    let end = position === null ? now : Math.max(axis.last, position);
    if (position !== null && position <= end - window) end = position + window / 2;
    end = Math.min(Math.max(end, first + window), now);
    const start = Math.max(end - window, first);
    axis.origin = update.origin || null;
    if (this.#isRecording) axis.setExtent(start, end);
    else axis.setExtent(Math.min(start, end - SHORTEST_WINDOW_S), end);

    const place = position ?? now;
    const half = (axis.to - axis.from) / 2;
    if (position !== this.#shownPosition && (place < axis.from || place > axis.to))
      axis.zoom(place - half, place + half);
    this.#shownPosition = position;
  }

  /** @returns {Scene} */
  #scene(/** @type {Picture} */ live) {
    const [feed] = live.update.feeds;
    const { from, to, isZoomed } = this.#axis;
    const { position } = this.#player;
    const isScrolling = position !== null && !isZoomed && to < live.now;
    const detail = isZoomed || feed.hasEnded ? this.#detail.covering(from, to, isScrolling) : null;
    const liveStart = live.now - this.#window;
    const picture = detail ?? (from < liveStart ? this.#detail.last?.picture : null) ?? live;

    const update = position === null ? live.update : this.#updateAt(position, live, picture);
    const { gpus } = update.status;
    const wanted = this.#settings.get("gpu");
    const chosen = devicesOf(gpus).find((gpu) => labelOf(gpu) === wanted);
    const selected = chosen ?? (wanted === ALL_GPUS ? null : usualDevice(update)) ?? null;
    const lostFor = feed.hasEnded ? null : this.#link.lostFor;
    return {
      update,
      live,
      window: this.#window,
      picture,
      position,
      selected,
      gpus: selected ? [selected] : gpus,
      lostFor,
    };
  }

  /** @param {number} position @param {Picture} live @param {Picture} picture The charts' own. */
  #updateAt(position, live, picture) {
    this.#present.covering(position - 1, position);
    const held = this.#present.last;
    // While the readings of a new place are on their way, those of the place before stay.
    if (held && (held.to === position || this.#present.isAnswered))
      return asReplayed(live.update, held.picture, held.to);
    return asReplayed(live.update, picture, position);
  }

  #show(/** @type {Scene} */ scene) {
    const { status, feeds } = scene.update;
    const { nodeCount } = scene.update;
    const where = nodeCount > 1 ? `${nodeCount} nodes` : status.hostname;
    document.title = `gputime${where ? ` · ${where}` : ""}`;
    setText(this.#host, where ?? "");
    this.#main.classList.toggle("stale", scene.lostFor !== null || isSilent(feeds[0]));
    this.#showControls(scene);
    // For one run, the job comes before the GPUs.
    const follower = this.#isRecording ? this.#tiles.root : this.#gauges.root;
    if (this.#jobs.root.nextSibling !== follower) follower.before(this.#jobs.root);

    this.#tiles.show(scene);
    this.#jobs.show(scene);
    this.#gauges.show(scene);
    showProcesses(this.#processes, scene);
    showOtherReadings(this.#readings, scene);
    showHostReadings(this.#hostReadings, scene);
    const hasCharts = Boolean(this.#chartAmong([...this.#charts.byTitle.keys()]));
    this.#windows.hidden = !hasCharts;
    this.#player.show(
      scene,
      hasCharts,
      this.#chartAmong([JOB_MEMORY, GPU_MEMORY])?.seriesIn ?? null,
    );
  }

  #showControls(/** @type {Scene} */ scene) {
    const gpus = devicesOf(scene.update.status.gpus);
    const selected = scene.selected ? labelOf(scene.selected) : ALL_GPUS;
    this.#reset.hidden = !this.#axis.isZoomed;
    this.#selector.hidden = gpus.length < 2;
    childrenFor(this.#selector, gpus.length + 1, () => element("option")).forEach((option, at) => {
      const value = at === 0 ? ALL_GPUS : labelOf(gpus[at - 1]);
      if (option.getAttribute("value") !== value) option.setAttribute("value", value);
      setText(option, at === 0 ? "All GPUs" : `GPU ${value}`);
    });
    if (this.#selector.value !== selected) this.#selector.value = selected;

    const windows = this.#windowChoices;
    const chosen = windows.findIndex(([, seconds]) => seconds === this.#window);
    const buttons = this.#windows.querySelectorAll("button");
    if (buttons.length === windows.length && buttons[chosen].ariaPressed === "true") return;
    const labels = windows.map(([label]) => label);
    const choose = (/** @type {number} */ at) => this.#set("window", windows[at][1]);
    this.#windows.replaceChildren(choice("Window", labels, choose, chosen));
  }
}

new Dashboard();
