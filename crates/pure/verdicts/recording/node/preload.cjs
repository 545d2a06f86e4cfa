// Loaded into every Node of a check. If that is a test runner, makes it record each test.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { Readable } = require("node:stream");
const { isMainThread } = require("node:worker_threads");
const { Report, leave, nameOf, reportPath, reports } = require("./record.cjs");

const options = process.argv.slice(2);

/** @param {RegExp} pattern */
function hasOption(pattern) {
  return options.some((option) => pattern.test(option));
}

/** @param {string[]} added */
function addOptions(...added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

/** Whether no runner has started in this process or above it. */
function isOutermost() {
  return process.env.LAUNCHPAD_REPORTS !== undefined;
}

function recordJest() {
  const report = reportPath("jest");
  fs.writeFileSync(report, "");
  leave();
  const at = options.findIndex((option) => /^--output-?[fF]ile/.test(option));
  const theirs = options[at]?.split("=")[1] ?? (at < 0 ? undefined : options[at + 1]);
  if (theirs === undefined && !hasOption(/^--json$/)) {
    addOptions("--json", `--outputFile=${report}`);
  } else if (theirs === undefined) {
    copyOutput(report);
  } else {
    addOptions("--json");
    process.on("exit", () => fs.existsSync(theirs) && fs.copyFileSync(theirs, report));
  }
}

/** @param {string} program */
function recordVitest(program) {
  const replacesReporters = !hasOption(/^--reporter/);
  const shared = { report: new Report("vitest"), nameOf, replacesReporters, program };
  Reflect.set(process, Symbol.for("launchpad.vitest"), shared);
  addOptions(`--reporter=${path.join(__dirname, "vitest.mjs")}`);
}

/**
 * Copies what this process prints into a report.
 * @param {string} report
 */
function copyOutput(report) {
  const file = fs.openSync(report, "a");
  const { writeSync } = fs;
  const write = process.stdout.write;
  process.stdout.write = function (/** @type {any[]} */ ...parts) {
    writeSync(file, parts[0]);
    return Reflect.apply(write, this, parts);
  };
  leave();
}

/** @param {any} Mocha */
function recordMocha(Mocha) {
  /** @type {Report | undefined} */
  let report;
  /** @type {object | undefined} */
  let outermost;
  // Test files are imported between the making of a Mocha and its run.
  const ui = Mocha.prototype.ui;
  Mocha.prototype.ui = function (/** @type {unknown[]} */ ...parts) {
    if (isOutermost()) report = new Report("mocha");
    return Reflect.apply(ui, this, parts);
  };
  /** @param {any} test */
  const name = (test) => nameOf(test.file, test.titlePath());
  /** @type {(suite: any) => string[]} */
  const planned = (suite) => [...suite.tests.map(name), ...suite.suites.flatMap(planned)];
  const emit = Mocha.Runner.prototype.emit;
  Mocha.Runner.prototype.emit = function (/** @type {any[]} */ ...parts) {
    const [event, test] = parts;
    if (event === "start") outermost ??= this;
    if (report && this === outermost) {
      if (event === "start" && this.total === planned(this.suite).length) {
        report.write({ planned: planned(this.suite) });
      }
      if (event === "pass") report.test(name(test), "passed");
      if (event === "pending") report.test(name(test), "skipped");
      if (event === "fail") {
        const isTest = test.type === "test" && test.file;
        report.test(name(test), "failed", isTest ? undefined : "not-a-test");
      }
      if (event === "end") report.finish();
    }
    return Reflect.apply(emit, this, parts);
  };
}

/** Listens to the stream from which node:test feeds its reporters, whichever those are. */
function recordNodeTest() {
  const isRunner = process.execArgv.includes("--test");
  /** @type {Report | undefined} */
  let report;
  /** @type {object | undefined} */
  let outermost;
  /** @type {string[]} */
  const titles = [];
  /** @type {Map<string, number>} */
  const waiting = new Map();

  /** @type {(event: string, test: any, report: Report) => void} */
  function record(event, test, report) {
    const file = test.file?.startsWith("file:") ? require("node:url").fileURLToPath(test.file) : test.file;
    const isFile = isRunner && test.nesting === 0 && path.resolve(test.name) === file;
    const place = nameOf(file, [test.name]);
    if (event === "test:start") titles.splice(test.nesting, Infinity, test.name);
    if (event === "test:enqueue" && !isFile) waiting.set(place, (waiting.get(place) ?? 0) + 1);
    if (event !== "test:pass" && event !== "test:fail") return;
    waiting.set(place, (waiting.get(place) ?? 0) - 1);
    const name = nameOf(file, isFile ? [] : [...titles.slice(0, test.nesting), test.name]);
    const isSuite = test.details?.type === "suite";
    const isSkipped = [test.skip, test.todo].some((mark) => mark !== undefined && mark !== false);
    // A file is reported only if it fails or has no tests. One without node:test is itself the test.
    const isGroup = isFile && fs.readFileSync(file, "utf8").includes("node:test");
    if (isSkipped) {
      if (!isSuite) report.test(name, "skipped");
    } else if (event === "test:pass") {
      if (!isSuite && !isGroup) report.test(name, "passed");
    } else if (isGroup) {
      report.test(name, "failed", "not-loaded");
    } else if (!isSuite || test.details.error?.failureType !== "subtestsFailed") {
      report.test(name, "failed", isSuite ? "not-a-test" : undefined);
    }
  }

  if (isRunner) report = new Report("node:test");
  const inherited = Object.getPrototypeOf(Readable.prototype);
  Object.defineProperty(Readable.prototype, "emit", {
    configurable: true,
    writable: true,
    value(/** @type {any[]} */ ...parts) {
      const [event, test] = parts;
      if (typeof event === "string" && event.startsWith("test:") && this.constructor.name === "TestsStream") {
        if (isOutermost()) report = new Report("node:test");
        outermost ??= this;
        if (report && this === outermost && event === "test:plan" && test.nesting === 0) {
          for (const [name, count] of waiting) if (count > 0) report.test(name, "skipped", "not-run");
          report.finish();
        } else if (report && this === outermost && typeof test?.name === "string") {
          record(event, test, report);
        }
      }
      return Reflect.apply(inherited.emit, this, parts);
    },
  });
}

/** Mocha and tape are libraries too, which any script may start. */
function watchLibraries() {
  const prototype = /** @type {any} */ (Module.prototype);
  const load = prototype.load;
  prototype.load = function (/** @type {string} */ file) {
    const result = load.call(this, file);
    if (isOutermost() && /\/mocha\/lib\/mocha\.c?js$/.test(file)) recordMocha(this.exports);
    if (isOutermost() && file.endsWith("/node_modules/tape/index.js")) copyOutput(reportPath("tap"));
    return result;
  };
}

function start() {
  const script = process.argv[1] ?? "";
  const program = fs.existsSync(script) ? fs.realpathSync(script) : script;
  const runsNoTests = hasOption(/^(--(version|help|listTests|showConfig|clearCache)|list|bench|report)$/);
  if (runsNoTests) return;
  if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(program)) {
    recordJest();
  } else if (program.endsWith("/vitest/vitest.mjs")) {
    recordVitest(program);
  } else if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(program)) {
    if (!hasOption(/^(--tap|-t)$/)) addOptions("--tap");
    copyOutput(reportPath("ava"));
  } else if (/\/node_modules\/tap\/(bin|dist\/esm)\/run\.m?js$/.test(program)) {
    addOptions("--reporter=tap");
    copyOutput(reportPath("tap"));
  } else {
    watchLibraries();
    recordNodeTest();
  }
}

if (isMainThread && reports && fs.existsSync(reports)) start();
