// A bake-off's entries, best first, and what each judge made of them.

import { h } from "../dom.js";
import { word } from "../format.js";
import { badge, card, dotted, fold, said, size } from "../parts.js";

/** @import { Bakeoff } from "../answers.js" */

/** @param {Bakeoff} bakeoff */
export function bakeoffCard({ winner, out_of, entries, sheets }) {
  const ranked = [...entries].sort(
    (one, other) => (one.rank ?? entries.length + 1) - (other.rank ?? entries.length + 1),
  );
  const rows = ranked.map((entry) => {
    const scores = sheets.flatMap(({ judge, scores: all }) =>
      all.filter((one) => one.entry === entry.n).map((one) => ({ ...one, judge })),
    );
    const place =
      entry.n === winner
        ? badge("pass", "Winner")
        : entry.failure
          ? badge("failed")
          : badge("entry", entry.rank ? `Place ${entry.rank}` : word(entry.verdict ?? "entered"));
    return h(
      "li",
      place,
      h(
        "div",
        h("b", entry.profile),
        " ",
        dotted(`entry ${entry.n}`, size(entry.size.additions, entry.size.deletions)),
        said(entry.failure),
        scores.map(({ judge, points, good, fix, reason, flag }) =>
          fold(
            `${judge}: ${points} of ${out_of}`,
            said(reason),
            said(good && `Good: ${good}`),
            said(fix && `To fix: ${fix}`),
            said(flag && `Flagged: ${flag}`),
          ),
        ),
      ),
    );
  });
  return card(
    "Bake-off",
    h("ul.marked", rows),
    sheets.map(
      ({ judge, error }) => error && h("p.item.soft", `${judge} gave no scores: ${error}`),
    ),
  );
}
