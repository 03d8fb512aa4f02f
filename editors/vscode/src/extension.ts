import * as vscode from "vscode";
import { LanguageClient, type StaticFeature } from "vscode-languageclient/node";

import { ArchitecturePicker, type Status } from "./architecture";
import { goTo, type KernelArguments, simulateWith } from "./commands";
import { LeadingHover } from "./hover";
import { findServer } from "./server";

let client: LanguageClient | undefined;
/** Starts and stops happen one after another. */
let queue = Promise.resolve();

const documentSelector = [
  { language: "cuda-cpp" },
  { language: "cpp", scheme: "file" },
  { language: "c", scheme: "file" },
  { language: "python", scheme: "file" },
];

const settings = () => vscode.workspace.getConfiguration("cudalint");

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("cudalint", { log: true });
  const picker = new ArchitecturePicker();
  const restart = () => (queue = queue.then(stop).then(() => start(context, output, picker)));
  context.subscriptions.push(
    output,
    picker,
    new LeadingHover(documentSelector, () => client),
    vscode.commands.registerCommand("cudalint.pickArchitecture", () => picker.pick()),
    vscode.commands.registerCommand("cudalint.restart", restart),
    vscode.commands.registerCommand("cudalint.goToCause", () => goTo(client, "causes")),
    vscode.commands.registerCommand("cudalint.goToCallSite", () => goTo(client, "calls")),
    vscode.commands.registerCommand("cudalint.simulateWith", (...kernel: KernelArguments) =>
      simulateWith(context.workspaceState, kernel),
    ),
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
        documentSelector,
        initializationOptions: settings,
        outputChannel: output,
        markdown: { isTrusted: { enabledCommands: ["cudalint.showHover"] } },
        middleware: {
          // LeadingHover asks instead.
          provideHover: () => undefined,
          window: {
            showDocument: async (params, token, next) =>
              params.selection ? next(params, token) : showPage(vscode.Uri.parse(params.uri)),
          },
        },
      },
    );
    starting.registerFeature(ownFeatures(context));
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

/** One of the server's own Markdown pages. */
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

/** What this extension can do beyond the protocol. */
function ownFeatures({ storageUri, globalStorageUri }: vscode.ExtensionContext): StaticFeature {
  return {
    fillClientCapabilities(capabilities) {
      capabilities.experimental = {
        cudalintStatus: true,
        cudalintBriefHover: true,
        cudalintSimulateWith: true,
        // Pages there outlast a reload of the window, as their tabs do.
        cudalintPages: vscode.Uri.joinPath(storageUri ?? globalStorageUri, "cudalint-pages-kept").fsPath,
      };
    },
    initialize: () => undefined,
    clear: () => undefined,
    getState: () => ({ kind: "static" }),
  };
}
