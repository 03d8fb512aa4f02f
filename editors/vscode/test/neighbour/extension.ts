// Does what clangd's extension does: starts after ours, reports diagnostics, and gives a tall hover.

import * as vscode from "vscode";

export function activate(): void {
  vscode.commands.registerCommand("neighbour.start", async () => {
    const tall = new vscode.Hover("From the neighbour.\n\n".repeat(12));
    vscode.languages.registerHoverProvider("cuda-cpp", { provideHover: () => tall });
    const diagnostics = vscode.languages.createDiagnosticCollection("neighbour");
    for (const { uri } of vscode.workspace.textDocuments) diagnostics.set(uri, []);
    await vscode.window.showInformationMessage("The neighbour has started");
  });
}
