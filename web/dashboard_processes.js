/** The processes on the GPUs, and whose they are. */

import { labelAt, labelOf, narrowed, shortId } from "./dashboard_data.js";
import { GIBIBYTES, ageNote, listed } from "./dashboard_parts.js";
import { PERCENT } from "./units.js";

/** @typedef {import("./dashboard_data.js").Scene} Scene */
/** @typedef {import("./dashboard_parts.js").TableCard} TableCard */

/** By enum process_owner of src/model/record.h. */
const OWNER_WORDS = ["not known", "another program", "the job", "not known"];

function showLiveProcesses(/** @type {TableCard} */ card, /** @type {Scene} */ scene) {
  const { gpus, update, lostFor } = scene;
  const jobs = update.feeds.flatMap(({ job }) => job ?? []);
  /** @type {[string, string][]} */
  const columns = [
    ["GPU", "number"],
    ["PID", "number"],
    ["User", ""],
    ["Memory", "number"],
    ["Busy", "number"],
    ["Command", "wide command"],
  ];
  if (jobs.length > 0) columns.push(["Job", "id"]);
  const rows = narrowed(gpus).flatMap((gpu) =>
    (gpu.processes ?? []).map(({ pid, user, command, memory_bytes: bytes, ...process }) => {
      // In a container, each job that ran when a process appeared may take it for its own.
      const owners = jobs.filter(({ pids }) => pids.includes(pid));
      const job = owners.length === 1 ? owners[0] : null;
      return [
        labelOf(gpu),
        `${pid}`,
        user ?? "n/a",
        /** @type {[string, number]} */ ([
          GIBIBYTES.format(bytes),
          (bytes ?? NaN) / (gpu.memory_total_bytes ?? NaN),
        ]),
        PERCENT.format(process.utilization_percent),
        command ?? job?.command ?? "(not visible from here)",
        owners.map(shortId).join(" or "),
      ];
    }),
  );
  const isOld = gpus.some((gpu) => gpu.stale && gpu.processes?.length);
  const ifEmpty = narrowed(gpus).every((gpu) => gpu.processes)
    ? "The driver lists no process."
    : "The processes are not known.";
  card.show(columns, rows, { note: ageNote(lostFor) || (isOld ? "as last seen" : ""), ifEmpty });
}

/** A recording tells each process's peak, and nothing of who the neighbours are. */
export function showProcesses(/** @type {TableCard} */ card, /** @type {Scene} */ scene) {
  const { job } = scene.update.feeds[0];
  const { selected } = scene;
  card.root.hidden = scene.gpus.length === 0 || (job?.kind === "imported" && !job.processCount);
  if (!job) return showLiveProcesses(card, scene);
  /** @type {[string, string][]} */
  const columns = [
    ["GPU", "number"],
    ["PID", "number"],
    ["Peak memory", "number"],
    ["Name", "wide command"],
  ];
  if (job.kind === "job") columns.push(["Belongs to", ""]);
  const labels = new Map(narrowed(scene.gpus).map((gpu) => [gpu.instance?.uuid, labelOf(gpu)]));
  const rows = job.processes
    .filter(({ gpu }) => !selected || gpu === selected.index)
    .filter(({ migUuid }) => !selected?.instance || migUuid === selected.instance.uuid)
    .map(({ gpu, migUuid, pid, owner, peak, name }) => [
      labels.get(migUuid ?? "") ?? labelAt(scene.update, gpu),
      `${pid}`,
      GIBIBYTES.format(peak),
      name ?? "n/a",
      OWNER_WORDS[owner] ?? OWNER_WORDS[0],
    ]);
  const cut = job.processCount > job.processes.length && `the first ${job.processes.length}`;
  const note = listed(["whole run", cut]);
  card.show(columns, rows, { note, ifEmpty: "The driver listed no process." });
}
