// What needs a person, each with the button that deals with it.

import { abort, requeue, resume } from "../actions.js";
import { Project } from "../daemon.js";
import { attempt, button } from "../dialog.js";
import { h, make } from "../dom.js";
import { capital, count, span, tone, word } from "../format.js";
import { badge, dotted, link, row, said, size, ticketLink, when } from "../parts.js";

/** @import { Need, Pull } from "../answers.js" */
/** @import { Daemon } from "../daemon.js" */
/** @import { Content } from "../dom.js" */

/** @param {Daemon} daemon @param {string} label @param {string} action */
export const hostAction = (daemon, label, action) =>
  button(
    label,
    () =>
      attempt(async () => (await daemon.call("POST", `/actions/${action}`, { body: {} })).detail),
    { disabled: !daemon.status?.actions },
  );

/** Where a waiting pull request stands. @param {Pull} pull @param {string | null} [obstacle] */
function verdicts({ pushed_to }, obstacle) {
  if (obstacle) return h("b", `It cannot merge: ${obstacle}`);
  return pushed_to ? `pushed to ${pushed_to}, for your team to merge` : "checks and review passed";
}

/** What it says, and what can be done. @param {Project} project @param {Need} need @returns {[Content, Content]} */
export function remedy(project, need) {
  const { ticket = "", run = 0, pr, dependency = "" } = need;
  const open = (/** @type {string} */ href, /** @type {string} */ text) =>
    make("a.button.primary", { href }, text);
  switch (need.kind) {
    case "blocked":
      return run
        ? [said(need.question), resume(project, ticket, need.question)]
        : [said(need.question), open(project.href("stories", ticket), "Decide")];
    case "paused":
    case "killed":
      return [said(need.note), resume(project, ticket)];
    case "pr_open":
      return pr
        ? [
            h(
              "p",
              dotted(
                pr.state === "draft" && "Draft",
                size(pr.additions, pr.deletions),
                count(pr.changed_files, "file"),
                verdicts(pr, need.obstacle),
              ),
            ),
            open(project.href("pulls", pr.number), "Review"),
          ]
        : [said(need.reason), null];
    case "draft":
      return [
        said(need.reason),
        open(project.href("tickets", ticket), need.proposed ? "Read it" : "Open it"),
      ];
    case "story_planned":
      return [said(need.reason), open(project.href("stories", ticket), "See the plan")];
    case "failed":
      return [said(capital(need.reason ?? "")), requeue(project, ticket)];
    case "stale_run":
      return [said(`No heartbeat for ${span(need.heartbeat_age_ms)}.`), abort(project, run)];
    case "stuck_wait":
      return [
        h(
          "p.said",
          "It waits on ",
          ticketLink(project, dependency),
          ` (${word(need.dependency_state ?? "").toLowerCase()})`,
          need.reason && `: ${need.reason}`,
          Boolean(need.behind) && `\nWaiting behind it: ${count(need.behind ?? 0, "ticket")}.`,
        ),
        open(project.href("tickets", dependency), `Open ${dependency}`),
      ];
    case "supervisor":
    case "sweep_stale":
      return [
        said(`The sweep's state is ${need.state}, so a silent run would go unnoticed.`),
        hostAction(project.daemon, "Sweep now", "run-sweep"),
      ];
    default:
      return [said(need.error ?? need.detail ?? need.question ?? need.reason), null];
  }
}

/** @param {Daemon} daemon @param {Need} need */
export function needCard(daemon, need) {
  const project = new Project(daemon, need.project ?? "");
  const [[words, buttons], at] = [remedy(project, need), need.asked_ms ?? need.ended_ms];
  const href = need.run
    ? project.href("runs", need.run)
    : project.href(need.kind === "blocked" ? "stories" : "tickets", need.ticket ?? "");
  return make(
    `article.card.need.${tone(need.kind)}`,
    { "data-key": `${project.label} ${need.kind} ${need.ticket}` },
    h(
      "div",
      row(
        badge(need.kind),
        dotted(
          need.project ? project.label : daemon.name,
          need.ticket && ticketLink(project, need.ticket),
          at && when(at),
        ),
      ),
      need.title && h("h3", link(href, need.title)),
      words,
    ),
    row(buttons),
  );
}
