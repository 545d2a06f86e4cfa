// Each test's result with a change, beside its result on the main branch.

import { h } from "../dom.js";
import { count, word } from "../format.js";
import { badge, card, fold, notice, row, sha, table } from "../parts.js";

/** @import { PullView, TestTable } from "../answers.js" */

/** @param {string | null} status */
const result = (status) => (status ? badge(status) : "–");

/** @param {TestTable} one @param {string} branch */
function command({ command: line, passed, rows, total }, branch) {
  const listed = (/** @type {string} */ name, /** @type {TestTable["rows"]} */ some) =>
    table(
      `${name} of ${line}`,
      ["Test", `On ${branch}`, "With the change", "Effect"],
      some.map((test) => [
        h("code", test.name),
        result(test.on_main),
        result(test.with_change),
        test.effect ? word(test.effect) : "–",
      ]),
    );
  const notable = rows.filter(({ effect }) => effect !== "same");
  const same = rows.filter(({ effect }) => effect === "same");
  return h(
    "div.item",
    row(
      badge(passed ? "passed" : "failed"),
      h("code", line),
      total > 0 && h("small", count(total, "test")),
    ),
    notable.length > 0 && listed("Changed tests", notable),
    same.length > 0 &&
      fold(`${count(same.length, "test")} with the same result`, listed("Unchanged tests", same)),
    total > rows.length && h("small", `Only the first ${rows.length} are listed.`),
  );
}

/** @param {PullView} pull @param {string[]} notes What the change does to the tests. @param {string} branch */
export const testsCard = ({ tests, head }, notes, branch) =>
  (tests || notes.length > 0) &&
  card(
    `Tests against ${branch}`,
    notes.map((note) => notice("hot", note)),
    tests &&
      tests.commit !== head &&
      h("p.soft", "These are of an earlier commit, ", sha(tests.commit), "."),
    tests?.commands.map((one) => command(one, branch)),
  );
