// A daemon and its projects, over HTTP. Each daemon has a token of its own, which no other is sent.

/** @import { HostStatus, Need } from "./answers.js" */
/** @typedef {Record<string, string | number | null | undefined>} Query */

const SITE = "site";

export class Refusal extends Error {
  /** @param {number} status 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Query} query */
export function search(query) {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value || value === 0 ? [[name, String(value)]] : [],
  );
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** An aborted run blocks its ticket as a question does, but asks nothing. @param {Need} need */
const sorted = (need) =>
  need.aborted ? { ...need, kind: "killed", note: need.question?.replace(/^aborted: /, "") } : need;

/** The daemon lists a failure for a day, even once its ticket is requeued or cancelled. @param {Need} need */
const isOutstanding = (need) => need.outstanding !== false || need.project === SITE;

export class Daemon {
  /** @type {HostStatus | null} */
  status = null;
  /** @type {Need[]} */
  needs = [];
  /** @type {Refusal | null} */
  trouble = null;
  /** @type {Promise<void> | null} */
  #survey = null;

  /** @param {string} address As `[console] daemons` lists it, or empty for the one that served this page. */
  constructor(address) {
    this.address = address;
    this.name = address || location.host;
    this.origin = address.includes("://")
      ? address.replace(/\/+$/, "")
      : `${location.protocol}//${this.name}`;
  }

  /** @param {string} method @param {string} path @param {{body?: object, revision?: string | number}} sent @returns {Promise<any>} */
  async call(method, path, { body, revision } = {}) {
    const [headers, token] = [new Headers(), localStorage.getItem(`token ${this.origin}`)];
    if (token) headers.set("authorization", `Bearer ${token}`);
    else if (path !== "/login")
      throw new Refusal(401, `This browser is not signed in to ${this.name}.`);
    if (body) headers.set("content-type", "application/json");
    if (revision !== undefined) headers.set("if-match", String(revision));
    const signal = AbortSignal.timeout(path === "/status" ? 10_000 : 120_000);
    const answer = await fetch(this.origin + path, {
      method,
      headers,
      signal,
      redirect: "error",
      body: body && JSON.stringify(body),
    }).catch(() => {
      const hint = this.address
        ? `Check that it runs, and that its [serve] origins lists ${location.origin}.`
        : "Start it with launchpad workbench start.";
      throw new Refusal(0, `${this.name} does not answer. ${hint}`);
    });
    const said = await answer.json().catch(() => null);
    if (answer.ok && said && said.ok !== false) return said;
    if (answer.status === 401)
      throw new Refusal(401, `This browser is no longer signed in to ${this.name}.`);
    const fallback =
      answer.status === 404
        ? "There is no such thing here."
        : `${this.name} answered ${answer.status}.`;
    throw new Refusal(
      answer.status,
      said?.problems?.join("\n") ?? said?.detail ?? said?.error ?? fallback,
    );
  }

  /** @param {string} typed A code, or the whole link that holds one. */
  async signIn(typed) {
    const { token } = await this.call("POST", "/login", {
      body: { code: typed.split("#code=").at(-1)?.trim() },
    }).catch((error) => {
      throw error.status === 401
        ? new Refusal(401, "That link was used already, or is over a minute old. Make a new one.")
        : error;
    });
    localStorage.setItem(`token ${this.origin}`, token);
    await this.#look();
  }

  /** The token is forgotten only once the daemon has revoked it. */
  async signOut() {
    await this.call("POST", "/logout", { body: {} }).catch((error) => {
      if (error.status !== 401) throw error;
    });
    localStorage.removeItem(`token ${this.origin}`);
  }

  async #look() {
    try {
      const [status, { items }] = await Promise.all([
        this.call("GET", "/status"),
        this.call("GET", "/attention"),
      ]);
      [this.status, this.needs, this.trouble] = [
        status,
        items.filter(isOutstanding).map(sorted),
        null,
      ];
    } catch (error) {
      [this.status, this.needs, this.trouble] = [
        null,
        [],
        error instanceof Refusal ? error : new Refusal(0, reason(error)),
      ];
    }
  }

  /** Reads its projects and what needs a person. A slow peer is asked only once at a time. */
  survey() {
    if (!this.address) return this.#look();
    return (this.#survey ??= this.#look().finally(() => (this.#survey = null)));
  }

  get projects() {
    return (this.status?.projects ?? []).flatMap(({ name, error }) =>
      name && !error ? [new Project(this, name)] : [],
    );
  }
}

export class Project {
  /** @param {Daemon} daemon @param {string} name */
  constructor(daemon, name) {
    this.daemon = daemon;
    this.name = name;
    // No project's name holds an at sign.
    this.label = daemon.address ? `${name}@${daemon.address}` : name;
    this.path = `/projects/${encodeURIComponent(name)}`;
    /** Its tickets are the runs asked for on the site, which a person can only abort. */
    this.isSite = name === SITE;
    this.isReadOnly = !daemon.status?.actions;
    this.needs = daemon.needs.filter((need) => need.project === name);
  }

  /** @param {string} path @param {Query} query */
  get(path, query = {}) {
    return this.daemon.call("GET", this.path + path + search(query));
  }

  /** @param {"POST" | "PUT"} method @param {string} path @param {object} body @param {string | number} [revision] */
  send(method, path, body, revision) {
    return this.daemon.call(method, this.path + path, { body, revision });
  }

  /** Gives the daemon's account of what it did. @param {string} action @param {object} body @returns {Promise<string>} */
  async act(action, body) {
    return (await this.send("POST", `/actions/${action}`, body)).detail;
  }

  /** The address of one of its pages. @param {(string | number)[]} parts */
  href(...parts) {
    return `#/${[this.label, ...parts].map(encodeURIComponent).join("/")}`;
  }
}
