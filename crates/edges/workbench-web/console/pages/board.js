// The open tickets by state and the latest merged, with search. A card can be dragged into the backlog and out of it.

import { h, make } from "../dom.js";
import { move, newStory, newTicket, pasteIssue } from "../editor.js";
import { PRIORITIES, span, word } from "../format.js";
import { badge, card, dotted, heading, link, row, searchBox, ticketLink, when } from "../parts.js";

/** @import { Board, Card, Found, Shipped } from "../answers.js" */
/** @import { Place } from "../place.js" */

const IDLE = ["backlog", "needs_spec", "blocked_on_deps", "ready"];
const MOST_CARDS = 100;
const MOST_DONE = 10;

/** @type {Card | null} */
let dragged = null;

/** @param {Place} place @param {Board} board @param {string} state @param {Card} one */
function ticketCard({ project, status }, { stories }, state, one) {
  const live = status.runs.find((run) => run.id === one.run);
  const need = project.needs.find((item) => item.ticket === one.ticket);
  const story = stories.find(({ ticket }) => ticket === one.story);
  const canMove = IDLE.includes(state) && !project.isReadOnly && !project.isSite;
  return make(
    "li.ticket",
    {
      "data-key": one.ticket,
      draggable: canMove && "true",
      ondragstart: () => void (dragged = canMove ? one : null),
    },
    dotted(one.ticket, one.time_box_ms && span(one.time_box_ms)),
    link(project.href("tickets", one.ticket), one.title || "Untitled"),
    row(
      live ? badge(live.phase) : need && badge(need.kind),
      one.drafting?.state === "writing" && badge("working", "Being completed"),
      Boolean(one.priority) &&
        badge(one.priority === 1 ? "failed" : "priority", PRIORITIES[one.priority ?? 0]),
      story &&
        badge(
          "story",
          story.ticket === one.ticket
            ? `Story ${story.merged}/${story.total}`
            : `In ${story.ticket}`,
        ),
      one.waits_on.map((key) => badge("after", `After ${key}`)),
      one.labels.map((label) => badge("label", label)),
    ),
  );
}

/** @param {Place} place */
export async function board(place) {
  const { project, query } = place;
  /** @type {[Board, Shipped, Found | null]} */
  const [seen, shipped, found] = await Promise.all([
    project.get("/board"),
    project.get("/shipped", { limit: MOST_DONE }),
    query.q?.trim() ? project.get("/tickets", { q: query.q }) : null,
  ]);
  const matches = found && new Set(found.matches.map(({ ticket }) => ticket));
  const isShown = (/** @type {{ticket: string}} */ { ticket }) => matches?.has(ticket) ?? true;
  const closed = found?.matches.filter(({ open }) => !open).reverse() ?? [];
  // The daemon keeps a failed ticket in flight, although only a person moves it on.
  const failed = seen.columns.flatMap(({ tickets }) => tickets.filter((one) => one.failed));
  const done = shipped.rows
    .filter(isShown)
    .map(({ ticket, title, ended_ms }) =>
      make(
        "li.ticket",
        { "data-key": ticket },
        dotted(ticket, when(ended_ms)),
        link(project.href("tickets", ticket), title),
      ),
    );

  const columns = seen.columns.map(({ state, tickets }) => {
    const shown = [
      ...tickets.filter((one) => !one.failed),
      ...(state === "blocked_on_operator" ? failed : []),
    ].filter(isShown);
    const column = state === "backlog" ? state : "ready";
    const takes = () => IDLE.includes(state) && dragged && dragged.column !== column;
    const ondragover = (/** @type {DragEvent} */ event) => void (takes() && event.preventDefault());
    const ondrop = (/** @type {DragEvent} */ event) => {
      event.preventDefault();
      if (dragged && takes()) void move(project, dragged, column);
      dragged = null;
    };
    return make(
      "section.column",
      { "aria-label": word(state), ondragover, ondrop },
      h("h2", word(state), " ", h("span.soft", shown.length)),
      h(
        "ul",
        shown.slice(0, MOST_CARDS).map((one) => ticketCard(place, seen, state, one)),
      ),
      shown.length > MOST_CARDS &&
        h("small", `And ${shown.length - MOST_CARDS} more: search to find one.`),
    );
  });
  return [
    heading("Board", null, [
      searchBox("Search tickets"),
      newStory(project),
      pasteIssue(project),
      newTicket(project),
    ]),
    closed.length > 0 &&
      card(
        "Closed tickets that match",
        h(
          "ul.marked",
          closed
            .slice(0, MOST_CARDS)
            .map(({ ticket, title }) => h("li", ticketLink(project, ticket), h("span", title))),
        ),
      ),
    h(
      "div.board",
      columns,
      make(
        "section.column",
        { "aria-label": "Done" },
        h("h2", "Done"),
        h("ul", done),
        shipped.next_before && h("small", link(project.href("pulls"), "All that merged")),
      ),
    ),
  ];
}
