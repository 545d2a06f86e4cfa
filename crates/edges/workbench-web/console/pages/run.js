// One run, live or ended: its phases and time box, and its review, turns, changes or log.

import { abort, pause, steer } from "../actions.js";
import { h } from "../dom.js";
import { capital, dollars, ledgerText, span, word } from "../format.js";
import {
  badge,
  card,
  choices,
  empty,
  eventList,
  facts,
  heading,
  link,
  notice,
  sha,
  ticketLink,
  when,
} from "../parts.js";
import { bakeoffCard } from "../views/bakeoff.js";
import { changes } from "../views/diff.js";
import { needCard } from "../views/needs.js";
import { phases, timeBox } from "../views/progress.js";
import { chainRounds, criteria, reviewRound, testNotes } from "../views/review.js";
import { turns } from "../views/turns.js";
import { newScout } from "./scouts.js";
import { attempts, steers } from "./ticket.js";

/** @import { Line, Run, RunFacts, Ticket } from "../answers.js" */
/** @import { Place } from "../place.js" */

/** @param {Pick<RunFacts, "merge_sha" | "commit_url">} run */
export const mergeCommit = ({ merge_sha, commit_url }) =>
  merge_sha &&
  (commit_url?.startsWith("https://") ? link(commit_url, sha(merge_sha)) : sha(merge_sha));

/** @param {Place} place @param {Run} seen @param {Ticket} ticket @param {string} view */
async function viewOf({ project, status, query }, seen, ticket, view) {
  const { id, merge_sha } = seen.run;
  if (view === "turns")
    return turns(
      project,
      seen.chain.runs.map((one) => one.id),
      query.turn,
    );
  if (view === "changes") return changes(project, id, merge_sha);
  if (view === "log") {
    /** @type {{entries: Line[]}} */
    const { entries } = await project.get(`/runs/${id}/ledger`);
    const ledger = entries.map(({ at, kind, text }) =>
      h("li", when(at), badge(kind), h("span.said", ledgerText(text))),
    );
    return [
      card("Events", eventList(seen.events)),
      ledger.length > 0 && card("Ledger", h("ol.log", ledger)),
    ];
  }
  const rounds = await chainRounds(project, seen);
  const findings = rounds.length
    ? card("Findings", rounds.map(reviewRound))
    : !seen.bakeoff && empty("It has not been reviewed.");
  return [
    seen.bakeoff && bakeoffCard(seen.bakeoff),
    testNotes(seen, status.merge.branch),
    criteria(ticket, seen),
    findings,
  ];
}

/** @param {Place} place */
export async function run(place) {
  const { project, status, id, query } = place;
  /** @type {Run} */
  const seen = await project.get(`/runs/${id}`);
  const own = seen.run;
  /** @type {Ticket} */
  const ticket = await project.get(`/tickets/${own.ticket}`);
  const [live, need] = [
    status.runs.find((one) => one.id === own.id),
    project.needs.find((one) => one.run === own.id),
  ];
  const newest = ticket.runs[0].run;
  const view = query.view ?? (live ? "turns" : "review");
  const { chain } = seen;
  const rounds = chain.runs.reduce((sum, one) => sum + one.rounds.length, 0);
  const buttons = live
    ? [steer(project, own.ticket), pause(project, own.id), abort(project, own.id)]
    : own.ended_ms
      ? newScout(project, `run:${own.id}`)
      : abort(project, own.id);
  return [
    heading(
      own.title,
      [
        badge(own.result),
        ticketLink(project, own.ticket),
        h("span.soft", `Run ${own.id}`),
        own.pr_url &&
          link(project.href("pulls", own.ticket.split("-")[1]), "Open the pull request"),
      ],
      buttons,
    ),
    newest !== own.id &&
      notice(
        "cool",
        "The ticket went on in ",
        link(project.href("runs", newest), `run ${newest}`),
        ".",
      ),
    live?.stop_action && notice("hot", `${word(live.stop_action)} asked: ${live.stop_requested}`),
    need
      ? needCard(project.daemon, { ...need, title: undefined })
      : own.failure_kind && notice("bad", capital(own.outcome_reason ?? "it failed")),
    h("div.card", phases(seen), timeBox(own, status.thresholds.run_cap)),
    choices("view", view, [
      ["review", "Review"],
      ["turns", "Turns"],
      ["changes", "Changes"],
      ["log", "Log"],
    ]),
    h(
      "div.split",
      h("div", await viewOf(place, seen, ticket, view)),
      h(
        "div",
        card(
          "Details",
          facts({
            Started: when(own.started_ms),
            Elapsed: span(own.elapsed_ms),
            Heartbeat: live && `${span(own.heartbeat_age_ms)} ago`,
            Step: live?.step,
            Failure: own.failure_kind && word(own.failure_kind),
            Ending: !own.failure_kind && own.outcome_reason,
            Branch: own.branch && h("code", own.branch),
            Approved: own.approved_at && [`by the ${own.approved_by}, `, when(own.approved_at)],
            Merged: mergeCommit(own),
          }),
        ),
        card(
          "The ticket so far",
          facts({
            Elapsed: span(chain.elapsed_ms),
            Agents: span(chain.agent_ms),
            Checks: span(chain.verify_ms),
            "Review rounds": rounds,
            Cost: dollars(live?.cost_usd ?? own.cost_usd),
          }),
        ),
        ticket.runs.length > 1 && attempts(project, ticket, own.id),
        steers(project, ticket),
      ),
    ),
  ];
}
