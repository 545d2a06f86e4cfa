// One ticket: its text, runs, steers, notes and revisions.

import { instant, steer } from "../actions.js";
import { h, make } from "../dom.js";
import { cancelTicket, editTicket, moveButton } from "../editor.js";
import { capital, count, PRIORITIES, span, standing } from "../format.js";
import { badge, card, dotted, facts, fold, heading, link, notice, row, said, sentence, ticketLink, when } from "../parts.js";
import { needCard } from "../views/needs.js";
import { criteria } from "../views/review.js";
import { newScout } from "./scouts.js";

/** @import { Ticket } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

/** @param {Ticket} ticket */
export const isClosed = ({ status }) => status === "merged" || status === "abandoned";

/** @param {Project} project @param {Ticket} ticket */
export const steers = (project, ticket) => ticket.steers.length > 0 && card("Steers", ticket.steers.map(({ id, kind, note, author, at, read_by, withdrawn }) =>
  make("div.item", { "data-key": id }, said(note), row(
    dotted(capital(kind), author, when(at), withdrawn ? "withdrawn" : read_by ? `read by run ${read_by}` : "not read yet"),
    kind === "amendment" && !withdrawn && !isClosed(ticket) && instant(project, "Withdraw", "steer-withdraw", { ticket: ticket.ticket, id })))));

/** @param {Project} project @param {Ticket} ticket @param {number} [shown] */
export const attempts = (project, { runs }, shown) => runs.length > 0 && card("Runs", h("ul.lines", runs.map((run) => h("li",
  h("span", run.run === shown ? h("b", `Run ${run.run}`) : link(project.href("runs", run.run), `Run ${run.run}`), " ", h("small", when(run.started_ms))),
  badge(standing(run))))));

/** @param {Place} place */
export async function ticket({ project, id }) {
  /** @type {Ticket} */
  const seen = await project.get(`/tickets/${id}`);
  const [newest] = seen.runs;
  const [run, story] = [newest && (await project.get(`/runs/${newest.run}`)), seen.story];
  const isIdle = ["needs_spec", "blocked_on_deps", "ready"].includes(seen.status);
  const buttons = !isClosed(seen) && [
    !project.isSite && [editTicket(project, seen), isIdle && moveButton(project, seen), story !== seen.ticket && steer(project, seen.ticket), newScout(project, `ticket:${seen.ticket}`)],
    cancelTicket(project, seen),
  ];
  return [
    heading(seen.title || "Untitled", [h("span.key", seen.ticket), badge(isIdle && seen.column === "backlog" ? "backlog" : seen.status),
      story && link(project.href("stories", story), "Open the story"),
      newest?.pr_url && link(project.href("pulls", seen.ticket.split("-")[1]), "Open the pull request")], buttons),
    project.needs.filter((need) => need.ticket === seen.ticket).map((need) => needCard(project.daemon, { ...need, title: undefined })),
    seen.problems.length > 0 && !isClosed(seen) && notice("bad", h("b", "To fix before it can start"), h("ul", seen.problems.map((one) => h("li", sentence(one))))),
    seen.claimed && !isIdle && seen.claimed.body !== seen.current.body && notice("cool", `Its newest run works from revision ${seen.claimed.revision}.`),
    h("div.split",
      h("div", criteria(seen, run), card("Text", h("pre", seen.current.body),
        seen.revisions.slice(1).map(({ revision, author, body }) => fold(`Revision ${revision}, by ${author}`, h("pre", body))))),
      h("div",
        card("Details", facts({
          Estimate: seen.time_box_ms && span(seen.time_box_ms), Priority: PRIORITIES[seen.priority ?? 0], Labels: seen.labels.join(", "),
          "Waits on": seen.waits_on.length > 0 && row(seen.waits_on.map((key) => ticketLink(project, key))),
          Revision: seen.revision, Checks: count(seen.verification_commands.length, "command"),
        })),
        attempts(project, seen), steers(project, seen),
        seen.notes.length > 0 && card("Notes", seen.notes.map(({ note, author, at }) => h("div.item", said(note), dotted(author, when(at))))))),
  ];
}
