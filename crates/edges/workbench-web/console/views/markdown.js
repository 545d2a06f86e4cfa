// Markdown, drawn from the daemon's tree of it. No HTML is parsed, and no picture is loaded.

import { h, make } from "../dom.js";

/** @import { MarkdownElement } from "../answers.js" */
/** @import { Project } from "../daemon.js" */
/** @import { Content } from "../dom.js" */

/** Another daemon may have sent the tree, so it is held to these too. */
const TAGS = new Set(
  "div p h3 blockquote pre code ul ol li table thead tr th td em strong s br hr".split(" "),
);
const MOST_KEPT = 50;

/** @type {Map<string, MarkdownElement>} */
const trees = new Map();

/** @param {string | MarkdownElement} node @returns {Content} */
function drawn(node) {
  if (typeof node === "string") return node.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ");
  const { tag, href, children } = node;
  if (href && /^https?:\/\//.test(href)) {
    return make(
      "a",
      { href, title: href, target: "_blank", rel: "nofollow noopener noreferrer" },
      children.length ? children.map(drawn) : href,
    );
  }
  // Code is shown letter for letter.
  if (tag === "pre" || tag === "code")
    return h(
      tag,
      children.filter((child) => typeof child === "string"),
    );
  return h(TAGS.has(tag) ? tag : "span", children.map(drawn));
}

/** @param {Project} project @param {string} text */
export async function markdown(project, text) {
  /** @type {MarkdownElement} */
  const tree =
    trees.get(text) ?? (await project.daemon.call("POST", "/markdown", { body: { text } }));
  if (trees.size >= MOST_KEPT) trees.clear();
  trees.set(text, tree);
  return h("div.markdown", drawn(tree));
}
