// Builds the .vsix: npm run package -- SERVER [PLATFORM]
// SERVER is the built cudalint; PLATFORM is the one that it runs on, as vsce names it: linux-x64.

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { chmod, copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import * as path from "node:path";

const here = (...parts: string[]) => path.join(__dirname, ...parts);

export async function buildPackage(server: string, packagePath: string, target?: string): Promise<void> {
  await build({
    entryPoints: [here("src", "extension.ts")],
    outfile: here("dist", "extension.js"),
    bundle: true,
    minify: true,
    platform: "node",
    external: ["vscode"],
  });

  const bundled = here("bin", server.endsWith(".exe") ? "cudalint.exe" : "cudalint");
  await rm(here("bin"), { recursive: true, force: true });
  await mkdir(here("bin"));
  await copyFile(server, bundled);
  await chmod(bundled, 0o755);

  const licences = ["LICENSE-MIT", "LICENSE-APACHE"].map((name) => readFile(here("..", "..", name), "utf8"));
  await writeFile(here("LICENSE.txt"), (await Promise.all(licences)).join("\n\n"));
  await createVSIX({
    cwd: here(),
    packagePath,
    dependencies: false,
    allowMissingRepository: true,
    ...(target ? { target } : {}),
  });
}

if (require.main === module) {
  const [server, target] = process.argv.slice(2);
  if (!server) throw new Error("usage: npm run package -- SERVER [PLATFORM]");
  // npm runs scripts in this folder, and says here where it was called from.
  const from = path.resolve(process.env["INIT_CWD"] ?? "", server);
  void buildPackage(from, here(target ? `cudalint-${target}.vsix` : "cudalint.vsix"), target);
}
