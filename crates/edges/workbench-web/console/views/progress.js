// How far a run has come: through its phases, and through its time box.

import { h, make } from "../dom.js";
import { dollars, span, word } from "../format.js";
import { badge, bar, dotted, link, row, ticketLink } from "../parts.js";

/** @import { Clocks, LiveRun, Run } from "../answers.js" */
/** @import { Project } from "../daemon.js" */

const PATH = [
  "claimed",
  "working",
  "verifying",
  "reviewing",
  "addressing",
  "merge_gate",
  "awaiting_merge_approval",
  "merging",
];
const DETOURS = ["addressing", "awaiting_merge_approval"];

/** Steps in a row. @param {{name: string, note?: string, look: string}[]} steps Each looks `done`, `now`, `stuck` or plain. */
export const stepper = (steps) =>
  make(
    "ol.stepper",
    { "aria-label": "Phases" },
    steps.map(({ name, note, look }) =>
      make(
        `li.${look}`,
        { "aria-current": (look === "now" || look === "stuck") && "step" },
        h("b", word(name)),
        h("small", note),
      ),
    ),
  );

/** @param {Run} seen */
export function phases({ run, events }) {
  const changes = events
    .filter((event) => event.kind === "phase_change")
    .map(({ at, summary }) => ({ at, phase: summary.split(/\W/)[0] }));
  /** @type {Map<string, number>} */
  const spent = new Map();
  for (const [place, { at, phase }] of changes.entries()) {
    spent.set(
      phase,
      (spent.get(phase) ?? 0) + (changes[place + 1]?.at ?? run.started_ms + run.elapsed_ms) - at,
    );
  }
  const last = changes.filter(({ phase }) => PATH.includes(phase)).at(-1)?.phase ?? "claimed";
  const isStuck = ["failed", "killed"].includes(run.phase);
  return stepper(
    PATH.filter((name) => spent.has(name) || !DETOURS.includes(name)).map((name) => {
      const isPast = PATH.indexOf(name) < PATH.indexOf(last) || run.outcome === "merged";
      const look =
        isPast || (name === last && run.phase === "done")
          ? "done"
          : name !== last
            ? ""
            : isStuck
              ? "stuck"
              : "now";
      return {
        name: name === "awaiting_merge_approval" ? "approval" : name,
        look,
        note: spent.has(name) ? span(spent.get(name)) : "",
      };
    }),
  );
}

/** @param {Clocks} clocks @param {number} cap How many boxes a run may take before it fails. */
export function timeBox({ agent_ms, time_box_ms }, cap) {
  if (!time_box_ms) return null;
  const [used, isOver] = [agent_ms ?? 0, (agent_ms ?? 0) > time_box_ms];
  const text = `${span(used)} of a ${span(time_box_ms)} time box${isOver ? `; it is stopped at ${span(time_box_ms * cap)}` : ""}`;
  return h(
    "div",
    bar("Time box", used, isOver ? time_box_ms * cap : time_box_ms, isOver ? "bad" : "cool"),
    h("small", text),
  );
}

/** @param {Project} project @param {LiveRun} run @param {number} cap */
export const liveCard = (project, run, cap) =>
  make(
    "article.card",
    { "data-key": `${project.label} ${run.id}` },
    row(
      badge(run.phase),
      run.stop_action && badge("paused", `${word(run.stop_action)} asked`),
      dotted(
        project.label,
        ticketLink(project, run.ticket),
        run.step,
        run.phase === "reviewing" &&
          `round ${run.round + 1} of ${Math.max(run.max_rounds, run.round + 1)}`,
        dollars(run.cost_usd),
      ),
    ),
    h("h3", link(project.href("runs", run.id), run.title)),
    run.doing && h("code.doing", run.doing),
    timeBox(run, cap),
  );
