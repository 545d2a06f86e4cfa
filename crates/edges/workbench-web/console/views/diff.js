// What a run changes, file by file.

import { h, lasting, make } from "../dom.js";
import { count } from "../format.js";
import { dotted, empty, notice, sha, size } from "../parts.js";

/** @import { Diff } from "../answers.js" */
/** @import { Project } from "../daemon.js" */

/** A longer file starts folded. */
const LONG_LINES = 400;

/** @param {string} patch One file's part, after `diff --git `. */
function file(patch) {
  const [names, ...lines] = patch.replace(/\n$/, "").split("\n");
  const start = lines.findIndex((line) => line.startsWith("@@"));
  const [head, body] = start < 0 ? [lines, []] : [lines.slice(0, start), lines.slice(start)];
  // A name may hold " b/" itself, but unless it is renamed the line's two halves are the same.
  const name = head.find((line) => line.startsWith("rename to "))?.slice(10) ?? names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1");
  const notes = head.filter((line) => !/^(index|---|\+\+\+|rename to|similarity|new file mode 100644)/.test(line));
  let [number, added, deleted] = [0, 0, 0];
  const drawn = body.map((line) => {
    const hunk = /^@@ \S+ \+(\d+)/.exec(line);
    if (hunk) number = Number(hunk[1]);
    if (hunk || line.startsWith("\\")) return h("span.hunk", line);
    if (line.startsWith("-") && ++deleted) return h("del", line);
    return make(line.startsWith("+") && ++added ? "ins" : "span", { "data-line": number++ }, line);
  });
  return make("details.diff", { open: body.length <= LONG_LINES },
    h("summary", h("code", name), " ", size(added, deleted)), h("pre", notes.map((note) => h("span.hunk", note)), drawn));
}

/** @type {{key: string, diff: Diff} | null} */
let kept = null;

/** @param {Project} project @param {number} run @param {string | null} [head] Names a change that cannot alter, which is then read once. */
export async function changes(project, run, head) {
  const key = `${project.label} ${run} ${head}`;
  /** @type {Diff | string} */
  const diff = head && kept?.key === key ? kept.diff : await project.get(`/runs/${run}/diff`).catch((error) => {
    if (error.status !== 409) throw error;
    return error.message;
  });
  if (typeof diff === "string") return empty(`There is no change to show: ${diff}.`);
  kept = { key, diff };
  if (!diff.files.length) return empty("Nothing is changed yet.");
  const files = `\n${diff.patch}`.split("\ndiff --git ").slice(1);
  return [
    h("p", dotted(`${diff.truncated ? "Over " : ""}${count(diff.files.length, "file")}`, size(diff.total_added, diff.total_deleted), ["from ", sha(diff.base)])),
    diff.cut && notice("hot", "This is only the start of a long change. Read it all with ", h("code", `git diff ${diff.base.slice(0, 12)} ${diff.head.slice(0, 12)}`), "."),
    // A file's header names its contents.
    files.map((one) => lasting(`${one.split("\n@@", 1)[0]} ${one.length}`, () => file(one))),
  ];
}
