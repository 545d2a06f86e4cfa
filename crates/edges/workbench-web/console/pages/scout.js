// One scout: its report and evidence, what it proposes, its helpers' tasks, and the talk with its lead.

import { formButton, instant } from "../actions.js";
import { textArea } from "../dialog.js";
import { h, make } from "../dom.js";
import { capital, count, span, word } from "../format.js";
import {
  badge,
  card,
  choices,
  dotted,
  eventList,
  facts,
  fold,
  heading,
  link,
  notice,
  row,
  said,
  sha,
  ticketLink,
  when,
} from "../parts.js";
import { stepper } from "../views/progress.js";

/** @import { Evidence, Scout, ScoutReport } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

const PHASES = ["queued", "planning", "swarming", "synthesizing", "done"];

/** An address that an agent gave is shown, and never linked. @param {Evidence} item */
function evidence({ file, line, verified, why, command, output, url, text }) {
  if (file)
    return h(
      "div",
      h("code", line ? `${file}:${line}` : file),
      " ",
      h("small", verified ? "checked against the commit" : `not found: ${why}`),
    );
  return command ? fold(h("code", command), h("pre", output)) : h("div.said.soft", url ?? text);
}

/** @param {Project} project @param {ScoutReport} report */
const written = (project, { headline, summary, bullets, findings, reproduction, cut, prior }) => [
  card(
    "Report",
    headline && h("p.headline", headline),
    said(summary),
    bullets &&
      h(
        "ul",
        bullets.map((one) => h("li", one)),
      ),
    Boolean(cut?.length) && notice("hot", `Time ran out before: ${cut?.join("; ")}`),
  ),
  findings.length > 0 &&
    card(
      "Findings",
      h(
        "ul.marked",
        findings.map((one) =>
          h("li", badge(one.status), h("div", h("b", one.title), one.evidence.map(evidence))),
        ),
      ),
    ),
  reproduction &&
    card(
      "Reproduction",
      h("p.soft", `Level: ${reproduction.level}`),
      h(
        "ul.marked",
        reproduction.hypotheses.map(({ hypothesis, separates, verdict }) =>
          h("li", badge(verdict), h("div", h("div", hypothesis), h("small", separates))),
        ),
      ),
    ),
  Boolean(prior?.length) &&
    card(
      "Earlier findings",
      h(
        "ul.marked",
        prior?.map((one) =>
          h(
            "li",
            badge(one.verdict),
            h(
              "div",
              link(project.href("scouts", one.scout), `Scout ${one.scout}, finding ${one.finding}`),
              `: ${one.why}`,
            ),
          ),
        ),
      ),
    ),
];

/** @param {Project} project @param {number} scout @param {"ask" | "steer"} mode @param {string} about */
const message = (project, scout, mode, about) =>
  formButton(project, capital(mode), () => ({
    title: `${capital(mode)} the scout`,
    submit: capital(mode),
    about,
    fields: textArea("text", "Your message"),
    send: ({ text }) => project.act("scout-message", { scout, mode, text }),
  }));

/** @param {Project} project @param {{ticket: string, revision: number}} revises @param {string | null} body */
const revise = (project, { ticket, revision }, body) =>
  formButton(project, `Revise ${ticket}`, () => ({
    title: `Revise ${ticket}`,
    submit: "Save",
    isWide: true,
    about: `This replaces revision ${revision}, unless the ticket has changed since.`,
    fields: textArea(
      "body",
      "Ticket",
      { rows: 20, spellcheck: "false", class: "code" },
      body ?? "",
    ),
    send: (sent) =>
      project.send("PUT", `/tickets/${ticket}`, sent, revision).then(() => `Revised ${ticket}`),
  }));

/** @param {Project} project @param {Scout} seen */
const helpers = (project, { scout, tasks }) =>
  tasks.length > 0 &&
  card(
    "Helpers' tasks",
    tasks.map((task) =>
      make(
        "div.item",
        { "data-key": task.id },
        row(
          badge(task.phase),
          dotted(
            task.pass > 1 && `pass ${task.pass}`,
            `wave ${task.wave}`,
            task.duration_ms !== null && span(task.duration_ms),
          ),
          ["queued", "running"].includes(task.phase) &&
            instant(project, "Stop this task", "scout-stop", { scout: scout.id, task: task.id }),
        ),
        fold(
          task.title,
          said(task.question),
          h(
            "p",
            task.paths.map((path) => [h("code", path), " "]),
          ),
          task.excerpt && h("pre", task.excerpt),
        ),
        said(task.reason),
      ),
    ),
  );

/** @param {Place} place */
export async function scout({ project, id, query }) {
  /** @type {Scout} */
  const seen = await project.get(`/scouts/${id}`);
  const { scout: own, reports, actions, thread, events } = seen;
  const [shown, step] = [
    reports.find(({ pass }) => String(pass) === query.pass) ?? reports.at(-1),
    PHASES.indexOf(own.phase),
  ];
  const stop = formButton(
    project,
    "Stop",
    () => ({
      title: "Stop the scout",
      submit: "Stop",
      fields: textArea("note", "Why"),
      send: ({ note }) => project.act("scout-stop", { scout: own.id, note }),
    }),
    "danger",
  );
  const talk = [
    message(project, own.id, "ask", "The lead answers from what it found."),
    message(project, own.id, "steer", "The scout makes another pass, and writes a new report."),
  ];
  const proposed = actions.map(({ position, title, why, kind, body, layer, ticket, revises }) =>
    make(
      "div.item",
      { "data-key": position },
      h(
        "div.row.apart",
        h("span", badge(kind, layer ? `${word(kind)}: ${layer}` : undefined), " ", h("b", title)),
        ticket
          ? h("span", "Filed as ", ticketLink(project, ticket))
          : revises
            ? revise(project, revises, body)
            : instant(project, "File to the backlog", "scout-file", {
                scout: own.id,
                item: position,
              }),
      ),
      said(why),
      body && fold("The ticket", h("pre", body)),
    ),
  );
  return [
    heading(
      own.title,
      [badge(own.phase), h("span.soft", `Scout ${own.id} · ${own.kind}`)],
      ["done", "failed", "stopped"].includes(own.phase) ? reports.length > 0 && talk : stop,
    ),
    own.phase !== "done" &&
      own.reason &&
      notice(own.phase === "failed" ? "bad" : "hot", capital(own.reason)),
    step >= 0 &&
      own.phase !== "done" &&
      h(
        "div.card",
        stepper(
          PHASES.map((name, place) => ({
            name,
            look: place < step ? "done" : place === step ? "now" : "",
          })),
        ),
      ),
    reports.length > 1 &&
      choices(
        "pass",
        String(shown?.pass),
        reports.map(({ pass }) => [String(pass), `Pass ${pass}`]),
      ),
    h(
      "div.split",
      h(
        "div",
        shown ? written(project, shown.report) : card("The question", said(own.ask)),
        proposed.length > 0 && card("What it proposes", proposed),
        thread.length > 0 &&
          card(
            "Messages",
            thread.map(({ author, mode, text, at }) =>
              h(
                "div.item",
                dotted(author, mode, when(at)),
                h(`p.said.${mode === "answer" ? "speech" : ""}`, text),
              ),
            ),
          ),
      ),
      h(
        "div",
        card(
          "Details",
          facts({
            Asked: shown && own.ask,
            About: own.subject && `${own.subject.kind} ${own.subject.ref}`,
            Lead: own.lead,
            Helpers: `${own.helper}, ${own.swarm} at once`,
            Time: `${span(own.elapsed_ms)} of ${own.budget.minutes}m`,
            Budget: `${count(own.budget.helper_turns, "task")}, ${count(own.budget.waves, "wave")}`,
            Commit: own.base_sha && sha(own.base_sha),
          }),
          fold("Events", eventList(events)),
        ),
        helpers(project, seen),
      ),
    ),
  ];
}
