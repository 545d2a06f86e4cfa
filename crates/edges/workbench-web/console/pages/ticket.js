// One ticket: its text, runs, steers, notes and revisions.

import { instant, steer, write } from "../actions.js";
import { h, make } from "../dom.js";
import { cancelTicket, editTicket, move, moveButton } from "../editor.js";
import { capital, count, PRIORITIES, span } from "../format.js";
import {
  badge,
  card,
  dotted,
  facts,
  fold,
  heading,
  link,
  notice,
  row,
  said,
  sentence,
  ticketLink,
  when,
} from "../parts.js";
import { markdown } from "../views/markdown.js";
import { needCard } from "../views/needs.js";
import { criteria } from "../views/review.js";
import { newScout } from "./scouts.js";

/** @import { Ticket } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Content } from "../dom.js" */
/** @import { Place } from "../place.js" */

/** @param {Ticket} ticket */
export const isClosed = ({ status }) => status === "merged" || status === "abandoned";

/** @param {Project} project @param {Ticket} ticket */
export const steers = (project, ticket) =>
  ticket.steers.length > 0 &&
  card(
    "Steers",
    ticket.steers.map(({ id, kind, note, author, at, read_by, withdrawn }) =>
      make(
        "div.item",
        { "data-key": id },
        said(note),
        row(
          dotted(
            capital(kind),
            author,
            when(at),
            withdrawn ? "withdrawn" : read_by ? `read by run ${read_by}` : "not read yet",
          ),
          kind === "amendment" &&
            !withdrawn &&
            !isClosed(ticket) &&
            instant(project, "Withdraw", "steer-withdraw", { ticket: ticket.ticket, id }),
        ),
      ),
    ),
  );

/** @param {Project} project @param {Ticket} ticket @param {number} [shown] */
export const attempts = (project, { runs }, shown) =>
  runs.length > 0 &&
  card(
    "Runs",
    h(
      "ul.lines",
      runs.map((run) =>
        h(
          "li",
          h(
            "span",
            run.run === shown
              ? h("b", `Run ${run.run}`)
              : link(project.href("runs", run.run), `Run ${run.run}`),
            " ",
            h("small", when(run.started_ms)),
          ),
          badge(run.result),
        ),
      ),
    ),
  );

/** What the writer has done with a draft, and the next step. @param {Project} project @param {Ticket} seen */
function drafting(project, seen) {
  const complete = (/** @type {string} */ label) =>
    instant(project, label, "complete-draft", { ticket: seen.ticket });
  const told = (
    /** @type {string} */ colour,
    /** @type {string} */ text,
    /** @type {Content} */ action,
  ) => notice(colour, h("div.row.apart", h("span", text), action));
  if (seen.drafting?.state === "writing")
    return notice(
      "cool",
      "The writer is reading the repository, to propose the sections that this lacks.",
    );
  if (seen.drafting?.error)
    return told(
      "bad",
      `The writer could not complete it: ${seen.drafting.error}`,
      complete("Try again"),
    );
  if (seen.drafting && !seen.problems.length) {
    return [
      told(
        "hot",
        "The writer has proposed what this lacked. Read its criteria, and these commands, which will be run. Edit what is wrong.",
        write(project, "Confirm and start", () => move(project, seen, "ready"), "primary"),
      ),
      h("pre", seen.verification_commands.join("\n")),
    ];
  }
  return (
    seen.column === "backlog" &&
    seen.status === "needs_spec" &&
    told("cool", "An agent can propose the sections that it lacks.", complete("Complete it"))
  );
}

/** @param {Place} place */
export async function ticket({ project, id }) {
  /** @type {Ticket} */
  const seen = await project.get(`/tickets/${id}`);
  const [newest] = seen.runs;
  const run = newest && (await project.get(`/runs/${newest.run}`));
  const { story } = seen;
  // The page's heading is the title.
  const text = await markdown(project, seen.current.body.replace(/^\s*# .*/, ""));
  const isIdle = ["needs_spec", "blocked_on_deps", "ready"].includes(seen.status);
  const buttons = !isClosed(seen) && [
    !project.isSite && [
      editTicket(project, seen),
      isIdle && moveButton(project, seen),
      story !== seen.ticket && steer(project, seen.ticket),
      newScout(project, `ticket:${seen.ticket}`),
    ],
    cancelTicket(project, seen),
  ];
  return [
    heading(
      seen.title || "Untitled",
      [
        h("span.key", seen.ticket),
        badge(
          isIdle && seen.column === "backlog" ? "backlog" : seen.failed ? "failed" : seen.status,
        ),
        story && link(project.href("stories", story), "Open the story"),
        newest?.pr_url &&
          link(project.href("pulls", seen.ticket.split("-")[1]), "Open the pull request"),
      ],
      buttons,
    ),
    project.needs
      .filter((need) => need.ticket === seen.ticket && need.kind !== "draft")
      .map((need) => needCard(project.daemon, { ...need, title: undefined })),
    drafting(project, seen),
    seen.problems.length > 0 &&
      !isClosed(seen) &&
      seen.drafting?.state !== "writing" &&
      notice(
        "bad",
        h("b", "To fix before it can start"),
        h(
          "ul",
          seen.problems.map((one) => h("li", sentence(one))),
        ),
      ),
    seen.claimed &&
      !isIdle &&
      seen.claimed.body !== seen.current.body &&
      notice("cool", `Its newest run works from revision ${seen.claimed.revision}.`),
    h(
      "div.split",
      h(
        "div",
        criteria(seen, run),
        card(
          "Text",
          text,
          seen.revisions
            .slice(1)
            .map(({ revision, author, body }) =>
              fold(`Revision ${revision}, by ${author}`, h("pre", body)),
            ),
        ),
      ),
      h(
        "div",
        card(
          "Details",
          facts({
            Estimate: seen.time_box_ms && span(seen.time_box_ms),
            Priority: PRIORITIES[seen.priority ?? 0],
            Labels: seen.labels.join(", "),
            "Waits on":
              seen.waits_on.length > 0 && row(seen.waits_on.map((key) => ticketLink(project, key))),
            Revision: seen.revision,
            Checks: count(seen.verification_commands.length, "command"),
          }),
        ),
        attempts(project, seen),
        steers(project, seen),
        seen.notes.length > 0 &&
          card(
            "Notes",
            seen.notes.map(({ note, author, at }) =>
              h("div.item", said(note), dotted(author, when(at))),
            ),
          ),
      ),
    ),
  ];
}
