// Stories: the open ones, and one with its plan, witnesses and decisions.

import { formButton, instant } from "../actions.js";
import { h, make } from "../dom.js";
import { newChild, newStory } from "../editor.js";
import { word } from "../format.js";
import {
  badge,
  bar,
  card,
  dotted,
  empty,
  fold,
  heading,
  link,
  notice,
  row,
  said,
  sha,
  ticketLink,
  when,
} from "../parts.js";

/** @import { Board, Child, Story } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */

/** @param {Place} place */
export async function stories({ project }) {
  /** @type {Board} */
  const board = await project.get("/board");
  const cards = board.stories.map(({ ticket, title, merged, total }) =>
    h(
      "article.card",
      h("h2", link(project.href("stories", ticket), title)),
      bar("Merged", merged, total, "good"),
      dotted(ticket, `${merged} of ${total} merged`),
    ),
  );
  return [
    heading(
      "Stories",
      h(
        "p.lead",
        "A goal that takes several tickets. Its witnesses are commands that show when it is reached.",
      ),
      newStory(project),
    ),
    cards.length ? h("div.grid", cards) : empty("No story is open."),
  ];
}

/** The children in stages, each of which needs only earlier ones. @param {Child[]} children */
function stages(children) {
  /** @type {Child[][]} */
  const found = [];
  for (
    let left = children;
    left.length;
    left = left.filter((child) => !found.at(-1)?.includes(child))
  ) {
    const waiting = new Set(left.map(({ ticket }) => ticket));
    const free = left.filter(({ depends_on }) => !depends_on.some((key) => waiting.has(key)));
    found.push(free.length ? free : left);
  }
  return found;
}

/** @param {Project} project @param {Child[]} children */
const plan = (project, children) =>
  h(
    "div.board",
    stages(children).map((stage, place) =>
      h(
        "section.column",
        h("h3", place ? "Then" : "First"),
        h(
          "ul",
          stage.map(({ ticket, title, status, role, witness_keys, depends_on }) =>
            make(
              "li.ticket",
              { "data-key": ticket },
              dotted(ticket, `${role} ${witness_keys.join(", ")}`),
              link(project.href("tickets", ticket), title),
              row(
                badge(status),
                depends_on.map((key) => badge("after", `After ${key}`)),
              ),
            ),
          ),
        ),
      ),
    ),
  );

/** What an answer to a decision will do. @param {string} answer @param {string} kind */
function consequence(answer, kind) {
  if (answer === "replan")
    return "The story goes back to planning, and waits for your approval again.";
  if (answer === "abandon") return "The story ends for good. What has merged stays.";
  if (kind === "unmet")
    return "Accepting closes the story as it is, although those witnesses are not green.";
  return "The story goes on as it is now.";
}

/** @param {Place} place */
export async function story({ project, status, id }) {
  /** @type {Story} */
  const { ticket, title, column, state, generation, children, witnesses, decisions } =
    await project.get(`/stories/${id}`);
  const uncovered = witnesses.find(
    ({ key }) =>
      !children.some(
        ({ role, witness_keys }) => role === "completes" && witness_keys.includes(key),
      ),
  );
  const isOpen = state !== "closed" && state !== "abandoned";
  const obstacle =
    column === "backlog"
      ? `It is in the backlog. Read its witnesses' commands, which approval runs, then move ${ticket} to ready.`
      : uncovered &&
        `Before you can approve the plan, add a ticket that completes ${uncovered.key}. One in the backlog does not count.`;
  const decided = decisions.filter(({ answer }) => answer);
  return [
    heading(
      title,
      [badge(state), ticketLink(project, ticket), h("span.soft", `Plan ${generation}`)],
      [
        isOpen && newChild(project, ticket, (uncovered ?? witnesses[0])?.key ?? "W1"),
        state === "planned" &&
          !obstacle &&
          instant(project, "Approve the plan", "story-approve", { ticket }, "primary"),
      ],
    ),
    state === "closed" &&
      witnesses.some(({ verdict }) => verdict !== "green") &&
      notice("hot", "It was accepted as it is, with witnesses that are not green."),
    state === "planned" &&
      notice("cool", obstacle ?? "Approval runs the commands below, and then its tickets start."),
    decisions
      .filter(({ answer }) => !answer)
      .map((one) =>
        make(
          "article.card.need.hot",
          { "data-key": one.id },
          h("div", row(badge("parked", word(one.kind)), dotted(when(one.at))), said(one.question)),
          row(
            one.options.map((answer) =>
              formButton(
                project,
                word(answer),
                () => ({
                  title: `${word(answer)} ${ticket}`,
                  submit: word(answer),
                  about: `${one.question}\n${consequence(answer, one.kind)}`,
                  send: () => project.act("story-decide", { ticket, decision: one.id, answer }),
                }),
                answer === one.default_option ? "primary" : "",
              ),
            ),
          ),
        ),
      ),
    card(
      "Witnesses",
      h(
        "ul.marked",
        witnesses.map(({ key, criterion, command, verdict, main_sha, at, output }) =>
          h(
            "li",
            badge(status.witnesses?.story === ticket ? "running" : (verdict ?? "not_run")),
            h(
              "div",
              h("div", h("b", key), " ", criterion),
              dotted(h("code", command), main_sha && ["on ", sha(main_sha)], at && when(at)),
              output?.trim() && fold("Its output", h("pre", output)),
            ),
          ),
        ),
      ),
    ),
    card("Plan", children.length ? plan(project, children) : empty("It has no tickets yet.")),
    decided.length > 0 &&
      card(
        "Decisions",
        decided.map(({ question, answer, answered_by }) =>
          h("div.item", said(question), dotted(word(answer ?? ""), answered_by)),
        ),
      ),
  ];
}
