// A project's scouts, and sending a new one.

import { write } from "../actions.js";
import { ask, input, select, textArea } from "../dialog.js";
import { h } from "../dom.js";
import { count, word } from "../format.js";
import { badge, bar, dotted, empty, heading, link, row, when } from "../parts.js";

/** @import { ScoutRoutes, ScoutRow } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

const KINDS = [
  ["bug", "Bug: find its cause"],
  ["research", "Research: weigh the options"],
  ["recon", "Recon: map the code"],
  ["guardrails", "Guardrails: stop mistakes recurring"],
];

/** @param {Project} project @param {string} [subject] What it is about, as `KIND:REF`. */
async function launch(project, subject) {
  /** @type {ScoutRoutes} */
  const { leads, helpers, defaults } = await project.get("/scouts/routes");
  const route = (/** @type {"lead" | "helper"} */ name, /** @type {{name: string}[]} */ routes) =>
    routes.length > 1 &&
    select(
      name,
      word(name),
      routes.map((one) => [one.name]),
      defaults[name],
    );
  ask({
    title: subject ? `Scout ${subject.replace(":", " ")}` : "New scout",
    submit: "Send the scout",
    about: "A lead and its helpers look into it, in throwaway checkouts. They change nothing.",
    fields: [
      textArea("ask", "What do you want to know?"),
      select("kind", "Kind", KINDS),
      h(
        "div.fields",
        route("lead", leads),
        route("helper", helpers),
        input("swarm", "Helpers at once", {
          type: "number",
          min: 1,
          required: true,
          value: defaults.swarm,
        }),
        input("minutes", "Minutes at most", {
          type: "number",
          min: 1,
          required: true,
          value: defaults.minutes,
        }),
      ),
    ],
    async send({ swarm, minutes, ...words }) {
      const sent = await project.send("POST", "/actions/scout", {
        ...words,
        subject,
        swarm: Number(swarm),
        minutes: Number(minutes),
      });
      location.hash = project.href("scouts", sent.scout ?? "");
      return sent.detail;
    },
  });
}

/** @param {Project} project @param {string} [subject] */
export const newScout = (project, subject) =>
  !project.isSite &&
  write(
    project,
    subject ? "Scout this" : "New scout",
    () => launch(project, subject),
    subject ? "" : "primary",
  );

/** @param {Place} place */
export async function scouts({ project }) {
  /** @type {{scouts: ScoutRow[]}} */
  const seen = await project.get("/scouts", { limit: 200 });
  const cards = seen.scouts.map(
    ({ id, title, kind, phase, tasks_done, tasks_total, findings, to_file, created_ms }) =>
      h(
        "article.card",
        row(
          badge(phase),
          to_file > 0 && badge("parked", `${to_file} to file`),
          dotted(word(kind), when(created_ms)),
        ),
        h("h2", link(project.href("scouts", id), title)),
        bar("Tasks done", tasks_done, tasks_total),
        dotted(`${tasks_done} of ${count(tasks_total, "task")}`, count(findings, "finding")),
      ),
  );
  return [
    heading(
      "Scouts",
      h("p.lead", "Agents that look into a question, and report with evidence."),
      newScout(project),
    ),
    cards.length ? h("div.grid", cards) : empty("No scout has been sent."),
  ];
}
