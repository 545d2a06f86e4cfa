// The check kit: runs the entry as a child, and writes the report.
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";

/**
 * Runs the entry as a child process, where it cannot touch the report. Never import it here.
 * @param {...string} args
 */
export function entry(...args) {
  return spawnSync(process.execPath, ["main.mjs", ...args], { encoding: "utf8", timeout: 30_000 });
}

/** @param {Record<string, () => void | Promise<void>>} checks Each passes unless it throws. */
export async function run(checks) {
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
}
