// Signs in, chooses the page that the address names, and keeps it fresh.

import { Daemon, Project, reason, Refusal } from "./daemon.js";
import { toast } from "./dialog.js";
import { h, make, show } from "./dom.js";
import { capital } from "./format.js";
import { board } from "./pages/board.js";
import { daemonsPage, signInPage } from "./pages/daemons.js";
import { findings } from "./pages/findings.js";
import { history as runs } from "./pages/history.js";
import { overview, projectOverview } from "./pages/overview.js";
import { pull } from "./pages/pull.js";
import { pulls } from "./pages/pulls.js";
import { report } from "./pages/report.js";
import { run } from "./pages/run.js";
import { scout } from "./pages/scout.js";
import { scouts } from "./pages/scouts.js";
import { settings } from "./pages/settings.js";
import { stories, story } from "./pages/stories.js";
import { ticket } from "./pages/ticket.js";
import { heading, link, notice } from "./parts.js";
import { here } from "./place.js";

/** @import { Content } from "./dom.js" */
/** @import { Place } from "./place.js" */
/** @typedef {(place: Place) => Promise<Content>} Page */

/** Each section's tab, its list, the page of one item, and how many seconds its list stays fresh. @type {Map<string, [string, Page, Page?, number?]>} */
const SECTIONS = new Map([
  ["", ["Now", projectOverview]],
  ["tickets", ["Board", board, ticket]],
  ["pulls", ["Pull requests", pulls, pull]],
  ["runs", ["Runs", runs, run, 5]],
  ["stories", ["Stories", stories, story]],
  ["scouts", ["Scouts", scouts, scout]],
  ["findings", ["Findings", findings, undefined, 15]],
  ["report", ["Report", report, undefined, 30]],
  ["settings", ["Settings", settings]],
]);
const DAEMONS = "~daemons";

const [main, places] = /** @type {HTMLElement[]} */ (
  ["main", "#places"].map((selector) => document.querySelector(selector))
);
const own = new Daemon("");
let daemons = [own];

/** @param {string} href @param {Content} text @param {boolean} isHere */
const tab = (href, text, isHere, waiting = 0) =>
  make(
    "a",
    { href, "aria-current": isHere && "page" },
    text,
    waiting > 0 && h("span.badge.hot", waiting),
  );

/** A peer that is slow or down holds up only its own pages. @param {string} label */
async function survey(label) {
  const peers = own.call("GET", "/peers").catch(() => null);
  await own.survey();
  /** @type {string[] | undefined} */
  const listed = (await peers)?.peers;
  if (listed)
    daemons = [
      own,
      ...listed.map(
        (address) => daemons.find((known) => known.address === address) ?? new Daemon(address),
      ),
    ];
  const surveys = daemons
    .slice(1)
    .map((peer) => [peer.survey(), label.endsWith(`@${peer.address}`)]);
  await Promise.all(surveys.map(([done, isShown]) => isShown && done));
  await Promise.race([
    Promise.all(surveys.map(([done]) => done)),
    new Promise((done) => setTimeout(done, 150)),
  ]);
}

/** @param {Project} project @returns {Promise<Content>} */
async function projectPage(project) {
  const { section, id, query } = here();
  const [, list, item] = SECTIONS.get(section) ?? [];
  const page = id ? item : list;
  if (!page) throw new Refusal(404, "There is no such page.");
  const status = await project.get("/status");
  const waiting = new Map([
    ["", project.needs.length],
    ["pulls", project.needs.filter((need) => need.kind === "pr_open").length],
  ]);
  const tabs = [...SECTIONS].map(([name, [text]]) =>
    tab(project.href(name), text, name === section, waiting.get(name)),
  );
  return make(
    "div",
    { "data-colour": status.colour },
    make("nav.tabs", { "aria-label": project.label }, tabs),
    await page({ project, status, id: encodeURIComponent(id), query }),
  );
}

/** @returns {Promise<Content>} */
async function content() {
  const { label } = here();
  if (own.trouble?.status === 401) return signInPage(own);
  if (own.trouble) throw own.trouble;
  if (label === DAEMONS) return daemonsPage(daemons);
  if (!label) return overview(daemons);
  const [name, ...address] = label.split("@");
  const daemon = daemons.find((one) => one.address === address.join("@"));
  if (daemon?.trouble?.status === 401) return signInPage(daemon);
  if (!daemon || daemon.trouble)
    throw daemon?.trouble ?? new Refusal(404, "No such daemon is listed in [console] daemons.");
  const [first] = own.projects;
  if (first && SECTIONS.has(label) && !own.status?.projects.some((one) => one.name === label)) {
    // An address with no project, such as `#/runs`, means the first.
    history.replaceState(null, "", `${first.href()}/${location.hash.slice(2)}`);
    return projectPage(first);
  }
  return projectPage(new Project(daemon, name));
}

function navigation() {
  const { label } = here();
  const projects = daemons
    .flatMap((daemon) => daemon.projects)
    .map((one) => tab(one.href(), one.label, one.label === label, one.needs.length));
  return (
    own.status && [
      make("nav", { "aria-label": "Projects" }, tab("#/", "Everything", !label), projects),
      make(
        "nav.account",
        { "aria-label": "Daemons" },
        tab(`#/${DAEMONS}`, "Daemons", label === DAEMONS),
      ),
    ]
  );
}

let [draws, timer, actedAt] = [0, 0, 0];
/** What is on the screen. @type {{path: string | null, page: Element | null}} */
const shown = { path: null, page: null };

async function draw() {
  const turn = ++draws;
  clearTimeout(timer);
  if (location.hash.startsWith("#code=")) {
    const code = location.hash;
    history.replaceState(null, "", "#/");
    await own.signIn(code).catch((error) => toast(reason(error), "bad"));
  }
  await survey(here().label);
  const [page, error] = await content().then(
    (drawn) => [drawn, null],
    (failure) => [null, failure],
  );
  if (turn !== draws) return;

  const { path, section, id } = here();
  const isNew = path !== shown.path;
  if (isNew) main.replaceChildren(h("div.trouble"), (shown.page = h("div")));
  const banner =
    error &&
    notice(
      "bad",
      capital(reason(error)),
      !isNew && error.status !== 404 && " This page may be out of date.",
    );
  const readOnly =
    own.status?.actions === false &&
    notice(
      "cool",
      "The console only reads. For its buttons, stop the workbench and run ",
      h("code", "launchpad workbench start"),
      ".",
    );
  show(/** @type {Element} */ (main.firstElementChild), banner || readOnly);
  // A page that could not be read again stays, under the banner.
  if (shown.page && (page || isNew))
    show(
      shown.page,
      page ??
        heading(error.status === 404 ? "Not found" : "Not available", link("#/", "See everything")),
    );
  if (own.status || own.trouble?.status === 401) show(places, navigation());
  if (isNew && shown.path !== null) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  if (isNew)
    main
      .querySelector("nav.tabs [aria-current]")
      ?.scrollIntoView({ block: "nearest", inline: "center" });
  shown.path = path;
  const waiting = daemons.reduce((sum, daemon) => sum + daemon.needs.length, 0);
  document.title = `${waiting ? `(${waiting}) ` : ""}${main.querySelector("h1")?.textContent} · Workbench`;
  // What a person does sets more in motion, which they are waiting to see.
  const seconds = (!id && SECTIONS.get(section)?.[3]) || (Date.now() - actedAt < 6000 ? 0.4 : 1.5);
  timer = window.setTimeout(draw, 1000 * (document.hidden ? 30 : seconds));
}

for (const event of ["hashchange", "refresh", "storage"]) addEventListener(event, draw);
addEventListener("refresh", () => (actedAt = Date.now()));
document.addEventListener("visibilitychange", () => document.hidden || draw());
void draw();
