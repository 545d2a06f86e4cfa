// A button, and its form, for each thing that a person can do to a run or a project.

import { ask, attempt, button, select, textArea, tick } from "./dialog.js";
import { count } from "./format.js";

/** @import { Landing } from "./answers.js" */
/** @import { Project } from "./daemon.js" */
/** @import { Form } from "./dialog.js" */

/** A button that writes, and so is off while the daemon's actions are. @param {Project} project @param {string} label @param {() => unknown} work */
export const write = (project, label, work, look = "") =>
  button(label, work, { look, disabled: project.isReadOnly });

/** A button that posts an action at once. @param {Project} project @param {string} label @param {string} action @param {object} body */
export const instant = (project, label, action, body, look = "") =>
  write(project, label, () => attempt(() => project.act(action, body)), look);

/** @param {Project} project @param {string} label @param {() => Form} form */
export const formButton = (project, label, form, look = "") =>
  write(project, label, () => ask(form()), look);

/** @param {Project} project @param {string} ticket */
export const steer = (project, ticket) =>
  !project.isSite &&
  formButton(project, "Steer", () => ({
    title: `Steer ${ticket}`,
    submit: "Steer",
    fields: [
      textArea("note", "What should the agent know?"),
      select("kind", "For how long", [
        ["amendment", "Every later turn (an amendment)"],
        ["hint", "One turn (a hint)"],
      ]),
      tick("now", "Restart the current turn with it"),
    ],
    send: ({ note, kind, now }) =>
      project.act("steer", { ticket, note, hint: kind === "hint", now: Boolean(now) }),
  }));

/** @param {Project} project @param {number} run */
export const pause = (project, run) =>
  !project.isSite &&
  formButton(project, "Pause", () => ({
    title: `Pause run ${run}`,
    submit: "Pause",
    about: "It stops after its current step, and keeps its work until you resume it.",
    fields: textArea("note", "Why"),
    send: ({ note }) => project.act("pause", { run, note }),
  }));

/** @param {Project} project @param {number} run */
export const abort = (project, run) =>
  formButton(
    project,
    "Abort",
    () => ({
      title: `Abort run ${run}`,
      submit: "Abort",
      about: "It stops now. Its branch is kept.",
      fields: [
        textArea("note", "Why"),
        tick("close", "Abandon the ticket too, and close its pull request"),
      ],
      send: ({ note, close }) => project.act("abort", { run, note, close: Boolean(close) }),
    }),
    "danger",
  );

/** @param {Project} project @param {string} ticket @param {string | null} [question] */
export const resume = (project, ticket, question) =>
  formButton(
    project,
    question ? "Answer" : "Resume",
    () => ({
      title: `${question ? "Answer" : "Resume"} ${ticket}`,
      submit: "Resume",
      about: question,
      fields: textArea("note", question ? "Your answer" : "A note for the agent"),
      send: ({ note }) => project.act("resume", { ticket, note }),
    }),
    "primary",
  );

/** @param {Project} project @param {string} ticket */
export const requeue = (project, ticket) =>
  !project.isSite &&
  formButton(
    project,
    "Requeue",
    () => ({
      title: `Requeue ${ticket}`,
      submit: "Requeue",
      about:
        "The next run starts from the branch that this one left. If only the merge was blocked, it just merges.",
      fields: [
        textArea("note", "A note (optional)", { required: false }),
        tick("force", "Even after two requeues for the same failure"),
      ],
      send: ({ note, force }) => project.act("requeue", { ticket, note, force: Boolean(force) }),
    }),
    "primary",
  );

/** @param {Project} project @param {number} run @param {string} head @param {Landing} landing @param {number} unsent How many comments have not been sent back. */
export function approve(project, run, head, { branch, push, remote }, unsent) {
  const title = push === "branch" ? "Approve and push" : "Approve and merge";
  const outcome =
    {
      merge: `it is merged into ${branch} on ${remote}`,
      branch: `its branch is pushed to ${remote}, for your team to review`,
    }[push] ?? `it is merged into ${branch}. Nothing is pushed`;
  const warning =
    unsent > 0 ? `\nThe agent has not been sent ${count(unsent, "comment")} of yours.` : "";
  return formButton(
    project,
    title,
    () => ({
      title,
      submit: push === "branch" ? "Push" : "Merge",
      about: `You approve commit ${head.slice(0, 8)}. Its checks run once more with ${branch} in it, and then ${outcome}.${warning}`,
      fields: textArea("note", "A note (optional)", { required: false, rows: 2 }),
      send: ({ note }) => project.act("merge", { run, note }),
    }),
    "primary",
  );
}

/** @param {Project} project @param {number} run @param {number} unsent How many comments go with it. */
export const sendBack = (project, run, unsent) =>
  formButton(project, "Send back", () => ({
    title: "Send back",
    about: `The agent gets your note${unsent > 0 ? ` and your ${count(unsent, "comment")}` : ""}. Its change is checked and reviewed again.`,
    fields: textArea("note", "What should change?", { required: unsent === 0 }),
    send: ({ note }) =>
      project.act("send-back", { run, note: note.trim() || "See the comments on the lines." }),
  }));

/** @param {Project} project @param {number} run */
export const askAbout = (project, run) =>
  formButton(project, "Ask", () => ({
    title: "Ask about this change",
    submit: "Ask",
    about: "The adjudicator answers here. The change stays as it is.",
    fields: textArea("question", "Your question"),
    send: ({ question }) => project.act("ask", { run, question }),
  }));

/** @param {Project} project @param {string} admission */
export function holdOrRelease(project, admission) {
  const [title, action, about] =
    admission === "held"
      ? ["Lift the hold", "release-hold", "Ready tickets start again."]
      : ["Hold", "hold", "No more tickets start or merge. Live runs finish."];
  return (
    admission !== "disabled" &&
    formButton(project, title, () => ({
      title: `${project.name}: ${title}`,
      submit: title,
      about,
      fields: textArea("note", "Why"),
      send: ({ note }) => project.act(action, { note }),
    }))
  );
}
