// The agents' turns, and the transcript of the one that is chosen.

import { h, lasting } from "../dom.js";
import { count, dollars, span, word } from "../format.js";
import { badge, card, dotted, empty, fold, link, table } from "../parts.js";
import { varied } from "../place.js";

/** @import { LiveTurn, Said, Turn } from "../answers.js" */
/** @import { Project } from "../daemon.js" */

/** @param {Said} entry */
function spoken({ speaker, text, tool, summary, failed, cut }) {
  const whole = cut ? `${text}\n[The rest is cut.]` : text;
  if (speaker === "assistant" || speaker === "error")
    return h(`li.said.${failed ? "notice.bad" : "speech"}`, whole);
  const title =
    speaker === "user"
      ? "The prompt"
      : speaker === "command"
        ? [tool, " ", h("code", summary ?? text.split("\n")[0])]
        : tool === "stderr"
          ? "What it wrote to stderr"
          : failed
            ? "It failed"
            : "Its output";
  return h(`li.${speaker === "tool" ? "result" : ""}`, fold(title, h("pre", whole)));
}

/** @param {Turn} turn */
const ending = ({ timed_out, exit_status }) =>
  timed_out
    ? badge("failed", "Timed out")
    : exit_status !== 0 &&
      badge("failed", exit_status === null ? "Stopped" : `Exit ${exit_status}`);

/** @param {LiveTurn} turn */
function underWay({ label, started_ms, cost_usd, tokens, earlier, entries }) {
  const steps = entries.map((entry, place) => {
    const step = spoken(entry);
    // An unfolded step stays the same one as older steps leave the list.
    step.setAttribute("data-key", String(earlier + place));
    return step;
  });
  return card(
    `Now: ${label}`,
    h(
      "p",
      dotted(
        span(Math.max(0, Date.now() - started_ms)),
        dollars(cost_usd),
        tokens !== null && count(tokens, "token"),
        earlier > 0 && `${count(earlier, "earlier step")} will be in the transcript`,
      ),
    ),
    steps.length > 0 ? h("ol.transcript", steps) : empty("It is starting."),
  );
}

/** @type {{key: string, entries: Said[] | null} | null} */
let kept = null;

/** @param {Project} project @param {number[]} runs A chain, oldest first. @param {string | undefined} chosen A turn's id; else the newest. */
export async function turns(project, runs, chosen) {
  /** @type {{turns: Turn[], live?: LiveTurn[]}[]} */
  const lists = await Promise.all(runs.map((run) => project.get(`/runs/${run}/turns`)));
  const all = lists.flatMap((list, place) =>
    list.turns.map((turn) => ({ ...turn, run: runs[place] })),
  );
  const shown = all.find((turn) => String(turn.id) === chosen) ?? all.at(-1);
  const live = lists.flatMap((list) => list.live ?? []).map(underWay);
  if (!shown) return live.length > 0 ? live : empty("No agent has had a turn yet.");

  const path = `/runs/${shown.run}/turns/${shown.id}/transcript`;
  if (kept?.key !== project.label + path) {
    const transcript = await project
      .get(path)
      .catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    kept = { key: project.label + path, entries: transcript?.entries };
  }
  const { entries } = kept;
  const rows = all.map((turn, place) => {
    const name = `${place + 1}. ${word(turn.role)}`;
    return [
      [turn === shown ? h("b", name) : link(varied({ turn: turn.id }), name), " ", ending(turn)],
      [turn.label, " ", turn.route === "fallback" && badge("paused", "Fallback")],
      span(turn.seconds * 1000),
      turn.input_tokens?.toLocaleString() ?? "–",
      turn.output_tokens?.toLocaleString() ?? "–",
      dollars(turn.cost_usd) ?? "–",
    ];
  });
  return [
    ...live,
    card("Turns", table("Turns", ["Turn", "Agent", "#Took", "#Tokens in", "#Out", "#Cost"], rows)),
    card(
      `Transcript of turn ${all.indexOf(shown) + 1}`,
      entries
        ? lasting(path, () => h("ol.transcript", entries.map(spoken)))
        : empty("No transcript was kept."),
    ),
  ];
}
