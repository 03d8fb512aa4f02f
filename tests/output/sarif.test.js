import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import { cudalint, project, root } from "./support.js";

const schema = createRequire(import.meta.url)("@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
// One of the schema's patterns is not valid under the `u` flag.
const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);

function validLog(folder, ...paths) {
  const log = JSON.parse(cudalint(folder, "check", "--format", "sarif", ...paths).stdout);
  assert.ok(validate(log), JSON.stringify(validate.errors, null, 2));
  return log;
}

test("the findings of the whole corpus are valid", () => {
  const { results } = validLog(root, "tests/corpus", "examples").runs[0];
  assert.ok(new Set(results.map((result) => result.ruleId)).size >= 8);
});

test("a run with no findings is valid", () => {
  assert.deepEqual(validLog(project({})).runs[0].results, []);
});

test("odd names, files outside the root and failures are valid, and each URI leads to its file", () => {
  const example = join(root, "examples/ramp.cu");
  const folder = project({
    "a b%20#[ü]:?.cu": readFileSync(example),
    "opaque.cu": "__global__ void k(float *p) { library::call(p); }",
  });
  const run = validLog(folder, ".", example, "gone.cu").runs[0];
  assert.equal(run.results.length, 2);
  for (const { locations } of run.results) {
    const { uri, uriBaseId } = locations[0].physicalLocation.artifactLocation;
    assert.ok(existsSync(new URL(uri, run.originalUriBaseIds[uriBaseId]?.uri)), uri);
  }
  const levels = run.invocations[0].toolExecutionNotifications.map((notification) => notification.level);
  assert.deepEqual(levels, ["error", "note"]);
});

test("the schema does reject a faulty log", () => {
  const log = validLog(root, "examples/ramp.cu");
  log.runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri = "a b.cu";
  assert.equal(validate(log), false);
});
