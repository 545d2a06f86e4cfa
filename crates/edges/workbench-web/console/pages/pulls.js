// Pull requests: those that wait, and one in full, to approve, send back or ask about.

import { abort, approve, askAbout, instant, sendBack } from "../actions.js";
import { Refusal } from "../daemon.js";
import { h } from "../dom.js";
import { capital, count, span, standing, word } from "../format.js";
import { badge, card, dotted, empty, heading, link, notice, said, table, ticketLink, when } from "../parts.js";
import { varied } from "../place.js";
import { bakeoffCard } from "../views/bakeoff.js";
import { changes } from "../views/diff.js";
import { needCard } from "../views/needs.js";
import { liveCard } from "../views/progress.js";
import { chainRounds, criteria, reviewRound, testNotes } from "../views/review.js";
import { mergeCommit } from "./run.js";
import { attempts } from "./ticket.js";

/** @import { Ask, Readiness, Run, Shipped, Ticket } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

/** @param {Place} place */
export async function pulls({ project, status, query }) {
  /** @type {Shipped} */
  const shipped = await project.get("/shipped", { before: query.before, limit: 25 });
  const waiting = project.needs.filter((need) => need.kind === "pr_open").map((need) => needCard(project.daemon, need));
  const worked = status.runs.filter((run) => run.pr).map((run) => liveCard(project, run, status.thresholds.run_cap));
  const rows = shipped.rows.map((run) => [
    ticketLink(project, run.ticket), link(run.pr_url ? project.href("pulls", run.ticket.split("-")[1]) : project.href("runs", run.id), run.title),
    mergeCommit(run), run.rounds, span(run.ended_ms - run.started_ms), when(run.ended_ms),
  ]);
  return [
    heading("Pull requests", h("p.lead", "Changes that passed their checks and their review, and wait for your word.")),
    h("section", h("h2.part", "Open"), waiting.length + worked.length ? [waiting, worked] : empty("No pull request is open.")),
    rows.length > 0 && card("Merged", table("Merged", ["Ticket", "Title", "Commit", "#Rounds", "#Took", "When"], rows),
      shipped.next_before && link(varied({ before: shipped.next_before }), "Older")),
  ];
}

/** The keys of the tickets that were searched for. @type {Map<string, string | undefined>} */
const keys = new Map();

/** A pull request has its ticket's number. @param {Project} project @param {string} number @returns {Promise<Ticket>} */
async function ticketOf(project, number) {
  const href = project.href("pulls", number);
  if (!keys.get(href)) {
    /** @type {{tickets: string[]}} */
    const { tickets } = await project.get("/tickets", { q: `-${number}` });
    keys.set(href, tickets.find((one) => one.split("-")[1] === number));
  }
  const key = keys.get(href);
  /** @type {Ticket | undefined} */
  const ticket = key && (await project.get(`/tickets/${key}`));
  if (!ticket?.runs.some((run) => run.pr_url)) throw new Refusal(404, `There is no pull request ${number}.`);
  return ticket;
}

/** @param {Ask} ask */
const exchange = ({ question, author, asked_ms, answer }) => h("div.item",
  dotted(`The ${author} asked`, when(asked_ms)), said(question), answer === null ? h("p.soft", "The answer is on its way.") : h("p.said.speech", answer));

/** @param {Place} place */
export async function pull({ project, status, id }) {
  const ticket = await ticketOf(project, id);
  const run = ticket.runs[0].run;
  /** @type {[Run, Readiness, {asks: Ask[]}]} */
  const [seen, readiness, { asks }] = await Promise.all([project.get(`/runs/${run}`), project.get(`/runs/${run}/merge`), project.get(`/runs/${run}/asks`)]);
  const [rounds, diff] = await Promise.all([chainRounds(project, seen), changes(project, run, seen.run.merge_sha ?? readiness.head_sha)]);
  const [isParked, need] = [seen.run.phase === "awaiting_merge_approval", project.needs.find((one) => one.ticket === ticket.ticket)];
  const [live, queued] = [status.runs.find((one) => one.id === run), status.queued.find((one) => one.ticket === ticket.ticket)];
  const isDraft = need?.pr?.state === "draft";
  const buttons = isParked && [
    askAbout(project, run), sendBack(project, run), abort(project, run),
    isDraft && instant(project, "Mark ready", "mark-ready", { run }, "primary"),
    readiness.ready && approve(project, run, readiness.head_sha ?? ""),
  ];
  const state = queued ? "queued" : ticket.status === "abandoned" ? "abandoned" : isDraft ? "draft" : standing(seen.run);
  return [
    heading(need?.pr?.title ?? ticket.title, [badge(state), h("span.soft", `Pull request ${id}`), ticketLink(project, ticket.ticket), seen.run.branch && h("code", seen.run.branch)], buttons),
    seen.run.merge_sha && notice("good", "Merged as ", mergeCommit(seen.run), "."),
    isParked && !readiness.ready && notice("hot", `It cannot be merged yet: ${readiness.detail}.`),
    queued && notice("cool", capital(queued.reason ?? "it waits for a worker")),
    live && liveCard(project, live, status.thresholds.run_cap),
    need && !isParked && needCard(project.daemon, need),
    h("div.split",
      h("div", asks.length > 0 && card("Questions", asks.map(exchange)), card("Changes", diff),
        seen.bakeoff && bakeoffCard(seen.bakeoff), testNotes(seen), criteria(ticket, seen),
        rounds.length > 0 && card(count(rounds.length, "review round"), rounds.map(reviewRound))),
      h("div",
        isParked && card("Ready to merge?", h("ul.marked.ticks", readiness.facts.map(({ name, ok, detail }) =>
          h("li", badge(ok ? "pass" : "failed", ok ? "Yes" : "No"), h("div", h("div", word(name)), !ok && h("small", capital(detail))))))),
        attempts(project, ticket))),
  ];
}
