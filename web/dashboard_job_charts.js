/** The charts of one job: its memory and its steps. */

import { peakLines } from "./dashboard_chart.js";
import { devicesOf, isSameDevice, isSilent, jobDevices, labelOf } from "./dashboard_data.js";
import { shortId } from "./dashboard_data.js";
import { listed } from "./dashboard_parts.js";
import { linesAsRows } from "./save.js";
import { binsWithin, firstReaching, measuredTime, statistics } from "./series.js";
import { BYTES, PERCENT, SECONDS, formatCount, formatShortTime } from "./units.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./dashboard_data.js").JobFeed} JobFeed */
/** @typedef {import("./dashboard_chart.js").SceneContent} SceneContent */
/** @typedef {import("./axis.js").TimeAxis} TimeAxis */

export const JOB_MEMORY = "The job's GPU memory";
export const STEP_TIME = "Step time";

/** More GPUs than this are counted, and not named. On several nodes the names are too long. */
const MOST_GPUS_NAMED = 4;

const MOST_OF_THE_TIME = 0.9;

/** The server rounds its counts of steps, and their errors add up. */
const STEP_SLACK = 0.02;

/**
 * "GPU 0, 1" as the page numbers them, "8 GPUs", or nothing.
 * @param {Scene} scene
 * @param {import("./dashboard_data.js").JobDevice[]} devices
 */
export function nameDevices({ update }, devices) {
  const all = devicesOf(update.status.gpus);
  const labels = devices.map((own) => {
    const gpu = all.find((each) => isSameDevice(each, own));
    return gpu && labelOf(gpu);
  });
  if (devices.length === 0) return "";
  const most = update.nodeCount > 1 ? 1 : MOST_GPUS_NAMED;
  if (devices.length <= most && labels.every(Boolean)) return `GPU ${labels.join(", ")}`;
  return devices.length === 1 ? "1 GPU" : `${devices.length} GPUs`;
}

/** What both charts say of their job. @param {Scene} scene @param {JobFeed} feed @param {string} part */
function aboutJob(scene, feed, part) {
  return {
    subject: listed([part, `job ${shortId(feed.job)}`, feed.job.command], " · "),
    age: isSilent(feed) ? feed.silence : null,
    moments: scene.picture.moments(feed),
  };
}

/**
 * An allocator is read only once it exists, so its mean can stand above the job's.
 * @param {import("./series.js").Series[]} series
 * @param {import("./chart.js").Line} job
 * @param {TimeAxis} axis
 */
function timeRemark(series, job, { from, to }) {
  const share = measuredTime(series, from, to) / measuredTime(job.series, from, to);
  const isPart = share > 0 && share < MOST_OF_THE_TIME;
  return isPart ? `read for only ${PERCENT.format(100 * share)} of the job's time` : "";
}

/** @param {Scene} scene @param {TimeAxis} axis @param {JobFeed} feed @returns {SceneContent} */
export function jobMemory(scene, axis, feed) {
  const { picture, selected } = scene;
  const { job } = feed;
  const devices = jobDevices(job, selected);
  const isShown = (/** @type {import("./dashboard_data.js").Indices} */ { index, instance }) =>
    devices.some((own) => own.index === index && [null, instance].includes(own.instance));
  const allocators = job.allocators.filter((each) => !selected || isShown(each));
  const numbers = allocators.map(({ number }) => number);
  /** @returns {import("./chart.js").Line} */
  const ofAllocators = (/** @type {string} */ label, /** @type {string} */ color) => {
    const series = picture.series(feed, `allocator.${label.toLowerCase()}`, numbers, "allocator");
    return { label, color, isLevel: true, series, remark: () => timeRemark(series, whole, axis) };
  };
  /** @type {import("./chart.js").Line} */
  const whole = {
    label: "The job",
    color: "blue",
    style: "plain",
    isLevel: true,
    isEstimate: devices.some((device) => device.isEstimate),
    series: devices.flatMap((device) => picture.jobSeries(feed, device)),
  };
  const allocated = ofAllocators("Allocated", "green");
  const hasAllAllocators = allocators.length === job.allocatorCount;
  /** @type {import("./chart.js").Line[]} */
  const lines = [
    whole,
    { ...ofAllocators("Reserved", "orange"), style: "plain" },
    allocated,
    ...peakLines(scene, axis, feed, whole, jobPeak(job, selected)),
    ...(hasAllAllocators ? peakLines(scene, axis, feed, allocated, job.peakAllocated) : []),
  ];
  const where = nameDevices(scene, devices);
  const isPartial = job.allocatorCount > job.allocators.length;
  const notes = [
    devices.length > 1 ? `the fullest of ${where}` : where,
    devices.length <= 1 && numbers.length > 1 && `the fullest of ${numbers.length} allocators`,
    isPartial && `the first ${job.allocators.length} of ${job.allocatorCount} allocators`,
  ];
  return {
    unit: BYTES,
    note: listed(notes),
    lines: lines.filter((line) => line.series.length > 0),
    ...aboutJob(scene, feed, where),
  };
}

/** On the selected device if the job used that, and otherwise the highest on any GPU. */
export function jobPeak(
  /** @type {import("./dashboard_data.js").Job} */ job,
  /** @type {import("./dashboard_data.js").Gpu | null} */ selected,
) {
  return (selected && jobDevices(job, selected).at(0)?.peak) || job.peakMemory;
}

/**
 * How many steps had ended by a time. Within a bin they are taken to be equally long.
 * @param {import("./dashboard_data.js").Curve} counts
 * @param {number} time
 */
function stepsUntil({ start, end, step, weight }, time) {
  const at = firstReaching(end, time + 1e-6);
  if (at === end.length) return step[at - 1];
  const left = time > start[at] ? (end[at] - time) / (end[at] - start[at]) : 1;
  return step[at] - left * weight[at];
}

/**
 * The numbers of the first and the last step that ran in a stretch of time, or none.
 * @param {import("./dashboard_data.js").Curve | undefined} counts
 * @param {number} from
 * @param {number} to
 */
function stepsIn(counts, from, to) {
  if (!counts) return [];
  const first = Math.floor(stepsUntil(counts, from) + STEP_SLACK) + 1;
  const last = Math.ceil(stepsUntil(counts, to) - STEP_SLACK);
  return first <= last ? [first, last] : [];
}

function nameSteps(/** @type {number[]} */ steps) {
  const [first, last] = steps.map(formatCount);
  return first && (first === last ? `step ${first}` : `steps ${first} to ${last}`);
}

/** @param {Scene} scene @param {TimeAxis} axis @param {JobFeed} feed @returns {SceneContent} */
export function jobSteps(scene, axis, feed) {
  const { picture, position } = scene;
  const { stepPhase, stepRank } = feed.job;
  const series = picture.series(feed, "step.time", [stepPhase]);
  const counts = picture.series(feed, "step.count", [stepPhase]).at(0);
  const lines = [{ label: "Mean, in a band from shortest to longest", color: "green", series }];
  // The steps are the same whichever GPU is chosen.
  const about = aboutJob(scene, feed, nameDevices(scene, jobDevices(feed.job, null)));
  const mark = about.moments.marks.filter(({ time }) => time <= (position ?? Infinity)).at(-1);
  const longest = statistics(series, axis.from, axis.to).max;
  const notes = [
    nameSteps(stepsIn(counts, axis.from, axis.to)),
    longest > 0 && `longest ${formatShortTime(longest)}`,
    stepRank !== null && `rank ${stepRank} only`,
    mark && `last mark: ${mark.text}`,
  ];
  return {
    unit: SECONDS,
    note: listed(notes),
    lines,
    ...about,
    describe(time, reach) {
      const steps = nameSteps(stepsIn(counts, time - reach / 4, time + reach / 4));
      return steps ? [`Around ${steps}`] : [];
    },
    table() {
      const [headings, ...rows] = linesAsRows({ content: { unit: SECONDS, lines }, axis });
      const spans = series.flatMap(({ start, end }) => {
        const [first, last] = binsWithin(series[0], axis.from, axis.to);
        return start.slice(first, last).map((from, at) => stepsIn(counts, from, end[first + at]));
      });
      return [
        [...headings, "first_step", "last_step"],
        ...rows.map((row, at) => [...row, spans[at][0] ?? "", spans[at][1] ?? ""]),
      ];
    },
  };
}
