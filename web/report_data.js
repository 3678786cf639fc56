/** What a report carries: the summary's JSON (docs/reference/summary.md) and the charts' data. */

import { embedded } from "./dom.js";
import { unpackColumn, unpackSeries } from "./series.js";
import { markedText } from "./units.js";

/** @typedef {Record<string, any>} Json */
/** @typedef {import("./series.js").Series} Series */

/**
 * A GPU is its position in the summary's list, and MIG instances follow on in Run's devices.
 * A node is named only by the series of one of several hosts.
 * @typedef {Series & {metric: string} & Record<"gpu" | "rank" | "node", number | null>} OwnedSeries
 */

/**
 * The kept spans of a phase, as a series of their durations. Where they overlap, an end is the
 * latest so far. Bytes are negative where unknown.
 * @typedef {Series & {allocated: Float64Array, reserved: Float64Array}} Spans
 */

/**
 * @typedef {object} Phase
 * @property {number} number
 * @property {number} rank
 * @property {number} kind As in src/model/phase.h.
 * @property {string | null} name Null for steps.
 * @property {Spans} spans
 */

/**
 * The id is that of the finding that it belongs to.
 * @typedef {{time: number, id?: string} & Partial<Record<"gpu" | "rank" | "node", number | null>>} Moment
 */

const secondsOf = (/** @type {string} */ column) => unpackColumn(column, 1e6);

/** @returns {Spans} */
function unpackSpans(/** @type {Json} */ packed) {
  const [start, length] = [secondsOf(packed.start), secondsOf(packed.length)];
  let latest = 0;
  return {
    start,
    end: start.map((time, at) => (latest = Math.max(latest, time + length[at]))),
    min: length,
    mean: length,
    max: length,
    weight: new Float64Array(length.length).fill(1),
    allocated: unpackColumn(packed.allocated),
    reserved: unpackColumn(packed.reserved),
    source: `rank ${packed.rank}`,
  };
}

/**
 * Only one rank's spans are shown at a time, so they are unpacked when first asked for.
 * @returns {Phase}
 */
function unpackPhase(/** @type {Json} */ packed) {
  const { number, rank, kind, name } = packed;
  /** @type {Spans | undefined} */
  let spans;
  return {
    number,
    rank,
    kind,
    name,
    get spans() {
      return (spans ??= unpackSpans(packed));
    },
  };
}

/**
 * The GPUs and then their instances, each with its path in the summary and its GPU's position.
 * @returns {Json[]}
 */
function devicesOf(/** @type {Json[]} */ gpus) {
  const whole = gpus.map((gpu, at) => ({
    ...gpu,
    label: `${gpu.index ?? "?"}`,
    path: `gpus[${at}]`,
    parent: at,
  }));
  const instances = gpus.flatMap((gpu, at) =>
    (gpu.mig_instances ?? []).map((/** @type {Json} */ instance, /** @type {number} */ place) => ({
      ...instance,
      label: `${whole[at].label}:${instance.index}`,
      path: `gpus[${at}].mig_instances[${place}]`,
      parent: at,
      place,
    })),
  );
  return [...whole, ...instances];
}

/** A class of its own, so that these are set before the fields of Run that need them. */
class Embedded {
  constructor(/** @type {string} */ suffix) {
    this.summary = embedded(`summary${suffix}`);
    this.charts = embedded(`charts${suffix}`);
  }
}

export class Run extends Embedded {
  /** @type {Json[]} */
  gpus = this.summary.gpus;
  devices = devicesOf(this.gpus);
  hasNodes = this.summary.nodes.length > 1;
  #uncharted = new Set(this.charts.unchartedGpus);
  /** @type {number} */
  duration = this.summary.duration_s ?? 0;
  /** @type {Phase[]} */
  phases = this.charts.phases.map(unpackPhase);
  ranks = [...new Set([...this.phases, ...this.summary.ranks].map((each) => each.rank))];
  marks = {
    /** @type {string[]} */
    names: this.charts.marks.names,
    name: unpackColumn(this.charts.marks.name),
    time: secondsOf(this.charts.marks.start),
    rank: unpackColumn(this.charts.marks.rank),
    resident: unpackColumn(this.charts.marks.resident),
    allocated: unpackColumn(this.charts.marks.allocated),
    reserved: unpackColumn(this.charts.marks.reserved),
  };
  /** @type {OwnedSeries[]} */
  series = this.charts.series.flatMap((/** @type {Json} */ packed) => this.#unpack(packed));
  #estimated = new Set(this.summary.estimated);
  #lowerBounds = new Set(this.summary.lower_bounds);

  /** The suffix tells the runs of a comparison apart. */
  constructor(suffix = "") {
    super(suffix);
    this.ranks = [...new Set([...this.ranks, ...this.marks.rank])].sort((a, b) => a - b);
  }

  #unpack(/** @type {any} */ packed) {
    const phase = this.phases.find((each) => each.number === packed.phase);
    if (packed.phase != null && (!phase || phase !== this.stepsOf(phase.rank))) return [];
    // An instance's series stand under the metrics of a GPU.
    const metric = packed.metric.replace("mig.", "gpu.");
    const instance = this.devices.findIndex(
      (each) => each.parent === packed.gpu && each.place === (packed.mig ?? -1),
    );
    if (metric !== packed.metric && instance < 0) return [];
    const gpu = instance < 0 ? (packed.gpu ?? null) : instance;
    const rank = phase?.rank ?? packed.rank ?? null;
    const owners = [gpu === null ? "" : this.gpuName(gpu), rank === null ? "" : `rank ${rank}`];
    const node = packed.node ?? null;
    const host = node !== null ? this.nodeName(node) : this.hasNodes ? "all nodes" : "host";
    const source = owners.filter(Boolean).join(" ") || host;
    return [{ ...unpackSeries(packed), metric, gpu, rank, node, source }];
  }

  /** A rank may count its steps in several ways, of which the lowest kind is the best. */
  stepsOf(/** @type {number} */ rank) {
    const ways = this.phases.filter((phase) => phase.rank === rank && phase.name === null);
    return ways.sort((a, b) => a.kind - b.kind).at(0);
  }

  /** Such a recording has only profiles. */
  get isOfTraces() {
    return !this.hasJob && this.summary.profiles.length > 0;
  }

  get hasJob() {
    return !["machine", "imported"].includes(this.summary.kind);
  }

  /** The job's GPUs, or all if none is known to be. */
  get mainGpus() {
    const all = this.gpus.map((_, gpu) => gpu);
    const used = all.filter((gpu) => this.gpus[gpu].used_by_job);
    return used.length > 0 ? used : all;
  }

  gpuName(/** @type {number} */ gpu) {
    const { label, parent } = this.devices[gpu];
    return `${this.hasNodes ? `${this.gpus[parent].hostname?.split(".")[0]} ` : ""}GPU ${label}`;
  }

  nodeName(/** @type {number} */ node) {
    return this.summary.nodes[node].hostname?.split(".")[0] ?? `node ${node}`;
  }

  /** Its position in the summary's list; null unless there are several. */
  nodeNamed(/** @type {string | null} */ hostname) {
    const at = this.summary.nodes.findIndex(
      (/** @type {Json} */ each) => each.hostname === hostname,
    );
    return this.hasNodes && at >= 0 ? at : null;
  }

  /** Such as "GPU 3, H100 80GB", for a picture that must stand alone. */
  describeGpus(/** @type {number[]} */ gpus) {
    const models = [...new Set(gpus.map((gpu) => this.gpus[this.devices[gpu].parent].name))];
    const labels = gpus.map((gpu) => this.devices[gpu].label).join(", ");
    const many = this.hasNodes || gpus.length > 8 ? `${gpus.length} GPUs` : `GPUs ${labels}`;
    const which = gpus.length === 1 ? this.gpuName(gpus[0]) : many;
    return models.some(Boolean) ? `${which} (${models.filter(Boolean).join(", ")})` : which;
  }

  /** A job of many nodes has charts of only some. */
  isCharted(/** @type {number} */ device) {
    return !this.#uncharted.has(this.devices[device].parent);
  }

  /**
   * Puts the job's MIG instances, or else all, in the place of their GPU.
   * @param {number[]} gpus
   * @param {string} key Instances that lack this figure leave their GPU in place.
   */
  narrowed(gpus, key) {
    return gpus.flatMap((gpu) => {
      const instances = this.devices.flatMap((each, at) =>
        at !== gpu && each.parent === gpu && each[key] != null ? [at] : [],
      );
      const used = instances.filter((at) => this.devices[at].used_by_job);
      return [used, instances].find((list) => list.length > 0) ?? [gpu];
    });
  }

  /** Whether this figure of any of the devices is an estimate. */
  hasEstimate(/** @type {number[]} */ devices, /** @type {string | undefined} */ key) {
    return this.isEstimate(...devices.map((at) => `${this.devices[at].path}.${key}`));
  }

  /**
   * @param {string} metric
   * @param {(number | null)[] | null} [gpus] Null among them stands for none in particular. By
   *   default any will do.
   * @param {number | null} [node] For a host's metric. By default it is the sum over all nodes.
   */
  seriesOf(metric, gpus = null, node = null) {
    return this.series.filter(
      (each) => each.metric === metric && each.node === node && (gpus?.includes(each.gpu) ?? true),
    );
  }

  /** Whether any of these keys of the summary, such as "gpus[0].energy_j", is an estimate. */
  isEstimate(/** @type {string[]} */ ...paths) {
    return paths.some((path) => this.#estimated.has(path));
  }

  /**
   * A figure of the summary as text, marked if it is an estimate or a lower bound.
   * @param {string} path
   * @param {(value: number | null) => string} format
   */
  figure(path, format) {
    const value = path.split(/[.[\]]+/).reduce((within, key) => within?.[key], this.summary);
    const [isEstimate, isLowerBound] = [this.isEstimate(path), this.#lowerBounds.has(path)];
    return markedText({ value: /** @type {any} */ (value), isEstimate, isLowerBound }, format);
  }

  /**
   * For an entry of the summary that has a Unix time, and perhaps a GPU and a rank.
   * @param {Json} entry
   * @returns {Moment | null}
   */
  momentOf({ id, time, gpu: index, rank, hostname }) {
    if (typeof time !== "number" || this.summary.started_at === null) return null;
    const gpu = this.gpus.findIndex(
      (each, at) =>
        index != null && each.index === index && each.hostname === hostname && this.isCharted(at),
    );
    const since = Math.min(Math.max(time - this.summary.started_at, 0), this.duration);
    return { id, time: since, gpu: gpu < 0 ? null : gpu, rank, node: this.nodeNamed(hostname) };
  }
}
