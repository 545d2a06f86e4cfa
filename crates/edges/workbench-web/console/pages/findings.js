// What reviews found across runs, the follow-ups that they left, and the tickets that proved wrong.

import { h } from "../dom.js";
import { badge, card, dotted, empty, heading, link, ticketLink } from "../parts.js";
import { reviewRound } from "../views/review.js";
import { period } from "./history.js";

/** @import { Findings } from "../answers.js" */
/** @import { Place } from "../place.js" */

/** @param {Place} place */
export async function findings({ project, query }) {
  const { control, since } = period(query.days);
  /** @type {Findings} */
  const { runs, follow_ups, ticket_defects } = await project.get("/findings", { since });
  const reviewed = runs
    .filter(({ rounds }) => rounds.some((round) => round.findings.length))
    .map((run) =>
      h(
        "article.card",
        h("h2", link(project.href("runs", run.run), run.title)),
        dotted(ticketLink(project, run.ticket), `run ${run.run}`),
        run.rounds.map(reviewRound),
      ),
    );
  const followUps = follow_ups.map(({ ticket, kind, text, state, filed_as }) =>
    h(
      "li",
      badge(kind),
      h(
        "div",
        h("div.said", text),
        dotted(
          ["from ", ticketLink(project, ticket)],
          filed_as ? ["filed as ", ticketLink(project, filed_as)] : state,
        ),
      ),
    ),
  );
  const defects = ticket_defects.map(({ ticket, reason, revision }) =>
    h(
      "li",
      ticketLink(project, ticket),
      h("div", h("div.said", reason), dotted(`put right in revision ${revision}`)),
    ),
  );
  return [
    heading("Findings", h("p.lead", "What the reviewers caught."), control),
    h(
      "div.split",
      h("div", reviewed.length ? reviewed : empty("No review found anything in this time.")),
      h(
        "div",
        card("Follow-ups", followUps.length ? h("ul.marked", followUps) : h("p.soft", "None.")),
        card(
          "Tickets that were wrong",
          defects.length ? h("ul.marked", defects) : h("p.soft", "None."),
        ),
      ),
    ),
  ];
}
