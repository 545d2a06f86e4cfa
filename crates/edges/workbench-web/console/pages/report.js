// The report on a window of time, with plots.

import { h } from "../dom.js";
import { count, MINUTE, span } from "../format.js";
import { card, dotted, heading, said, ticketLink, when } from "../parts.js";
import { estimates, tally, throughput } from "../views/plots.js";
import { period } from "./history.js";

/** @import { Report, Shipped } from "../answers.js" */
/** @import { Place } from "../place.js" */

/** @param {string} name @param {string | number} value @param {string | false} note */
const figure = (name, value, note) =>
  h("div.card", h("small", name), h("b", value), h("small", note));

/** @param {number[]} minutes */
function median(minutes) {
  const [sorted, last] = [[...minutes].sort((one, other) => one - other), minutes.length - 1];
  return span(
    last < 0 ? null : (MINUTE * (sorted[Math.floor(last / 2)] + sorted[Math.ceil(last / 2)])) / 2,
  );
}

/** @param {Place} place */
export async function report({ project, query }) {
  const { control, window } = period(query.days);
  /** @type {[Report, Shipped]} */
  const [seen, newest] = await Promise.all([
    project.get("/report", { since: window }),
    project.get("/shipped", { limit: 200 }),
  ]);
  // The run that merges an approved change does little else, so times are those of a ticket's whole chain of runs.
  const merged = newest.rows.filter(({ ended_ms }) => ended_ms >= (seen.window.from_ms ?? 0));
  const timed = merged.flatMap(({ ticket, actual_min: actual, estimate_min: estimate }) =>
    actual !== null && estimate ? [{ ticket, actual, estimate }] : [],
  );
  const { shipped, hands_on, gaps } = seen;
  const touches = hands_on.interventions + hands_on.send_backs;
  const notes = [
    ...seen.notes.map(({ ticket, note, consumed_ms }) => ({
      ticket,
      note,
      kind: "send-back",
      at: consumed_ms,
    })),
    ...seen.steers.map(({ ticket, note, kind, steered_ms }) => ({
      ticket,
      note,
      kind,
      at: steered_ms,
    })),
  ]
    .sort((one, other) => other.at - one.at)
    .slice(0, 50);
  return [
    heading("Report", null, control),
    h(
      "div.figures",
      figure("Merged", shipped.merged, count(shipped.failed, "failed run")),
      figure(
        `Median working time${merged.length < shipped.merged ? ` of the last ${merged.length}` : ""}`,
        median(timed.map(({ actual }) => actual)),
        timed.length > 0 && `estimated at ${median(timed.map(({ estimate }) => estimate))}`,
      ),
      figure(
        "Your interventions",
        touches,
        shipped.merged > 0 && `${(touches / shipped.merged).toFixed(1)} for each merge`,
      ),
      figure("Open gaps", gaps.open, "mistakes that nothing catches yet"),
    ),
    h(
      "div.pair",
      card("Runs that ended", throughput(seen)),
      card("Time against estimate", estimates(timed)),
    ),
    h(
      "div.pair",
      card("Why runs failed", tally(seen.failures, "bad", "No run failed.")),
      card(
        "What you had to do",
        tally({ ...hands_on.by_action, send_back: hands_on.send_backs }, "hot", "Nothing."),
      ),
    ),
    notes.length > 0 &&
      card(
        "What you told the agents",
        notes.map(({ ticket, note, kind, at }) =>
          h("div.item", said(note), dotted(ticketLink(project, ticket), kind, when(at))),
        ),
      ),
  ];
}
