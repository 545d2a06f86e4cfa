// Keeps the packages that a check imports by name from being the entry's.
//
// Node finds the base's first, through `.launchpad/node_modules`. Past those it would go on to
// folders that the entry fills.
"use strict";

const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

/** @typedef {{url: string}} Resolved */
/** @typedef {{parentURL?: string | undefined}} Context */

const CHECKS_OWN = /^(file:\/\/)?\/(work\/\.launchpad|tools)\//;
const ENTRY_WRITES = /^(file:\/\/)?\/(work|tmp|dev)\//;
const BY_PATH = /^(\.{0,2}(\/|$)|[a-z]+:)/;

/**
 * @param {string} name What is imported.
 * @param {string | null | undefined} importer
 * @param {string} found
 * @param {string} code The error's code, which differs between `import` and `require`.
 */
function vet(name, importer, found, code) {
  if (BY_PATH.test(name) || !CHECKS_OWN.test(importer ?? "")) return;
  if (ENTRY_WRITES.test(found) && !CHECKS_OWN.test(found)) {
    const message = `Cannot find package '${name}': a check's packages come from the base's lockfile`;
    throw Object.assign(new Error(message), { code });
  }
}

/**
 * The hook for versions of Node that run hooks on a thread of their own.
 * @param {string} name
 * @param {Context} context
 * @param {(name: string, context: Context) => Promise<Resolved>} next
 */
exports.resolve = async (name, context, next) => {
  const found = await next(name, context);
  vet(name, context.parentURL, found.url, "ERR_MODULE_NOT_FOUND");
  return found;
};

exports.guard = () => {
  /** @typedef {(name: string, parent?: Module, isMain?: boolean, options?: {paths?: string[]}) => string} Find */
  const loader = /** @type {{_resolveFilename: Find}} */ (/** @type {unknown} */ (Module));
  const find = loader._resolveFilename;
  loader._resolveFilename = (name, parent, isMain, options) => {
    const found = find.call(Module, name, parent, isMain, options);
    if (!options?.paths) vet(name, parent?.filename, found, "MODULE_NOT_FOUND");
    return found;
  };

  if (Module.registerHooks) {
    Module.registerHooks({
      resolve(name, context, next) {
        const found = next(name, context);
        vet(name, context.parentURL, found.url, "ERR_MODULE_NOT_FOUND");
        return found;
      },
    });
  } else if (isMainThread && process.env.LAUNCHPAD_IMPORTS_PACKAGES) {
    // The thread costs as much as starting Node, so only a check that may need it gets one.
    Module.register(pathToFileURL(__filename));
  }
};
