// Times, counts and the daemon's fixed words, as people read them.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @param {number | null | undefined} ms */
export function span(ms) {
  if (ms === null || ms === undefined) return "–";
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(
    Math.floor,
  );
  const parts = days
    ? [days, "d", hours, "h"]
    : hours
      ? [hours, "h", minutes, "m"]
      : minutes
        ? [minutes, "m", seconds % 60, "s"]
        : [seconds, "s"];
  return parts[2] ? `${parts[0]}${parts[1]} ${parts[2]}${parts[3]}` : `${parts[0]}${parts[1]}`;
}

/** @param {number} at */
export const ago = (at) =>
  Date.now() - at < MINUTE ? "just now" : `${span(Date.now() - at).split(" ")[0]} ago`;

export const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" })
  .format;
export const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }).format;
export const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" })
  .format;

/** @param {number} number @param {string} noun */
export const count = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) =>
  /^(\S*[/.]\w|(main|master)\b)/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);

/** What a person would say for the daemon's fixed words. @type {Map<string, string>} */
const NAMES = new Map(
  Object.entries({ ...(await (await fetch("/words.json")).json()), blocked: "question" }),
);

const TONES = new Map(
  Object.entries({
    good: "merged pass met green confirmed done success approved closed enabled fresh supported holds filed merge passed fixed",
    bad: "failed killed not_met p0 p1 red error failure project_error no_store stale_run sweep_stale supervisor stale needs_spec broken missing still_failing",
    hot: "blocked blocked_on_operator awaiting_merge_approval pr_open paused changes_requested p2 parked park held stuck_wait partial unwitnessed draft story_planned",
    cool: "claimed working verifying reviewing addressing merge_gate merging in_flight ready planning swarming synthesizing answering running intervention with_team new",
  }).flatMap(([tone, words]) => words.split(" ").map((one) => [one, tone])),
);

/** @param {string} fixed */
export const word = (fixed) => capital(NAMES.get(fixed) ?? fixed.replaceAll("_", " "));

/** A line of the ledger, with the action that starts it in plain words. @param {string} text */
export const ledgerText = (text) =>
  capital(
    text.replace(/^(human|supervisor) (\w+)/, (_, who, action) =>
      who === "human" ? word(action) : `Workbench: ${word(action).toLowerCase()}`,
    ),
  );

/** @param {string} fixed */
export const tone = (fixed) => TONES.get(fixed) ?? "plain";

/** @param {number | null | undefined} usd */
export const dollars = (usd) => (usd === null || usd === undefined ? null : `$${usd.toFixed(2)}`);

export const PRIORITIES = ["No priority", "Urgent", "High", "Medium", "Low"];
