import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const binary = resolve(root, process.env.CUDALINT ?? "target/debug/cudalint");

export function cudalint(folder, ...args) {
  const result = spawnSync(binary, args, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28 });
  if (result.error) throw result.error;
  return result;
}

/** A user's folder with these files, which is removed when the process ends. */
export function project(files) {
  const folder = mkdtempSync(join(tmpdir(), "cudalint-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}
