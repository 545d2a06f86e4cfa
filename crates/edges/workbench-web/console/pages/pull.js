// One pull request in full: to read, comment on, ask about, send back or approve.

import { abort, approve, askAbout, formButton, instant, sendBack } from "../actions.js";
import { ask, input, textArea } from "../dialog.js";
import { h, make } from "../dom.js";
import { capital, count, dollars } from "../format.js";
import {
  badge,
  card,
  dotted,
  heading,
  notice,
  row,
  said,
  sha,
  ticketLink,
  when,
} from "../parts.js";
import { bakeoffCard } from "../views/bakeoff.js";
import { changes } from "../views/diff.js";
import { markdown } from "../views/markdown.js";
import { needCard } from "../views/needs.js";
import { liveCard } from "../views/progress.js";
import { chainRounds, criteria, reviewRound } from "../views/review.js";
import { testsCard } from "../views/tests.js";
import { stageBadge } from "./pulls.js";
import { mergeCommit } from "./run.js";
import { attempts } from "./ticket.js";

/** @import { Ask, Comment, Finding, PullView, Readiness, Run, Ticket } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Place } from "../place.js" */
/** @import { Remark, Spot } from "../views/diff.js" */

/** @param {Comment} comment */
const quoted = ({ path, line, code, text }) =>
  h("blockquote", h("small", `${path}:${line}`), h("div", h("code", code)), said(text));

/** The person's questions and send-backs, oldest first. @param {PullView} pull @param {Ask[]} asks */
function conversation({ send_backs, comments }, asks) {
  const questions = asks.map(({ question, asked_ms, answer }) => ({
    at: asked_ms,
    shown: [
      dotted("Asked", when(asked_ms)),
      said(question),
      answer === null ? h("p.soft", "The answer is on its way.") : h("p.said.speech", answer),
    ],
  }));
  const notes = send_backs.map(({ id, at, note, read_by }) => ({
    at,
    shown: [
      dotted(
        "Sent back",
        when(at),
        read_by ? `given to the agent in run ${read_by}` : "not read yet",
      ),
      said(note),
      comments.filter((one) => one.sent_with === id).map(quoted),
    ],
  }));
  const all = [...questions, ...notes].sort((one, other) => one.at - other.at);
  return (
    all.length > 0 &&
    card(
      "Conversation",
      all.map(({ shown }) => h("div.item", shown)),
    )
  );
}

/** @param {Project} project @param {number} run @param {Comment} comment */
const deleteButton = (project, run, { id }) =>
  instant(project, "Delete", "comment-withdraw", { run, id });

/** @param {Project} project @param {number} run @param {Finding[]} findings @param {Comment[]} unsent @returns {Remark[]} */
const remarks = (project, run, findings, unsent) => [
  ...findings.map(({ path, line, severity, message }) => ({
    path: path.replace(/^\.\//, ""),
    line: line ?? 0,
    removed: false,
    key: `${line} ${message}`,
    draw: () => [row(badge(severity), h("small", "The reviewer")), said(message)],
  })),
  ...unsent.map((comment) => ({
    ...comment,
    key: String(comment.id),
    draw: () => [
      row(
        h("small", "Your comment, which Send back gives to the agent"),
        deleteButton(project, run, comment),
      ),
      said(comment.text),
    ],
  })),
];

/** @param {Project} project @param {number} run @param {Partial<Spot>} spot */
const commentOn = (project, run, { path, line, removed }) =>
  ask({
    title: line ? `Comment on line ${line}` : "Comment on a line",
    submit: "Save the comment",
    about: path,
    fields: [
      !line && input("line", "Line", { type: "number", min: 1, required: true }),
      textArea("text", "Your comment"),
    ],
    send: (values) =>
      project.act("comment", {
        run,
        path,
        removed,
        line: line ?? Number(values.line),
        text: values.text,
      }),
  });

/** @param {Readiness} readiness @param {string} branch */
function checklist({ facts }, branch) {
  const questions = new Map([
    ["ready_for_review", "It is no draft"],
    ["review_approved", "The review passed"],
    ["checks_passed", "The checks passed"],
    ["mergeable", `It merges cleanly with ${branch}`],
    ["threads_resolved", "Nothing is unanswered"],
    ["head_unchanged", "It is the commit that was reviewed"],
  ]);
  const answers = facts
    .filter(({ name }) => questions.has(name))
    .map(({ name, ok, detail }) =>
      h(
        "li",
        badge(ok ? "pass" : "failed", ok ? "Yes" : "No"),
        h("div", h("div", questions.get(name)), !ok && h("small", capital(detail))),
      ),
    );
  return card(
    "Ready to merge?",
    h("ul.marked.ticks", answers, h("li", badge("held", "Not yet"), h("div", "You approved it"))),
  );
}

/** @param {PullView} pull */
const commitList = ({ commits }) =>
  commits.length > 0 &&
  card(
    count(commits.length, "commit"),
    commits.map((commit) =>
      h(
        "div.item",
        h("div", commit.subject),
        dotted(sha(commit.sha), commit.author, when(commit.at)),
      ),
    ),
  );

/** @param {Place} place */
export async function pull({ project, status, id }) {
  /** @type {PullView} */
  const own = await project.get(`/pulls/${id}`);
  const { run, stage } = own;
  const paths = [
    `/tickets/${own.ticket}`,
    `/runs/${run}`,
    `/runs/${run}/merge`,
    `/runs/${run}/asks`,
  ];
  const [ticket, seen, readiness, { asks }] =
    /** @type {[Ticket, Run, Readiness, {asks: Ask[]}]} */ (
      await Promise.all(paths.map((path) => project.get(path)))
    );
  const { branch } = status.merge;
  const isWaiting = stage === "awaiting_merge_approval" || stage === "with_team";
  const unsent = own.comments.filter((comment) => comment.sent_with === null);
  const rounds = await chainRounds(project, seen);
  const live = status.runs.find((one) => one.id === run);
  const margin = {
    // While the agent works, the lines move away from the findings.
    remarks: remarks(project, run, live ? [] : (rounds.at(-1)?.findings ?? []), unsent),
    comment:
      isWaiting && !project.isReadOnly
        ? (/** @type {Partial<Spot>} */ spot) => commentOn(project, run, spot)
        : undefined,
  };
  const [diff, description] = await Promise.all([
    changes(project, run, seen.run.merge_sha ?? readiness.head_sha, margin),
    own.description && markdown(project, own.description),
  ]);
  const need = project.needs.find((one) => one.ticket === own.ticket);
  const queued = status.queued.find((one) => one.ticket === own.ticket);
  const isWithTeam = stage === "with_team" && status.merge.push === "branch";
  const buttons = isWaiting && [
    askAbout(project, run),
    sendBack(project, run, unsent.length),
    abort(project, run),
    own.state === "draft" && instant(project, "Mark ready", "mark-ready", { run }, "primary"),
    isWithTeam &&
      formButton(project, "Mark merged", () => ({
        title: `Mark ${own.ticket} as merged`,
        submit: "Mark merged",
        fields: [],
        about: `Only if your team has merged it in a form that ${branch} does not show. Tickets that depend on it then start.`,
        send: () => project.act("mark-merged", { run }),
      })),
    readiness.ready &&
      !isWithTeam &&
      approve(project, run, readiness.head_sha ?? "", status.merge, unsent.length),
  ];
  return [
    heading(
      own.title,
      [
        stageBadge(own),
        h("span.soft", `Pull request ${own.number}`),
        ticketLink(project, own.ticket),
        seen.run.branch && h("code", seen.run.branch),
        h("span.soft", dollars(seen.run.cost_usd)),
      ],
      buttons,
    ),
    seen.run.merge_sha && notice("good", "Merged as ", mergeCommit(seen.run), "."),
    isWithTeam &&
      notice(
        "cool",
        `Its branch is on ${own.pushed_to}. Open a pull request for it there: this one closes once ${branch} has the change.`,
      ),
    own.obstacle && notice("hot", `It cannot be merged yet: ${own.obstacle}.`),
    queued &&
      notice(
        "cool",
        capital(queued.reason ?? "it waits for its turn"),
        status.admission === "held" && ". The project is held.",
      ),
    live && liveCard(project, live, status.thresholds.run_cap),
    need && !isWaiting && needCard(project.daemon, need),
    h(
      "div.split",
      h(
        "div",
        description && card("Description", description),
        conversation(own, asks),
        testsCard(own, seen.test_notes, branch),
        card("Changes", diff),
        seen.bakeoff && bakeoffCard(seen.bakeoff),
        criteria(ticket, seen),
        rounds.length > 0 && card(count(rounds.length, "review round"), rounds.map(reviewRound)),
      ),
      h(
        "div",
        isWaiting && !isWithTeam && checklist(readiness, branch),
        unsent.length > 0 &&
          card(
            "Comments to send back",
            unsent.map((one) =>
              make(
                "div.item",
                { "data-key": one.id },
                quoted(one),
                deleteButton(project, run, one),
              ),
            ),
          ),
        commitList(own),
        attempts(project, ticket),
      ),
    ),
  ];
}
