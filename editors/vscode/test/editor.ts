// A real VS Code (code-server) with the packaged extension, driven through Chromium.

import { build } from "esbuild";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Page } from "playwright-core";

import { buildPackage } from "../package";

const repository = path.join(__dirname, "..", "..", "..");
const server = process.env["CUDALINT"] ?? path.join(repository, "target", "debug", "cudalint");

const userSettings = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.fontSize": 13,
  "editor.hover.above": false,
  "files.autoSave": "off",
};

export interface Editor {
  page: Page;
  /** The open folder, a copy of `examples/`. */
  folder: string;
  close(): Promise<void>;
}

export async function startEditor(): Promise<Editor> {
  const home = await mkdtemp(path.join(tmpdir(), "cudalint-vscode-"));
  const folder = path.join(home, "examples");
  await cp(path.join(repository, "examples"), folder, { recursive: true });
  await mkdir(path.join(home, "data", "User"), { recursive: true });
  await writeFile(path.join(home, "data", "User", "settings.json"), JSON.stringify(userSettings));

  await installNeighbour(path.join(home, "extensions", "neighbour"));
  const vsix = path.join(home, "cudalint.vsix");
  await buildPackage(server, vsix);
  const folders = [
    "--user-data-dir",
    path.join(home, "data"),
    "--extensions-dir",
    path.join(home, "extensions"),
  ];
  // code-server needs the Node.js that is installed beside it.
  const beside = path.dirname(execFileSync("which", ["code-server"], { encoding: "utf8" }));
  const PATH = [beside, process.env["PATH"]].join(path.delimiter);
  const env = { ...process.env, PATH, EXTENSIONS_GALLERY: "{}", XDG_CONFIG_HOME: home, XDG_DATA_HOME: home };
  execFileSync("code-server", [...folders, "--install-extension", vsix], { env });

  const address = `127.0.0.1:${String(await freePort())}`;
  const quiet = ["telemetry", "update-check", "workspace-trust", "proxy"].map((what) => `--disable-${what}`);
  const options = [...folders, ...quiet, "--bind-addr", address, "--auth", "none"];
  // code-server is a script that starts others, so it gets a process group, which is ended as one.
  const { pid } = spawn("code-server", options, { env, detached: true, stdio: "ignore" }).on(
    "error",
    () => undefined,
  );
  const stopServer = async () => {
    if (pid) process.kill(-pid, "SIGKILL");
    await rm(home, { recursive: true, force: true, maxRetries: 5 });
  };

  try {
    await untilHealthy(`http://${address}/healthz`);
    const browser = await chromium.launch({
      executablePath: process.env["CHROMIUM"] ?? "/usr/bin/chromium",
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
      ],
    });
    const page = await browser.newPage({ viewport: { width: 1360, height: 700 } });
    page.setDefaultTimeout(60_000);
    await page.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => route.abort(),
    );
    await page.goto(`http://${address}/?folder=${encodeURIComponent(folder)}`);
    return { page, folder, close: () => browser.close().finally(stopServer) };
  } catch (error) {
    await stopServer();
    throw error;
  }
}

/** It does nothing until its command is run. */
async function installNeighbour(folder: string): Promise<void> {
  const source = path.join(__dirname, "neighbour");
  await cp(source, folder, { recursive: true });
  await build({ entryPoints: [path.join(source, "extension.ts")], outdir: folder, format: "cjs" });
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

async function untilHealthy(url: string): Promise<void> {
  for (let attempt = 0; attempt < 600; attempt++) {
    if ((await fetch(url).catch(() => undefined))?.ok) return;
    await sleep(200);
  }
  throw new Error("code-server did not start");
}
