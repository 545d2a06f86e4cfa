// What reviewers said: of each criterion, and in each round.

import { h } from "../dom.js";
import { badge, card, dotted, row, when } from "../parts.js";

/** @import { Round, Run, Ticket } from "../answers.js" */

/** @param {Round} round @param {number} place Among the rounds that are shown, from 0. */
export const reviewRound = (
  { verdict, reviewer_model, ended_ms, findings, operator_notes },
  place,
) =>
  h(
    "div.item",
    row(h("b", `Round ${place + 1}`), badge(verdict), dotted(reviewer_model, when(ended_ms))),
    operator_notes.map(({ author, note }) =>
      h("blockquote.said", h("small", `Sent back by the ${author}\n`), note),
    ),
    h(
      "ul.marked",
      findings.map(({ severity, path, line, criterion, message }) =>
        h(
          "li",
          badge(severity),
          h(
            "div",
            h("div.said", message),
            dotted(path && h("code", line ? `${path}:${line}` : path), criterion),
          ),
        ),
      ),
    ),
  );

/** The ticket's criteria as they now stand, each with its newest judgement. @param {Ticket} ticket @param {Run} [run] */
export function criteria(ticket, run) {
  const one = (/** @type {{id: string, text: string}} */ { id, text }) => {
    const judged = run?.criteria.find((other) => other.id === id);
    const gap = run?.precheck?.criteria.find((other) => other.id === id && !other.witnessed);
    return h(
      "li",
      badge(judged?.status ?? "not_judged"),
      h("div", h("div", h("b", id), " ", text), dotted(judged?.note, gap?.note)),
    );
  };
  return (
    ticket.criteria.length > 0 &&
    card("Acceptance criteria", h("ul.marked", ticket.criteria.map(one)))
  );
}

/** What the change does to the main branch's tests. @param {Run} run @param {string} branch */
export const testNotes = ({ test_notes }, branch) =>
  test_notes.length > 0 &&
  card(
    `Tests against ${branch}`,
    h(
      "ul",
      test_notes.map((note) => h("li.said", note)),
    ),
  );

/** The rounds of a chain of runs. @param {import("../daemon.js").Project} project @param {Run} seen @returns {Promise<Round[]>} */
export async function chainRounds(project, seen) {
  const earlier = seen.chain.runs.filter(({ id, rounds }) => id !== seen.run.id && rounds.length);
  return [
    ...(await Promise.all(earlier.map(({ id }) => project.get(`/runs/${id}`)))),
    seen,
  ].flatMap((run) => run.rounds);
}
