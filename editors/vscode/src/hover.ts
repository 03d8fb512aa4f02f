import * as vscode from "vscode";
import { HoverRequest, type LanguageClient } from "vscode-languageclient/node";

/** VS Code may ask a provider until it has heard of the next one, and one that is gone by then gives no hover. */
const OVERLAP_MS = 3000;

/**
 * Keeps our hover above those of other extensions, whose text would push a finding's cure out of view.
 *
 * VS Code shows first the provider that was registered last. Another language server may start at any time, and
 * announces itself by its diagnostics, so ours is registered again whenever those change.
 */
export class LeadingHover implements vscode.Disposable {
  private registration: vscode.Disposable;
  private registered = 0;
  /** The number of the newest provider that has been asked. Older ones keep silent. */
  private asked = 0;
  private readonly listener = vscode.languages.onDidChangeDiagnostics(() => {
    const old = this.registration;
    this.registration = this.register();
    setTimeout(() => void old.dispose(), OVERLAP_MS);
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
    const number = ++this.registered;
    return vscode.languages.registerHoverProvider(this.selector, {
      provideHover: async (document, position, token) => {
        if (number < this.asked) return undefined;
        this.asked = number;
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
