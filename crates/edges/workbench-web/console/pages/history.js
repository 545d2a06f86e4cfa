// Every run, filtered, sorted and paged by the daemon.

import { h, make } from "../dom.js";
import { count, DAY, span, word } from "../format.js";
import {
  badge,
  choices,
  empty,
  heading,
  link,
  row,
  searchBox,
  table,
  ticketLink,
  when,
} from "../parts.js";
import { varied, vary } from "../place.js";

/** @import { History } from "../answers.js" */
/** @import { Place } from "../place.js" */

const PAGE = 50;

/** The choice of how far back to look, and when that began. @param {string} days */
export const period = (days = "7") => ({
  control: choices("days", days, [
    ["1", "24 hours"],
    ["7", "7 days"],
    ["30", "30 days"],
    ["all", "All"],
  ]),
  since: Number(days) > 0 ? Math.floor((Date.now() - Number(days) * DAY) / 60_000) * 60_000 : 0,
  window: Number(days) > 0 ? `${days}d` : "all",
});

/** @param {string} name @param {string | undefined} chosen @param {Record<string, number>} counts @param {(value: string) => string} label */
function filter(name, chosen, counts, label) {
  const options = Object.entries(counts).filter(
    ([value, number]) => number > 0 || value === chosen,
  );
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    vary({ [name]: target.value, offset: null });
  return (
    options.length > 0 &&
    make(
      "select",
      { "aria-label": word(name), "data-key": name, onchange },
      make("option", { value: "" }, `Any ${name}`),
      options.map(([value, number]) =>
        make(
          "option",
          { value, "data-key": value, selected: value === chosen },
          `${label(value)} (${number})`,
        ),
      ),
    )
  );
}

/** @param {Place} place */
export async function history({ project, query }) {
  const { control, since } = period(query.days);
  const { q, state, failure, implementer, offset, sort = "started", order = "desc" } = query;
  /** @type {History} */
  const seen = await project.get("/history", {
    since,
    q,
    state,
    failure,
    implementer,
    offset,
    sort,
    order,
    limit: PAGE,
  });
  const by = (/** @type {string} */ key, /** @type {string} */ text) =>
    link(
      varied({ sort: key, order: key === sort && order === "desc" ? "asc" : "desc", offset: null }),
      text,
      key === sort && (order === "desc" ? " ↓" : " ↑"),
    );
  const rows = seen.rows.map((run) => [
    ticketLink(project, run.ticket),
    [
      link(project.href("runs", run.id), run.title),
      run.so_far.tries > 1 && h("small", ` attempt\u00a0${run.so_far.tries}`),
    ],
    badge(
      run.result,
      run.failure_kind ? `Failed: ${word(run.failure_kind).toLowerCase()}` : undefined,
    ),
    run.implementer,
    run.so_far.rounds,
    span(run.so_far.elapsed_ms),
    when(run.started_ms),
  ]);
  return [
    heading("Runs", h("p.lead", count(seen.total, "run")), control),
    h(
      "div.row.filters",
      searchBox("Search runs"),
      filter("state", state, { ...seen.counts.state, continued: seen.continued }, word),
      filter("failure", failure, seen.counts.failure, word),
      filter("implementer", implementer, seen.counts.implementer, String),
    ),
    rows.length
      ? h(
          "div.card",
          table(
            "Runs",
            [
              "Ticket",
              "Title",
              by("state", "State"),
              "Implementer",
              by("total_rounds", "Rounds so far"),
              by("total_duration", "Time so far"),
              by("started", "Started"),
            ],
            rows,
          ),
          (seen.offset > 0 || seen.truncated) &&
            row(
              seen.offset > 0 &&
                link(varied({ offset: Math.max(0, seen.offset - PAGE) }), "Previous"),
              h("small", `${seen.offset + 1} to ${seen.offset + rows.length}`),
              seen.truncated && link(varied({ offset: seen.offset + PAGE }), "Next"),
            ),
        )
      : empty("No run matches."),
  ];
}
