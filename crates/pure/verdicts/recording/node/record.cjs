// Writes the report of one run of a JavaScript test runner, as lines of JSON.
"use strict";

const { openSync, writeSync } = require("node:fs");
const path = require("node:path");

const reports = process.env.LAUNCHPAD_REPORTS ?? "";
const folder = process.cwd();
const ADDED = { PATH: ":", PYTHONPATH: ":", NODE_OPTIONS: " ", PYTEST_ADDOPTS: " " };

/** Takes recording out of the environment: what starts from here on belongs to the tests. */
function leave() {
  delete process.env.LAUNCHPAD_REPORTS;
  for (const [name, separator] of Object.entries(ADDED)) {
    const added = process.env[`LAUNCHPAD_ADDED_${name}`];
    const value = process.env[name];
    if (!added || value === undefined) continue;
    const padded = separator + value + separator;
    const rest = padded.replace(separator + added + separator, separator).slice(1, -1);
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
}

/**
 * A path for a new report.
 * @param {string} kind
 */
function reportPath(kind) {
  return path.join(reports, `launchpad-${kind}-${process.pid}${process.hrtime.bigint()}`);
}

/**
 * A test's name: its file, then its groups and title.
 * @param {string | undefined} file
 * @param {string[]} titles
 */
function nameOf(file, titles) {
  return (file ? [path.relative(folder, file), ...titles] : titles).join(" > ");
}

class Report {
  /** @param {string} runner */
  constructor(runner) {
    this.file = openSync(reportPath("records"), "a");
    this.write({ started: runner });
    leave();
  }

  /** @param {object} record */
  write(record) {
    writeSync(this.file, `${JSON.stringify(record)}\n`);
  }

  /**
   * @param {string} name
   * @param {"passed" | "failed" | "skipped"} status
   * @param {"not-loaded" | "not-a-test" | "not-run"} [remark]
   */
  test(name, status, remark) {
    this.write({ test: { name, status, remark } });
  }

  finish() {
    this.write({ finished: true });
  }
}

module.exports = { Report, leave, nameOf, reportPath, reports };
