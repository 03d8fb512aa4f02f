import * as vscode from "vscode";
import { LanguageClient, type StaticFeature } from "vscode-languageclient/node";

import { ArchitecturePicker, type Status } from "./architecture";
import { findServer } from "./server";

let client: LanguageClient | undefined;
/** Starts and stops happen one after another. */
let queue = Promise.resolve();

const settings = () => vscode.workspace.getConfiguration("cudalint");

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("cudalint", { log: true });
  const picker = new ArchitecturePicker();
  const restart = () => (queue = queue.then(stop).then(() => start(context, output, picker)));
  context.subscriptions.push(
    output,
    picker,
    vscode.commands.registerCommand("cudalint.pickArchitecture", () => picker.pick()),
    vscode.commands.registerCommand("cudalint.restart", restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("cudalint.path")) await restart();
      else if (change.affectsConfiguration("cudalint")) {
        await client?.sendNotification("workspace/didChangeConfiguration", { settings: settings() });
      }
    }),
  );
  await restart();
}

export function deactivate(): Promise<void> {
  return queue.then(stop);
}

async function start(
  context: vscode.ExtensionContext,
  output: vscode.LogOutputChannel,
  picker: ArchitecturePicker,
): Promise<void> {
  try {
    const command = await findServer(context.extensionPath);
    const starting = new LanguageClient(
      "cudalint",
      { command, args: ["lsp"] },
      {
        documentSelector: [
          { language: "cuda-cpp" },
          { language: "cpp", scheme: "file" },
          { language: "c", scheme: "file" },
          { language: "python", scheme: "file" },
        ],
        initializationOptions: settings,
        outputChannel: output,
        middleware: { window: { showDocument: ({ uri }) => showPage(vscode.Uri.parse(uri)) } },
      },
    );
    starting.registerFeature(statusFeature);
    starting.onNotification("cudalint/status", (status: Status) => {
      picker.show(starting.protocol2CodeConverter.asUri(status.uri), status);
    });
    await starting.start();
    client = starting;
    picker.showProblem(undefined);
  } catch (error) {
    const problem = error instanceof Error ? error.message : String(error);
    output.error(problem);
    picker.showProblem(problem);
    void offerSettings(problem);
  }
}

async function stop(): Promise<void> {
  const running = client;
  client = undefined;
  // A server that has died cannot be stopped, and need not be.
  await running?.stop().catch(() => undefined);
}

/** The server shows only its own Markdown pages. */
async function showPage(uri: vscode.Uri): Promise<{ success: boolean }> {
  await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
  // An earlier version of the page may be open.
  await vscode.commands.executeCommand("markdown.preview.refresh");
  return { success: true };
}

async function offerSettings(problem: string): Promise<void> {
  if (await vscode.window.showErrorMessage(problem, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "cudalint.path");
  }
}

/** Asks the server for `cudalint/status` notifications. */
const statusFeature: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { cudalintStatus: true };
  },
  initialize: () => undefined,
  clear: () => undefined,
  getState: () => ({ kind: "static" }),
};
