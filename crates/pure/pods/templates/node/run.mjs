// This round's checks.
import assert from "node:assert/strict";
import { entry, run } from "./kit.mjs";

await run({
  "greets by name": () => {
    assert.equal(entry("Ada").stdout, "Hello, Ada!\n");
  },
  "refuses to greet nobody": () => {
    assert.equal(entry("Ada").status, 0, "an entry that refuses everything does not count");
    const { status, stdout, stderr } = entry();
    assert.deepEqual({ status, stdout }, { status: 1, stdout: "" });
    assert.notEqual(stderr, "", "a reason goes to stderr");
  },
});
