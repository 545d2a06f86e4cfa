// A vitest reporter that records each test.

import { existsSync } from "node:fs";

/** @typedef {{name: string, type: string, mode: string, filepath?: string, tasks?: Task[], result?: {state: string, errors?: unknown[]}}} Task */

/** @type {{report: import("./record.cjs").Report, nameOf: typeof import("./record.cjs").nameOf, replacesReporters: boolean, program: string}} */
const { report, nameOf, replacesReporters, program } = Reflect.get(process, Symbol.for("launchpad.vitest"));

/**
 * @param {Task} task
 * @param {string | undefined} file
 * @param {string[]} titles
 */
function record(task, file, titles) {
  const name = nameOf(file, titles);
  const state = task.result?.state;
  if (task.tasks) {
    if (state === "fail" && task.result?.errors?.length) {
      report.test(name, "failed", task.tasks.length > 0 ? "not-a-test" : "not-loaded");
    }
    for (const inner of task.tasks) record(inner, file, [...titles, inner.name]);
  } else if (state === "pass" || state === "fail") {
    report.test(name, state === "pass" ? "passed" : "failed");
  } else {
    const isMeant = task.mode === "skip" || task.mode === "todo" || state === "skip";
    report.test(name, "skipped", isMeant ? undefined : "not-run");
  }
}

export default class Recorder {
  isDone = false;

  /**
   * Naming this reporter on the command line put those of the settings aside. This starts them.
   * @param {any} vitest
   */
  async onInit(vitest) {
    if (!replacesReporters) return;
    const file = (/** @type {string} */ name) => program.replace(/vitest\.mjs$/, `dist/${name}.js`);
    const { ReportersMap } = await import(file(existsSync(file("reporters")) ? "reporters" : "node"));
    const named = (vitest.vite ?? vitest.server).config.test?.reporters ?? [];
    const settings = [named].flat();
    for (const setting of settings.length > 0 ? settings : ["default"]) {
      let [reporter, options = {}] = [setting].flat();
      if (typeof reporter === "string") {
        const load = () => (vitest.import ? vitest.import(reporter) : vitest.runner.executeId(reporter));
        const Reporter = ReportersMap[reporter] ?? (await load()).default;
        reporter = new Reporter(options);
      }
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  /**
   * The end of a run, up to vitest 3.
   * @param {Task[]} files
   * @param {unknown[]} errors
   */
  onFinished(files = [], errors = []) {
    if (this.isDone) return;
    this.isDone = true;
    for (const file of files) record(file, file.filepath, []);
    if (errors.length > 0) report.test("unhandled errors", "failed", "not-a-test");
    report.finish();
  }

  /**
   * The end of a run, from vitest 3 on.
   * @param {{task: Task}[]} modules
   * @param {unknown[]} errors
   */
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }
}
