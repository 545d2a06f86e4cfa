// What a run changes, file by file, with remarks at their lines.

import { button } from "../dialog.js";
import { h, lasting, make } from "../dom.js";
import { count } from "../format.js";
import { dotted, empty, notice, sha, size } from "../parts.js";
import { refresh } from "../place.js";

/** @import { DiffFile, DiffLine, Lines } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Content } from "../dom.js" */
/** @typedef {{path: string, line: number, removed: boolean}} Spot A line of the change. A removed one is numbered as it was before. */
/** @typedef {Spot & {key: string, draw: () => Content}} Remark Its key changes when it does. */
/** @typedef {{remarks?: Remark[], comment?: (spot: Partial<Spot>) => unknown}} Margin What is shown at lines, and what a click on one does. */

/** @param {DiffLine} line */
function code({ kind, spans }) {
  const pieces = spans.map(({ text, tone, changed }) =>
    tone || changed ? h(`${changed ? "mark" : "span"}.${tone ? `t-${tone}` : ""}`, text) : text,
  );
  return h({ added: "ins", deleted: "del", note: "span.t-comment" }[kind] ?? "span", pieces);
}

/** A file's lines in blocks, each of which ends where there are remarks. @param {DiffFile} file @param {Margin} margin */
function blocks({ path, hunks }, { remarks = [], comment }) {
  let block = h("div.patch-lines");
  /** @type {Content[]} */
  const all = [block];
  for (const { header, lines } of hunks) {
    block.append(h("div.patch-hunk", header));
    for (const line of lines) {
      const spot = { path, line: line.new ?? line.old ?? 0, removed: line.kind === "deleted" };
      const label = `Comment on ${spot.removed ? "removed " : ""}line ${spot.line} of ${path}`;
      // The keyboard has the file's own button, in place of one stop for each line.
      const opener =
        comment &&
        spot.line > 0 &&
        make("button.on-line", {
          type: "button",
          tabindex: -1,
          "aria-label": label,
          title: "Comment",
          onclick: () => comment(spot),
        });
      block.append(make("div", { "data-old": line.old, "data-new": line.new }, opener, code(line)));
      const here = remarks.filter((one) => one.line === spot.line && one.removed === spot.removed);
      if (here.length > 0) {
        block = h("div.patch-lines");
        all.push(
          here.map((one) => h("div.remark", one.draw())),
          block,
        );
      }
    }
  }
  return all;
}

/** @param {DiffFile} file @param {Margin} margin @param {() => unknown} readOn */
function drawFile(file, margin, readOn) {
  const { comment } = margin;
  return make(
    "details.patch-file",
    { open: true },
    h(
      "summary",
      h("code", file.name),
      " ",
      h(
        "span.patch-size",
        file.change !== "modified" && `${file.change} `,
        size(file.added, file.deleted),
      ),
    ),
    file.notes.map((note) => h("p.patch-note", note)),
    blocks(file, margin),
    (file.next !== null || comment) &&
      h(
        "p.patch-more",
        file.next !== null && [
          `${count(file.length - file.next, "more line")} `,
          button("Read on", readOn),
          " ",
        ],
        comment && button("Comment on a line", () => comment({ path: file.path })),
      ),
  );
}

/** A short number that differs when the text does. @param {string} text */
function checksum(text) {
  let sum = 0;
  for (let place = 0; place < text.length; place++)
    sum = (Math.imul(sum, 31) + text.charCodeAt(place)) | 0;
  return sum;
}

/** The change that was last read. @type {{key: string, lines: Lines} | null} */
let last = null;
/** The files of that run that the reader has read on in, by path. @type {Map<string, DiffFile>} */
const longer = new Map();

/** @param {Project} project @param {number} run @param {string | null} [head] Names a change that cannot alter, which is then read once. @param {Margin} margin */
export async function changes(project, run, head, margin = {}) {
  const key = `${project.label} ${run} ${head}`;
  const path = `/runs/${run}/lines`;
  if (last?.key !== key) longer.clear();
  /** @type {Lines | string} */
  const lines =
    head && last?.key === key
      ? last.lines
      : await project.get(path).catch((error) => {
          if (error.status !== 409) throw error;
          return error.message;
        });
  if (typeof lines === "string") return empty(`There is no change to show: ${lines}.`);
  last = { key, lines };
  if (!lines.files.length) return empty("Nothing is changed yet.");

  const files = lines.shown.map((start) => {
    const known = longer.get(start.path);
    const file = known?.bytes === start.bytes ? known : start;
    const readOn = async () => {
      /** @type {Lines} */
      const {
        shown: [more],
      } = await project.get(path, { file: start.index, from: file.next });
      if (more?.path === file.path)
        longer.set(file.path, { ...more, hunks: [...file.hunks, ...more.hunks] });
      refresh();
    };
    const remarks = margin.remarks?.filter((one) => one.path === file.path) ?? [];
    const state = [
      run,
      checksum(JSON.stringify(file)),
      Boolean(margin.comment),
      ...remarks.map((one) => one.key),
    ];
    return lasting(state.join(" "), () => drawFile(file, { ...margin, remarks }, readOn));
  });
  return h(
    "div.patch",
    h(
      "p",
      dotted(
        `${lines.truncated ? "Over " : ""}${count(lines.files.length, "file")}`,
        size(lines.total_added, lines.total_deleted),
        ["from ", sha(lines.base)],
        margin.comment && "click a line's number to comment",
      ),
    ),
    lines.cut &&
      notice(
        "hot",
        "This is only the start of a long change. Read it all with ",
        h("code", `git diff ${lines.base.slice(0, 12)} ${lines.head.slice(0, 12)}`),
        ".",
      ),
    files,
  );
}
