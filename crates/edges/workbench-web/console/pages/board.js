// The open tickets by state, with search. A card can be dragged into the backlog and out of it.

import { h, make } from "../dom.js";
import { move, newStory, newTicket } from "../editor.js";
import { PRIORITIES, span, word } from "../format.js";
import { badge, card, dotted, heading, link, row, searchBox, ticketLink } from "../parts.js";

/** @import { Board, Card } from "../answers.js" */
/** @import { Place } from "../place.js" */

const IDLE = ["backlog", "needs_spec", "blocked_on_deps", "ready"];
const MOST_CARDS = 100;

/** @type {Card | null} */
let dragged = null;

/** @param {Place} place @param {Board} board @param {string} state @param {Card} one */
function ticketCard({ project, status }, { stories }, state, one) {
  const [live, need] = [status.runs.find((run) => run.id === one.run), project.needs.find((item) => item.ticket === one.ticket)];
  const story = stories.find(({ ticket }) => ticket === one.story);
  const canMove = IDLE.includes(state) && !project.isReadOnly && !project.isSite;
  return make("li.ticket", { "data-key": one.ticket, draggable: canMove && "true", ondragstart: () => void (dragged = canMove ? one : null) },
    dotted(one.ticket, one.time_box_ms && span(one.time_box_ms)),
    link(project.href("tickets", one.ticket), one.title || "Untitled"),
    row(live ? badge(live.phase) : need && badge(need.kind),
      Boolean(one.priority) && badge(one.priority === 1 ? "failed" : "priority", PRIORITIES[one.priority ?? 0]),
      story && badge("story", story.ticket === one.ticket ? `Story ${story.merged}/${story.total}` : `In ${story.ticket}`),
      one.waits_on.map((key) => badge("after", `After ${key}`)), one.labels.map((label) => badge("label", label))));
}

/** @param {Place} place */
export async function board(place) {
  const { project, query } = place;
  /** @type {[Board, {tickets: string[]} | null]} */
  const [seen, found] = await Promise.all([project.get("/board"), query.q?.trim() ? project.get("/tickets", { q: query.q }) : null]);
  const matches = found && new Set(found.tickets);
  const open = new Set(seen.columns.flatMap(({ tickets }) => tickets.map(({ ticket }) => ticket)));
  const closed = found?.tickets.filter((key) => !open.has(key)) ?? [];

  const columns = seen.columns.map(({ state, tickets }) => {
    const [shown, column] = [tickets.filter(({ ticket }) => matches?.has(ticket) ?? true), state === "backlog" ? state : "ready"];
    const takes = () => IDLE.includes(state) && dragged && dragged.column !== column;
    const ondragover = (/** @type {DragEvent} */ event) => void (takes() && event.preventDefault());
    const ondrop = (/** @type {DragEvent} */ event) => {
      event.preventDefault();
      if (dragged && takes()) void move(project, dragged, column);
      dragged = null;
    };
    return make("section.column", { "aria-label": word(state), ondragover, ondrop },
      h("h2", word(state), " ", h("span.soft", shown.length)),
      h("ul", shown.slice(0, MOST_CARDS).map((one) => ticketCard(place, seen, state, one))),
      shown.length > MOST_CARDS && h("small", `And ${shown.length - MOST_CARDS} more: search to find one.`));
  });
  return [
    heading("Board", null, [searchBox("Search tickets"), newStory(project), newTicket(project)]),
    h("div.board", columns),
    closed.length > 0 && card("Closed tickets that match", row(closed.slice(-MOST_CARDS).map((key) => ticketLink(project, key)))),
  ];
}
