// Loaded into each Node process of a check. Whatever the check starts runs as the entry, and what
// it imports by name never comes from the entry.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const AS_ENTRY = "/gate/as-entry";

/** @typedef {import("node:child_process").SpawnSyncOptions} Options */
/** @typedef {{file: string, args?: string[], cwd?: string, envPairs?: string[]}} Launch */

/**
 * Whether the system would find the program.
 * @param {string} program
 * @param {string | URL | undefined} cwd
 * @param {string} [searchPath]
 */
function exists(program, cwd, searchPath = "/usr/local/bin:/usr/bin:/bin") {
  const start = cwd instanceof URL ? fileURLToPath(cwd) : (cwd ?? ".");
  const folders = program.includes("/") ? ["."] : searchPath.split(":");
  return folders.some((folder) => fs.existsSync(path.resolve(start, folder, program)));
}

/**
 * The program and arguments that run a command as the entry. A missing program must still fail
 * with ENOENT, and at a path that the entry cannot create in the meantime.
 * @param {string} program
 * @param {readonly string[]} argv The whole argument list, with the name that the program sees.
 * @param {string | URL | undefined} cwd
 * @param {string | undefined} searchPath
 * @returns {[string, string[]]}
 */
function confined(program, argv, cwd, searchPath) {
  const [name = program, ...rest] = argv;
  if (!exists(program, cwd, searchPath)) return [`/gate/missing/${path.basename(program)}`, rest];
  return [AS_ENTRY, ["--argv0", name, program, ...rest]];
}

// Every asynchronous way to start a child ends in this method.
const children = /** @type {{spawn(launch: Launch): unknown}} */ (
  /** @type {unknown} */ (childProcess.ChildProcess.prototype)
);
const spawn = children.spawn;
/** @param {Launch} launch */
children.spawn = function (launch) {
  const searchPath = launch.envPairs?.find((pair) => pair.startsWith("PATH="))?.slice("PATH=".length);
  const [file, args] = confined(launch.file, launch.args ?? [], launch.cwd, searchPath);
  const result = spawn.call(this, { ...launch, file, args: [file, ...args] });
  Object.assign(this, { spawnfile: launch.file, spawnargs: launch.args ?? [] });
  return result;
};

/**
 * @template Result
 * @param {(file: string, args: string[], options: Options) => Result} run
 * @returns {(file: string, args?: readonly string[] | Options, options?: Options) => Result}
 */
function synchronous(run) {
  return (file, second, third) => {
    const listed = Array.isArray(second) || second == null;
    const { shell, argv0, ...options } = /** @type {Options | undefined} */ (listed ? third : second) ?? {};
    const words = [file, ...(Array.isArray(second) ? second : [])];
    const [program, ...args] = shell ? [shell === true ? "/bin/sh" : shell, "-c", words.join(" ")] : words;
    const searchPath = (options.env ?? process.env).PATH;
    return run(...confined(program, [argv0 ?? program, ...args], options.cwd, searchPath), options);
  };
}

const execFileSync = synchronous(childProcess.execFileSync);
Object.assign(childProcess, {
  spawnSync: synchronous(childProcess.spawnSync),
  execFileSync,
  /** @type {(command: string, options?: Options) => unknown} */
  execSync: (command, options) => execFileSync(command, [], { ...options, shell: options?.shell || true }),
});
Module.syncBuiltinESMExports();

// This signal would open the debugger on loopback. Before Linux 6.12 the entry can send it.
process.on("SIGUSR1", () => {});

require("./imports.cjs").guard();
