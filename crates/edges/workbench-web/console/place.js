// The page's address, which holds everything that the reader has chosen: `#/PROJECT/SECTION/ID?QUERY`.

import { search } from "./daemon.js";

/** @import { Project, Query } from "./daemon.js" */
/** @import { Status } from "./answers.js" */
/** @typedef {{project: Project, status: Status, id: string, query: Record<string, string>}} Place What a project's page is given. */

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function here() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [label, section = "", id = ""] = path.split("/").map(decoded);
  return { path, label, section, id, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** This page, with some of its query changed. @param {Query} changes */
export const varied = (changes) => `#/${here().path}${search({ ...here().query, ...changes })}`;

/** Reads and draws the page again, at once. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Changes the query without adding to the browser's history. @param {Query} changes */
export function vary(changes) {
  history.replaceState(null, "", varied(changes));
  refresh();
}
