import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

/** The program to run: that of the setting, the bundled one, or the one on `PATH`. */
export async function findServer(extensionPath: string): Promise<string> {
  const configured = vscode.workspace.getConfiguration("cudalint").get<string>("path", "");
  if (configured) {
    const command = expanded(configured);
    const problem = await problemWith(command);
    if (problem)
      throw new Error(`cudalint is not running: "${command}", from the setting cudalint.path, ${problem}.`);
    return command;
  }

  const bundled = path.join(extensionPath, "bin", process.platform === "win32" ? "cudalint.exe" : "cudalint");
  const problem = existsSync(bundled) ? await problemWith(bundled) : "is missing";
  if (!problem) return bundled;
  if (!(await problemWith("cudalint"))) return "cudalint";
  throw new Error(
    `cudalint is not running: the server that comes with the extension ${problem}, and there is none on PATH. ` +
      "Install cudalint, or set cudalint.path.",
  );
}

/** A bare name is left for `PATH`; a relative path starts at the first workspace folder. */
function expanded(command: string): string {
  if (path.basename(command) === command) return command;
  const root = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  return path.resolve(root, command.replace(/^~(?=[/\\])/, homedir));
}

async function problemWith(command: string): Promise<string | undefined> {
  try {
    const { stdout } = await promisify(execFile)(command, ["--version"], { timeout: 10_000 });
    return stdout.startsWith("cudalint ") ? undefined : "is some other program";
  } catch (error) {
    const { code, stderr } = error as { code?: string | number; stderr?: string };
    if (code === "ENOENT") return "was not found";
    return `does not run (${stderr?.trim().split("\n")[0] || String(code)})`;
  }
}
