import * as vscode from "vscode";
import { HoverRequest, type LanguageClient } from "vscode-languageclient/node";

/**
 * Keeps our hover above those of other extensions, whose text would push a finding's cure out of view.
 *
 * VS Code shows first the provider that was registered last. Another language server may start at any time, and
 * announces itself by its diagnostics, so ours is registered again whenever those change.
 */
export class LeadingHover implements vscode.Disposable {
  private registration: vscode.Disposable;
  private readonly listener = vscode.languages.onDidChangeDiagnostics(() => {
    this.registration.dispose();
    this.registration = this.register();
  });

  constructor(
    private readonly selector: vscode.DocumentSelector,
    private readonly client: () => LanguageClient | undefined,
  ) {
    this.registration = this.register();
  }

  dispose(): void {
    vscode.Disposable.from(this.listener, this.registration).dispose();
  }

  private register(): vscode.Disposable {
    return vscode.languages.registerHoverProvider(this.selector, {
      provideHover: async (document, position, token) => {
        const client = this.client();
        if (!client?.isRunning()) return undefined;
        const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
        const hover = await client
          .sendRequest(HoverRequest.type, place, token)
          .catch((error: unknown) => client.handleFailedRequest(HoverRequest.type, token, error, null));
        return client.protocol2CodeConverter.asHover(hover);
      },
    });
  }
}
