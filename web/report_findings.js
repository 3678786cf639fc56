/** What went wrong or is worth knowing, each with a link to its moment. */

import { element, embedded } from "./dom.js";
import { formatBytes, formatCount } from "./units.js";

/** @typedef {import("./report_data.js").Json} Json */
/** @typedef {import("./report_data.js").Run} Run */

/**
 * A finding of the summary, or another of its entries in that shape.
 * @typedef {object} Finding
 * @property {string} severity
 * @property {string} message
 * @property {string | null} [advice]
 * @property {string | null} [stack]
 * @property {number | null} [time] Unix seconds.
 */

const SEVERITIES = ["error", "warning", "note"];
const SHOWN_AT_FIRST = 5;

/** Joins the parts that are there. */
export const joined = (/** @type {unknown[]} */ parts, separator = " · ") =>
  parts.filter(Boolean).join(separator);

function onGpu(/** @type {Run} */ run, /** @type {Json} */ entry) {
  const place = joined(
    [run.hasNodes && entry.hostname, entry.gpu != null && `GPU ${entry.gpu}`],
    " ",
  );
  return place && ` on ${place}`;
}

/** @returns {Finding} */
function oomFinding(/** @type {Run} */ run, /** @type {Json} */ oom) {
  const amount = (/** @type {string} */ kind) =>
    oom[`${kind}_bytes`] !== null && `${formatBytes(oom[`${kind}_bytes`])} ${kind}`;
  const where = [
    `Out of memory${onGpu(run, oom)}`,
    oom.phase && `in ${oom.phase}`,
    oom.step !== null && `step ${formatCount(oom.step)}`,
    run.ranks.length > 1 && `rank ${oom.rank}`,
  ];
  const state = [
    oom.request_bytes !== null && `Asked for ${formatBytes(oom.request_bytes)}`,
    ...["allocated", "reserved", "free"].map(amount),
  ];
  // A finding judges the last one, so the job got past this one, or another rank's ended it.
  return { ...oom, severity: "note", message: `${joined(where, ", ")}.`, advice: joined(state) };
}

/** @returns {Finding[]} */
function findingsOf(/** @type {Run} */ run) {
  const { summary } = run;
  /** @type {(list: Json[], describe: (entry: Json) => Partial<Finding>) => Finding[]} */
  const warnings = (list, describe) =>
    list.map((entry) => ({ message: "", ...entry, severity: "warning", ...describe(entry) }));
  const only = (/** @type {unknown} */ applies, /** @type {string} */ message) =>
    applies ? [{ severity: "warning", message }] : [];
  /** @type {(kind: string, finding: Json, entry: Json) => boolean} */
  const tellsOf = (kind, finding, entry) =>
    finding.id.startsWith(kind) &&
    finding.time === entry.time &&
    finding.hostname === entry.hostname &&
    (finding.gpu ?? entry.gpu) === entry.gpu;
  /** @type {(kind: string, list: Json[]) => Json[]} */
  const untold = (kind, list) =>
    list.filter(
      (entry) => !summary.findings.some((/** @type {Json} */ each) => tellsOf(kind, each, entry)),
    );
  const stackOf = (/** @type {Json} */ finding) => {
    const { exception, hang_stacks: hangs, ooms } = summary;
    if (finding.id === "exception" && exception?.stack)
      return `${exception.stack.trimEnd()}\n${joined([exception.type, exception.message], ": ")}`;
    if (finding.id === "hang")
      return hangs
        .map((/** @type {Json} */ each) => `Rank ${each.rank}:\n${each.stack}`)
        .join("\n");
    return ooms.find((/** @type {Json} */ oom) => tellsOf("oom-", finding, oom))?.stack;
  };
  const xidFaults = summary.xids.filter((/** @type {Json} */ xid) => xid.severity !== "note");
  const recordings = summary.launch.merged ? summary.recordings : [summary];
  return [
    ...run.charts.warnings.map((/** @type {string} */ message) => ({
      severity: "warning",
      message,
    })),
    ...summary.findings.map((/** @type {Json} */ each) => ({ ...each, stack: stackOf(each) })),
    ...untold("oom-", summary.ooms).map((oom) => oomFinding(run, oom)),
    ...warnings(untold("gpu-fault", xidFaults), (xid) => ({
      message: `Xid ${xid.xid}${onGpu(run, xid)}${xid.count > 1 ? `, ${xid.count} times in all` : ""}.`,
      advice: "dmesg has the driver's report.",
    })),
    ...warnings(untold("gpu-fault", summary.problems), (problem) => ({
      message: problem.message ?? problem.id,
    })),
    ...warnings(summary.hooks.notices, (notice) => ({ message: notice.message ?? notice.id })),
    ...warnings(summary.survivors, (survivor) => ({
      message: `${survivor.name ?? "A process"} still held memory${onGpu(run, survivor)} after the job.`,
      advice: `PID ${survivor.pid ?? "n/a"} · ${formatBytes(survivor.memory_bytes)}`,
    })),
    ...only(summary.damaged, "The recording is damaged. This is what could be read of it."),
    ...only(
      !summary.running && recordings.some((/** @type {Json} */ each) => !each.complete),
      "The recording has no end: gputime was killed, the disk was full or the machine went down. " +
        "This is the run up to then.",
    ),
    ...run.charts.notes.map((/** @type {string} */ message) => ({ severity: "note", message })),
  ];
}

/**
 * @param {Run} run
 * @param {(moment: import("./report_data.js").Moment) => HTMLElement} linkTo
 */
export function findingsCard(run, linkTo) {
  const weight = (/** @type {Finding} */ finding) => SEVERITIES.indexOf(finding.severity);
  const hasStacks = !embedded("about").isRedacted;
  const items = findingsOf(run)
    .sort((a, b) => weight(a) - weight(b))
    .map((finding) => {
      const moment = run.momentOf(finding);
      const severity = SEVERITIES[weight(finding)] ?? "note";
      const text = element(
        "div",
        {},
        element("span", {}, finding.message),
        finding.advice && element("span", { class: "advice" }, ` ${finding.advice}`),
        hasStacks &&
          finding.stack &&
          element(
            "details",
            {},
            element("summary", {}, "Stack"),
            element("pre", {}, finding.stack),
          ),
      );
      const badge = element("span", { class: `badge is-${severity}` }, severity);
      return element("li", {}, badge, text, moment && linkTo(moment));
    });
  if (items.length === 0) return null;
  const rest = items.length > SHOWN_AT_FIRST + 1 ? items.splice(SHOWN_AT_FIRST) : [];
  return element(
    "section",
    { class: "card findings", "aria-label": "Findings" },
    element("ul", {}, ...items),
    rest.length > 0 &&
      element(
        "details",
        {},
        element("summary", {}, `${rest.length} more`),
        element("ul", {}, ...rest),
      ),
  );
}
