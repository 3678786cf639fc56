/** What the server sends (src/view/dashboard/dashboard.c), and the history that the page builds from it. */

import { firstReaching, unpackSeries } from "./series.js";
import { MODEL } from "./tables.js";

/** @typedef {import("./series.js").Series} Series */
/** @typedef {{value: number | null, isEstimate: boolean, isLowerBound?: boolean}} Measure */
/** @typedef {{meaning: string, texts: string[]}} OtherReading One text, or one for each GPU. */
/** @typedef {{number: number, time: number, text: string}} Moment */
/** @typedef {Record<"marks" | "faults", Moment[]>} Moments Faults are Xids and OOMs. */

/**
 * @typedef {object} GpuProcess
 * @property {number} pid
 * @property {string | null} mig_uuid
 * @property {string | null} user
 * @property {string | null} command
 * @property {number | null} memory_bytes
 * @property {number | null} utilization_percent
 */

/** @typedef {"utilization_percent" | "memory_used_bytes" | "power_w" | "temperature_c"} Reading */

/**
 * @typedef {Record<Reading | "memory_total_bytes" | "power_limit_w" | "age_s", number | null>
 *   & Record<"stale" | "unified_memory" | "utilization_estimated", boolean>
 *   & {index: number, uuid: string | null, name: string | null, processes: GpuProcess[] | null}
 *   & {mig_instances: Instance[]?, instance?: Instance, label?: string}} Gpu One with an
 *   instance stands for that. On several nodes it has a label, and its index is its place.
 */

/**
 * @typedef {Record<"utilization_percent" | "memory_used_bytes" | "memory_total_bytes", number | null>
 *   & Record<"uuid" | "profile", string | null> & {index: number}} Instance
 */

/**
 * @typedef {object} Status
 * @property {string | null} hostname
 * @property {Gpu[]} gpus
 * @property {Record<"cpu_percent" | "memory_used_bytes" | "memory_total_bytes", number | null>} host
 * @property {{id: string, gpu: number | null, message: string}[]} problems
 */

/** @typedef {Record<"index" | "instance", number | null>} Indices As a job numbers its devices. */

/**
 * A GPU or an instance that a job used, with the job's memory on it.
 * @typedef {Indices & {index: number, uuid: string | null}
 *   & {memory: number | null, isEstimate: boolean, peak: Measure}} JobDevice
 */

/**
 * @typedef {Record<"id" | "severity" | "message" | "advice", string>
 *   & Record<"time" | "gpu", number | null> & {stack: string | null}} Finding
 */

/**
 * @typedef {Record<"peakMemory" | "energy" | "peakAllocated" | "peakReserved" | "peakHostMemory"
 *   | "steps" | "medianStep", Measure>
 *   & {kind: "job" | "machine" | "imported", account: [string, string][]}
 *   & Record<"hasFailed" | "isDamaged" | "isComplete", boolean>
 *   & Record<"ooms" | "processCount" | "allocatorCount" | "phaseCount" | "findingCount"
 *       | "stepPhase", number>
 *   & Record<"id" | "command" | "launch", string | null>
 *   & {outcome: string, cores: number | null, memory: number | null, stepRank: number | null}
 *   & {devices: JobDevice[], pids: number[], findings: Finding[]}
 *   & {processes: {gpu: number, pid: number, name: string | null, owner: number,
 *       migUuid: string | null, peak: number | null}[]}
 *   & {allocators: (Indices & {number: number, rank: number})[]}
 *   & {profile?: {isOfGpu: boolean, rank: number | null, steps: number | null,
 *       kernels: {name: string | null, time: number, share: number}[]}}
 *   & {phases: {name: string, count: Measure, time: Measure, peak: Measure,
 *       share: number | null}[]}} Job
 */

/**
 * The machine's or a job's stream. Its own times are seconds from its start, which is `shift`
 * seconds into the first feed's.
 * @typedef {object} Feed
 * @property {number} shift
 * @property {number} now
 * @property {number} silence
 * @property {number} interval
 * @property {boolean} isLoading
 * @property {boolean} hasEnded
 * @property {Job} [job]
 * @property {({metric: string, owner: number, stepsBefore?: number}
 *   & import("./series.js").PackedSeries)[]} curves
 * @property {OtherReading[]} jobReadings
 * @property {OtherReading[]} jobGpuReadings
 * @property {Moment[]} marks
 * @property {Moment[]} faults
 */

/** @typedef {Feed & {job: Job}} JobFeed */

/**
 * @typedef {object} Update
 * @property {boolean} isNews Holds only the cells that changed since the update before.
 * @property {boolean} hidesJobs The server does not take us for its own user.
 * @property {number} cell Their width in seconds, or 0 for a recording's own rows.
 * @property {number} origin The Unix time of the first feed's start.
 * @property {Status} status
 * @property {number} nodeCount
 * @property {string[]} labels For each GPU, if there are several nodes.
 * @property {(number | null)[]} throttling For each GPU.
 * @property {OtherReading[]} otherReadings Those of the GPUs.
 * @property {OtherReading[]} hostReadings
 * @property {Feed[]} feeds
 */

export const NOBODY = -1;
const MOST_MOMENTS = 256;
const COLUMNS = /** @type {const} */ (["start", "end", "min", "mean", "max", "weight", "step"]);

/**
 * In the curves of steps, a weight is a number of steps. In step.count, `step` is the last of them.
 * @typedef {Record<(typeof COLUMNS)[number], number[]>} Curve
 */

/** Who owns an instance's curves, by its GPU's index and its own. */
export const ownerOf = (/** @type {number} */ gpu, /** @type {number} */ instance) =>
  gpu * MODEL.maxMigInstances + instance;

/** A recorder adds to its file every second, or once in each longer interval. */
export const isSilent = (/** @type {Feed} */ feed) =>
  !feed.hasEnded && feed.silence > 3 + 2 * feed.interval;

/** As much of a run's id as the commands need. */
export const shortId = (/** @type {Job} */ job) => job.id?.slice(0, 8) ?? "";

/** Each GPU, followed by its MIG instances, which keep its index and its sensors. @returns {Gpu[]} */
export function devicesOf(/** @type {Gpu[]} */ gpus) {
  return gpus.flatMap((gpu) => [
    gpu,
    ...(gpu.mig_instances ?? []).map((instance) => ({
      ...gpu,
      instance,
      name: `MIG ${instance.profile ?? "instance"}`,
      utilization_percent: instance.utilization_percent,
      memory_used_bytes: instance.memory_used_bytes,
      memory_total_bytes: instance.memory_total_bytes,
      processes: gpu.processes?.filter((process) => process.mig_uuid === instance.uuid) ?? null,
    })),
  ]);
}

/** Puts its MIG instances in the place of a GPU that has any. */
export const narrowed = (/** @type {Gpu[]} */ gpus) =>
  gpus.flatMap((gpu) =>
    gpu.instance || !gpu.mig_instances?.length ? [gpu] : devicesOf([gpu]).slice(1),
  );

/** "0", "0:2" for an instance, "node1/0" on several nodes, or "?" if a log does not tell. */
export const labelOf = (/** @type {Gpu} */ { index, instance, label = `${index ?? "?"}` }) =>
  instance ? `${label}:${instance.index}` : label;

/** The same for a job's GPU, of which only the index is known. */
export const labelAt = (/** @type {Update} */ { labels }, /** @type {number | null} */ index) =>
  index === null ? "?" : (labels[index] ?? `${index}`);

/** By their UUIDs, since a job in a container numbers its GPUs anew. */
export function isSameDevice(/** @type {Gpu} */ gpu, /** @type {JobDevice} */ own) {
  const { uuid } = gpu.instance ?? gpu;
  if (uuid && own.uuid) return uuid === own.uuid;
  return gpu.index === own.index && (gpu.instance?.index ?? null) === own.instance;
}

/** Where a job has memory: on the selected device, or without one on any whole GPU. */
export const jobDevices = (/** @type {Job} */ job, /** @type {Gpu | null} */ selected) =>
  job.devices.filter((own) => (selected ? isSameDevice(selected, own) : own.instance === null));

/** The job's GPUs, with the MIG instances that it used in the place of their GPU. */
export const narrowestDevices = (/** @type {Job} */ { devices }) =>
  devices.filter(
    ({ index, instance }) =>
      instance !== null || !devices.some((own) => own.index === index && own.instance !== null),
  );

/** The curves and moments of one feed, in the first feed's time. */
class Past {
  /** @type {Map<string, Curve>} */
  curves = new Map();
  /** @type {Moments} */
  moments = { marks: [], faults: [] };

  take(/** @type {Feed} */ feed, /** @type {number} */ keepFrom) {
    for (const packed of feed.curves) {
      const key = `${packed.metric} ${packed.owner}`;
      const curve =
        this.curves.get(key) ??
        /** @type {Curve} */ (Object.fromEntries(COLUMNS.map((name) => [name, new Array()])));
      const news = unpackSeries(packed);
      // A cell that was still filling comes again, with the same start.
      const kept = firstReaching(curve.start, news.start[0] + feed.shift - 1e-6);
      for (const column of COLUMNS) curve[column].length = kept;
      for (let at = 0, step = packed.stepsBefore ?? NaN; at < news.start.length; at++) {
        const weight = news.weight?.[at] ?? news.end[at] - news.start[at];
        curve.start.push(news.start[at] + feed.shift);
        curve.end.push(news.end[at] + feed.shift);
        curve.weight.push(weight);
        curve.step.push((step += weight));
        curve.min.push(news.min[at]);
        curve.mean.push(news.mean[at]);
        curve.max.push(news.max[at]);
      }
      const expired = firstReaching(curve.end, keepFrom);
      for (const column of COLUMNS) curve[column].splice(0, expired);
      this.curves.set(key, curve);
    }
    for (const kind of /** @type {const} */ (["marks", "faults"])) {
      const newest = this.moments[kind].at(-1)?.number ?? -1;
      const news = feed[kind]
        .filter((moment) => moment.number > newest)
        .map((moment) => ({ ...moment, time: moment.time + feed.shift }));
      this.moments[kind] = [...this.moments[kind], ...news].slice(-MOST_MOMENTS);
    }
  }
}

/** The latest update, and the history up to it. */
export class Picture {
  /** @type {Map<string, Past>} */
  #pasts = new Map();

  constructor(/** @type {Update} */ update) {
    this.update = update;
    this.take(update, Infinity);
  }

  /** @param {Update} update @param {number} window Older cells are dropped. */
  take(update, window) {
    this.update = update;
    update.labels.forEach((label, index) =>
      Object.assign(update.status.gpus[index], { label, index }),
    );
    const before = this.#pasts;
    this.#pasts = new Map();
    for (const feed of update.feeds) {
      const past = before.get(feed.job?.id ?? "") ?? new Past();
      past.take(feed, this.now - window);
      this.#pasts.set(feed.job?.id ?? "", past);
    }
  }

  get now() {
    return this.update.feeds[0].now;
  }

  /** Changes when the server at this address is one of another run, or has started anew. */
  get identity() {
    const { feeds, origin } = this.update;
    return feeds[0].job?.id ?? `${origin}`;
  }

  /**
   * The series that exist among those of some owners.
   * @param {Feed} feed Of this picture or another.
   * @param {string} metric
   * @param {number[]} owners
   * @param {string} [noun] What an owner is, for CSV files.
   * @returns {(Curve & {source?: string})[]}
   */
  series(feed, metric, owners, noun) {
    const curves = this.#pasts.get(feed.job?.id ?? "")?.curves;
    return owners.flatMap((owner) => {
      const curve = curves?.get(`${metric} ${owner}`);
      return curve ? [{ ...curve, source: noun && `${noun} ${owner}` }] : [];
    });
  }

  /** For a GPU's metric. An instance has its own memory and utilization. @returns {Series[]} */
  deviceSeries(/** @type {Feed} */ feed, /** @type {string} */ metric, /** @type {Gpu} */ gpu) {
    if (!gpu.instance || !["gpu.memory.used", "gpu.utilization"].includes(metric))
      return this.#gpuSeries(feed, metric, gpu.index);
    const own = this.series(feed, metric.replace("gpu.", "mig."), [
      ownerOf(gpu.index, gpu.instance.index),
    ]);
    return own.map((series) => ({ ...series, source: `GPU ${labelOf(gpu)}` }));
  }

  /** A job's own memory on one of its devices. @returns {Series[]} */
  jobSeries(/** @type {Feed} */ feed, /** @type {JobDevice} */ { index, instance }) {
    if (instance === null) return this.#gpuSeries(feed, "job.gpu.memory", index);
    const own = this.series(feed, "job.mig.memory", [ownerOf(index, instance)]);
    const source = `GPU ${labelAt(this.update, index)}:${instance}`;
    return own.map((series) => ({ ...series, source }));
  }

  #gpuSeries(/** @type {Feed} */ feed, /** @type {string} */ metric, /** @type {number} */ index) {
    const source = `GPU ${labelAt(this.update, index)}`;
    return this.series(feed, metric, [index]).map((series) => ({ ...series, source }));
  }

  moments(/** @type {Feed} */ feed) {
    return this.#pasts.get(feed.job?.id ?? "")?.moments ?? { marks: [], faults: [] };
  }
}

/**
 * All that the parts of the page draw from.
 * @typedef {object} Scene
 * @property {Update} update Its status is that of the present, or of the place in a replay.
 * @property {Picture} live The window that the page follows.
 * @property {number} window Its length in seconds.
 * @property {Picture} picture The best that there is for the range shown.
 * @property {number | null} position The place in a replay.
 * @property {Gpu | null} selected A GPU or an instance.
 * @property {Gpu[]} gpus That one, or else all.
 * @property {number | null} lostFor Seconds without the server, if that leaves the data stale.
 */
