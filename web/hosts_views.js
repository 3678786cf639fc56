/** One machine of /api/hosts, as a card or in full. Its texts are untrusted, and stay text. */

import { element } from "./dom.js";
import { CELSIUS, PERCENT, WATTS, formatBytes, formatDuration, markedText } from "./units.js";

/**
 * @typedef {object} HostProcess
 * @property {number | null} pid
 * @property {string | null} mig_uuid
 * @property {string | null} user
 * @property {string | null} command
 * @property {number | null} memory_bytes
 * @property {number | null} utilization_percent
 *
 * @typedef {object} HostDevice
 * @property {number} index
 * @property {string | null} uuid
 * @property {boolean | null} free
 * @property {number | null} memory_used_bytes
 * @property {number | null} memory_total_bytes
 * @property {number | null} utilization_percent
 *
 * @typedef {HostDevice & {
 *   name: string | null, stale: boolean, age_s: number | null, utilization_estimated: boolean,
 *   power_w: number | null, temperature_c: number | null, processes: HostProcess[] | null,
 *   mig_instances: (HostDevice & {profile: string | null})[] | null}} HostGpu
 *
 * @typedef {object} Host
 * @property {string} name
 * @property {string | null} url
 * @property {boolean} stale
 * @property {number | null} age_s
 * @property {string | null} error
 * @property {number | null} free_gpus
 * @property {HostGpu[]} gpus
 * @property {{message: string | null}[]} problems
 * @property {Record<string, number | null>} host
 *
 * @typedef {HostDevice & {label: string, name: string, gpu: HostGpu, processes: HostProcess[]}} HostUnit
 */

const MOST_IDLE_PERCENT = 5;

/** What a job can be given: each GPU, or else each of its MIG instances. @returns {HostUnit[]} */
export function unitsOf(/** @type {Host} */ host) {
  return host.gpus.flatMap(unitsOn);
}

/** @returns {HostUnit[]} */
function unitsOn(/** @type {HostGpu} */ gpu) {
  const [name, processes] = [gpu.name ?? "n/a", gpu.processes ?? []];
  if (!gpu.mig_instances?.length) return [{ ...gpu, label: `${gpu.index}`, name, gpu, processes }];
  return gpu.mig_instances.map((instance) => ({
    ...instance,
    label: `${gpu.index}:${instance.index}`,
    name: `${name}, MIG ${instance.profile ?? "instance"}`,
    gpu,
    processes: processes.filter((process) => process.mig_uuid === instance.uuid),
  }));
}

function stateOf(/** @type {HostUnit} */ unit) {
  if (unit.gpu.stale) return "stale";
  return unit.free ? "free" : unit.free === false ? "in use" : "unknown";
}

const utilizationOf = (/** @type {HostUnit} */ unit) =>
  markedText(
    { value: unit.utilization_percent, isEstimate: unit.gpu.utilization_estimated },
    PERCENT.format,
  );

const memoryOf = (/** @type {Partial<HostDevice>} */ device) =>
  `${formatBytes(device.memory_used_bytes)} of ${formatBytes(device.memory_total_bytes)}`;

const distinct = (/** @type {(string | null)[]} */ texts) =>
  [...new Set(texts.filter((text) => text))].join(", ");

/** A GPU that only holds memory would look free with its 0 %. */
function useOf(/** @type {HostUnit} */ unit) {
  return (unit.utilization_percent ?? 0) > MOST_IDLE_PERCENT ? utilizationOf(unit) : "in use";
}

function unitChip(/** @type {HostUnit} */ unit) {
  const state = stateOf(unit);
  const share = (unit.memory_used_bytes ?? 0) / (unit.memory_total_bytes || Infinity);
  const chip = element(
    "li",
    { class: state.replace(" ", "-"), title: `GPU ${unit.label}: ${state}, ${memoryOf(unit)}` },
    element("b", {}, unit.label),
    state === "in use" ? useOf(unit) : state,
  );
  chip.style.setProperty("--memory", `${Math.round(Math.min(share, 1) * 100)}%`);
  return chip;
}

function hostHeading(/** @type {Host} */ host, /** @type {"h2" | "h3"} */ level) {
  const count = unitsOf(host).length;
  let [tone, words] = [host.free_gpus ? "good" : "", `${host.free_gpus} of ${count} free`];
  if (host.error === "connecting" && host.age_s === null) words = "connecting";
  else if (host.stale) {
    const age = host.age_s === null ? "never read" : `${formatDuration(host.age_s)} old`;
    [tone, words] = ["warning", `stale, ${age}`];
  } else if (count === 0) words = "no GPU";
  const verdict = element("span", { class: `verdict ${tone}` }, words);
  return element("header", {}, element(level, {}, host.name), verdict);
}

/** Why it is stale, or else what its gputime has to say. */
function troublesOf(/** @type {Host} */ host) {
  const texts = host.stale ? [host.error] : host.problems.map((problem) => problem.message);
  return texts
    .filter((text) => text && text !== "connecting")
    .map((text) => element("p", { class: "trouble" }, text));
}

export function hostCard(/** @type {Host} */ host) {
  const units = unitsOf(host);
  const taken = units.filter((unit) => unit.free === false);
  const users = distinct(taken.flatMap((unit) => unit.processes.map((process) => process.user)));
  const models = distinct(host.gpus.map((gpu) => gpu.name));
  return element(
    "a",
    { class: "card machine", href: `#${new URLSearchParams({ host: host.name })}` },
    hostHeading(host, "h3"),
    units.length > 0 && element("ul", { class: "chips" }, ...units.map(unitChip)),
    units.length > 0 && element("p", { class: "note" }, users ? `${models} · ${users}` : models),
    ...troublesOf(host).slice(0, 1),
  );
}

/** On a narrow screen each cell shows its heading. */
function hostTable(/** @type {string[]} */ headings, /** @type {(Node | string)[][]} */ rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  const body = rows.map((cells) =>
    element("tr", {}, ...cells.map((cell, at) => element("td", { "data-of": headings[at] }, cell))),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

function gpuTable(/** @type {Host} */ host) {
  const rows = unitsOf(host).map((unit) => [
    unit.label,
    element("span", { class: unit.free ? "verdict good" : "" }, stateOf(unit)),
    unit.name,
    utilizationOf(unit),
    memoryOf(unit),
    WATTS.format(unit.gpu.power_w),
    CELSIUS.format(unit.gpu.temperature_c),
  ]);
  return hostTable(["GPU", "State", "Name", "Utilization", "Memory", "Power", "Temperature"], rows);
}

function processTable(/** @type {Host} */ host) {
  const units = unitsOf(host);
  const rows = host.gpus.flatMap((gpu) =>
    (gpu.processes ?? []).map((process) => [
      units.find((unit) => unit.processes.includes(process))?.label ?? `${gpu.index}`,
      `${process.pid ?? "n/a"}`,
      process.user ?? "n/a",
      formatBytes(gpu.stale ? null : process.memory_bytes),
      PERCENT.format(gpu.stale ? null : process.utilization_percent),
      element("code", {}, process.command ?? "n/a"),
    ]),
  );
  if (rows.length > 0)
    return hostTable(["GPU", "PID", "User", "Memory", "Utilization", "Command"], rows);
  const isKnown = host.gpus.every((gpu) => gpu.processes && !gpu.stale);
  return element("p", {}, isKnown ? "No process is listed on the GPUs." : "They are not known.");
}

function wayIn(/** @type {Host} */ host) {
  if (!host.url) {
    const command = element("code", {}, `ssh -t ${host.name} gputime top`);
    return element("p", { class: "note" }, "For its jobs and charts, run ", command);
  }
  const link = element("a", { href: host.url, rel: "noreferrer" }, "its own dashboard");
  return element("p", { class: "note" }, "Its jobs and charts are on ", link, ", with its token.");
}

export function hostDetails(/** @type {Host} */ host) {
  const load = `CPU ${PERCENT.format(host.host.cpu_percent)} · RAM ${memoryOf(host.host)}`;
  const kind = { class: host.stale ? "card old" : "card" };
  const hasGpus = host.gpus.length > 0;
  const parts = [
    element("a", { href: "#" }, "← All hosts"),
    element(
      "section",
      kind,
      hostHeading(host, "h2"),
      ...troublesOf(host),
      !host.stale && element("p", { class: "note" }, load),
      hasGpus && gpuTable(host),
    ),
    hasGpus && element("section", kind, element("h3", {}, "Processes"), processTable(host)),
    wayIn(host),
  ];
  return parts.filter((part) => part !== false);
}
