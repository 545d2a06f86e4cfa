// What needs a person first, then what is running, then what happened today: for everything, or one project.

import { holdOrRelease, instant } from "../actions.js";
import { Daemon } from "../daemon.js";
import { ask, button, input } from "../dialog.js";
import { h } from "../dom.js";
import { newTicket, pasteIssue } from "../editor.js";
import { count, span } from "../format.js";
import { badge, dotted, empty, heading, link, notice, ticketLink } from "../parts.js";
import { dayLog } from "../views/log.js";
import { needCard } from "../views/needs.js";
import { liveCard } from "../views/progress.js";

/** @import { Ledger, Status } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Content } from "../dom.js" */
/** @import { Place } from "../place.js" */
/** @typedef {Ledger & {project: Project, status: Status}} Seen */

/** @param {Project} project @param {Status} [status] @returns {Promise<Seen>} */
async function read(project, status) {
  const ledger = project.get("/ledger", { since: new Date().setHours(0, 0, 0, 0) });
  const [today, known] = await Promise.all([ledger, status ?? project.get("/status")]);
  return { ...today, project, status: known };
}

/** What keeps a project from starting tickets. @param {Seen} seen */
function stoppages({ project, status, active_outages }) {
  const one = (
    /** @type {string} */ colour,
    /** @type {string} */ text,
    /** @type {Content} */ remedy,
  ) => notice(colour, h("div.row.apart", h("span", text), remedy));
  return [
    status.admission === "held" &&
      one("hot", `${project.label} is held: ${status.hold_note}`, holdOrRelease(project, "held")),
    active_outages.map(({ reason }) =>
      one(
        "bad",
        `${project.label} cannot start its agents: ${reason}`,
        instant(project, "Try again", "launch-loop", {}),
      ),
    ),
  ];
}

/** @param {Seen[]} all @param {Content[]} needs */
function present(all, needs) {
  const live = all.flatMap(({ project, status }) =>
    status.runs.map((run) => liveCard(project, run, status.thresholds.run_cap)),
  );
  const waiting = all.flatMap(({ project, status: { queued, witnesses } }) => [
    ...(witnesses
      ? [
          h(
            "li",
            badge("running", "Witnesses"),
            h("div", ticketLink(project, witnesses.story), ` ${witnesses.keys.join(", ")}`),
          ),
        ]
      : []),
    ...queued.map(({ ticket, title, reason, waiting_ms }) =>
      h(
        "li",
        badge("queued"),
        h(
          "div",
          h("div", ticketLink(project, ticket), " ", title),
          dotted(reason, `for ${span(waiting_ms)}`),
        ),
      ),
    ),
  ]);
  return [
    all.map(stoppages),
    h("section", h("h2.part", "Needs you"), needs.length ? needs : empty("Nothing needs you.")),
    h(
      "section",
      h("h2.part", "Running"),
      live.length ? h("div.grid", live) : empty("No agent is at work."),
      waiting.length > 0 && h("ul.card.marked", waiting),
    ),
  ];
}

/** @param {Seen[]} all */
function summary(all) {
  const sum = (/** @type {(status: Status) => number} */ part) =>
    all.reduce((total, { status }) => total + part(status), 0);
  return `${count(
    sum((status) => status.runs.length),
    "live run",
  )} · ${sum((status) => status.toil["24h"].merged)} merged in 24 hours`;
}

/** @param {Daemon} daemon */
const addProject = (daemon) =>
  button(
    "Add a project",
    () =>
      ask({
        title: "Add a project",
        submit: "Add",
        about: "A git repository on the computer that runs the workbench.",
        fields: [
          input("path", "Its folder", { required: true, placeholder: "~/code/app" }),
          input("name", "A name, if not the folder's"),
        ],
        async send(body) {
          const { name } = await daemon.call("POST", "/projects", { body });
          location.hash = `#/${encodeURIComponent(name)}`;
          return `Added ${name}`;
        },
      }),
    { disabled: !daemon.status?.actions },
  );

/** @param {Daemon[]} daemons */
export async function overview(daemons) {
  const projects = daemons.flatMap((daemon) => daemon.projects);
  const results = await Promise.allSettled(projects.map((project) => read(project)));
  const all = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  return [
    heading("Everything", h("p.lead", summary(all)), addProject(daemons[0])),
    results.map(
      (result, place) =>
        result.status === "rejected" &&
        notice("bad", `${projects[place].label}: ${result.reason.message}`),
    ),
    daemons.map(
      ({ trouble }) =>
        trouble && notice("hot", trouble.message, " ", link("#/~daemons", "See the daemons")),
    ),
    projects.every(({ isSite }) => isSite) &&
      notice("cool", "To begin, add a repository as a project."),
    present(
      all,
      daemons.flatMap((daemon) => daemon.needs.map((need) => needCard(daemon, need))),
    ),
    h("section", await dayLog(daemons[0], all, true)),
  ];
}

/** @param {Place} place */
export async function projectOverview({ project, status }) {
  const seen = await read(project, status);
  const isOpen = status.admission === "enabled";
  return [
    heading(
      project.label,
      [!isOpen && badge(status.admission), h("p.lead", summary([seen]))],
      [isOpen && holdOrRelease(project, status.admission), pasteIssue(project), newTicket(project)],
    ),
    present(
      [seen],
      project.needs.map((need) => needCard(project.daemon, need)),
    ),
    h("section", await dayLog(new Daemon(""), [seen], false)),
  ];
}
