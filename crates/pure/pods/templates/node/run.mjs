// Round 1's checks. Try them with: node .launchpad/checks/round-1/run.mjs
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";

/** @type {Record<string, () => void | Promise<void>>} */
const checks = {
  "greets by name": () => {
    assert.equal(entry("Ada").stdout, "Hello, Ada!\n");
  },
  "refuses to greet nobody": () => {
    assert.equal(entry("Ada").status, 0, "an entry that refuses everything does not count");
    const { status, stdout, stderr } = entry();
    assert.deepEqual({ status, stdout }, { status: 1, stdout: "" });
    assert.notEqual(stderr, "", "a reason goes to stderr");
  },
};

/**
 * Runs the entry as a child process, where it cannot touch the report. Never import it here.
 * @param {...string} args
 */
function entry(...args) {
  return spawnSync(process.execPath, ["main.mjs", ...args], { encoding: "utf8", timeout: 30_000 });
}

const tests = [];
for (const [name, check] of Object.entries(checks)) {
  try {
    await check();
    tests.push({ name, status: "passed" });
  } catch (error) {
    console.error(`${name}: ${error instanceof Error ? error.message : error}`);
    tests.push({ name, status: "failed" });
    process.exitCode = 1;
  }
}
const report = process.env.LAUNCHPAD_GATE_OUT;
if (report) writeFileSync(report, JSON.stringify({ tests }));
