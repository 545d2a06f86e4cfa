// The open pull requests, and what has merged.

import { h, make } from "../dom.js";
import { count, span } from "../format.js";
import {
  badge,
  card,
  dotted,
  empty,
  heading,
  link,
  row,
  size,
  table,
  ticketLink,
  when,
} from "../parts.js";
import { varied } from "../place.js";
import { mergeCommit } from "./run.js";

/** @import { PullRow, Shipped } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

/** @param {PullRow} pull */
export function stageBadge({ stage, state, obstacle }) {
  if (obstacle) return badge("failed", "Cannot merge");
  return badge(stage === "awaiting_merge_approval" && state === "draft" ? "draft" : stage);
}

/** @param {Project} project @param {PullRow} pull */
const openCard = (project, pull) =>
  make(
    "article.card",
    { "data-key": pull.number },
    row(
      stageBadge(pull),
      dotted(
        ticketLink(project, pull.ticket),
        size(pull.additions, pull.deletions),
        count(pull.changed_files, "file"),
        pull.obstacle,
      ),
    ),
    h("h3", link(project.href("pulls", pull.number), pull.title)),
  );

/** @param {Place} place */
export async function pulls({ project, query }) {
  /** @type {[{pulls: PullRow[]}, Shipped]} */
  const [open, shipped] = await Promise.all([
    project.get("/pulls"),
    project.get("/shipped", { before: query.before, limit: 25 }),
  ]);
  const rows = shipped.rows.map((run) => [
    ticketLink(project, run.ticket),
    link(
      run.pr_url ? project.href("pulls", run.ticket.split("-")[1]) : project.href("runs", run.id),
      run.title,
    ),
    mergeCommit(run),
    run.rounds,
    span(run.ended_ms - run.started_ms),
    when(run.ended_ms),
  ]);
  return [
    heading(
      "Pull requests",
      h("p.lead", "A change opens one once it has passed its checks and its review."),
    ),
    h(
      "section",
      h("h2.part", "Open"),
      open.pulls.length
        ? open.pulls.map((pull) => openCard(project, pull))
        : empty("No pull request is open."),
    ),
    rows.length > 0 &&
      card(
        "Merged",
        table("Merged", ["Ticket", "Title", "Commit", "#Rounds", "#Took", "When"], rows),
        shipped.next_before && link(varied({ before: shipped.next_before }), "Older"),
      ),
  ];
}
