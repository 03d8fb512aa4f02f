// Needs code-server on PATH, Chromium, and the built server: CUDALINT, or target/debug/cudalint.
// A picture of the end of each test goes to screenshots/.

import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import * as path from "node:path";
import { after, afterEach, before, suite, test } from "node:test";
import type { Locator, Page } from "playwright-core";

import { type Editor, startEditor } from "./editor";

interface Scrolled {
  scrollHeight: number;
  clientHeight: number;
}

let editor: Editor;
let page: Page;

const warning = () => page.locator(".squiggly-warning").first();
const preview = () =>
  page.locator("iframe.webview:visible").last().contentFrame().frameLocator("#active-frame");
const withText = (selector: string, hasText: string | RegExp) => page.locator(selector, { hasText }).first();

async function screenshot(name: string): Promise<void> {
  await page.screenshot({ path: path.join(__dirname, "..", "screenshots", `${name}.png`) });
}

async function open(name: string): Promise<void> {
  await page.getByRole("treeitem", { name }).first().click();
  await withText(".tab.active", name).waitFor();
}

/** Squiggles take no mouse events, so the mouse goes to where they are. */
async function pointAt(target: Locator): Promise<void> {
  await target.waitFor();
  const box = await target.boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + 12, box.y + box.height / 2, { steps: 3 });
}

async function hoverText(target: Locator, expected: string | RegExp): Promise<string> {
  await pointAt(target);
  const hover = withText(".monaco-hover:visible", expected);
  await hover.waitFor();
  return (await hover.innerText()).replaceAll("\u00a0", " ");
}

/** The visible hover needs no scrolling. */
async function assertHoverFits(): Promise<void> {
  const content = page.locator(".monaco-hover:visible .monaco-hover-content").first();
  const hidden = await content.evaluate((node: Scrolled) => node.scrollHeight - node.clientHeight);
  assert.ok(hidden <= 1, `${String(hidden)} pixels are out of view`);
}

async function lineOf(part: string): Promise<number> {
  const text = await readFile(path.join(editor.folder, "transpose.cu"), "utf8");
  return text.split("\n").findIndex((line) => line.includes(part)) + 1;
}

async function runCommand(name: string): Promise<void> {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${name}`);
  await choose(".quick-input-list", name);
}

async function choose(menu: string, entry: string | RegExp): Promise<void> {
  await pointAt(withText(`${menu} .monaco-list-row`, entry));
  await page.mouse.down();
  await page.mouse.up();
}

void suite("the extension in VS Code", () => {
  before(async () => {
    editor = await startEditor();
    page = editor.page;
  });
  afterEach((context) => screenshot(context.name.replaceAll(/\W+/g, "-")));
  after(() => editor.close());

  void test("shows a bank conflict, with its hint, lens and hover", async () => {
    await open("transpose.cu");
    await withText(".view-line", "32-way").waitFor();
    await withText(".codelens-decoration", /1 warning.*Simulate/).waitFor();
    // Not the hover's own "Quick Fix": VS Code cancels that request if another extension starts meanwhile.
    const hover = await hoverText(warning(), "To avoid it");
    await assertHoverFits();
    assert.equal(hover.match(/32-way bank conflict/g)?.length, 1);
    assert.match(hover, /read of 'tile'/);
    assert.match(hover, /0-15 +\[0\] \[0\]/);
  });

  void test("goes to a finding's cause", async () => {
    await pointAt(warning());
    await page.mouse.down();
    await page.mouse.up();
    await runCommand("Go to the Finding's Cause");
    await withText(".statusbar-item", `Ln ${String(await lineOf("__shared__"))},`).waitFor();
  });

  void test("opens a kernel's page, whose links lead to the source", async () => {
    await withText(".codelens-decoration a", "1 warning").click();
    await preview().getByText("To avoid it").waitFor();
    const line = String(await lineOf("= tile["));
    await preview()
      .getByRole("link", { name: `line ${line}` })
      .first()
      .click();
    await withText(".statusbar-item", `Ln ${line},`).waitFor();
  });

  void test("applies the fix, and the warning goes, also from the page", async () => {
    await pointAt(warning());
    await page.mouse.down();
    await page.mouse.up();
    await page.locator(".lightBulbWidget, .glyph-margin-widgets [class*=lightbulb]").first().waitFor();
    await page.keyboard.press("Control+Period");
    await withText(".action-widget", "Allow bank-conflict").waitFor();
    await screenshot("actions");
    await choose(".action-widget", /pad/i);
    await withText(".view-line", /tile\[TILE\]\[TILE\s\+\s1\]/).waitFor();
    await withText(".codelens-decoration", "no findings").waitFor();
    await warning().waitFor({ state: "detached" });
    await preview().getByText("no findings").waitFor();
  });

  void test("keeps the page through a reload", async () => {
    await page.keyboard.press("Control+s");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    // VS Code's own command saves the state of its tabs first, which the browser's reload may cut short.
    await Promise.all([page.waitForEvent("load"), runCommand("Developer: Reload Window")]);
    await preview().getByText("no findings").waitFor();
    await withText(".tab", "Preview").click({ button: "middle" });
    await withText(".codelens-decoration", "no findings").waitFor();
  });

  void test("analyses for the architecture that is picked in the status bar", async () => {
    await withText(".statusbar-item", "sm_90").click();
    await withText(".quick-input-list .monaco-list-row", /sm_90.*in use.*H100/).waitFor();
    await screenshot("picker");
    await page.keyboard.type("5090");
    await withText(".quick-input-list .monaco-list-row.focused", "sm_120").waitFor();
    await page.keyboard.press("Enter");
    await withText(".statusbar-item", "sm_120").waitFor();
    const hover = await hoverText(withText(".view-line span span", /^\s*transpose(\(|$)/), "Occupancy");
    assert.match(hover, /sm_120/);
    await assertHoverFits();
  });

  void test("simulates a kernel from its lens", async () => {
    await withText(".codelens-decoration a", "Simulate").click();
    await preview().getByText("wavefronts").first().waitFor();
  });

  void test("simulates it with other assumptions", async () => {
    await withText(".codelens-decoration a", "Simulate with").click();
    await page.locator(".quick-input-box input:visible").fill("--grid 3");
    await page.keyboard.press("Enter");
    await preview().getByText("Ran 3 blocks").waitFor();
  });

  void test("explains local memory", async () => {
    await withText(".tab.active", "Preview").click({ button: "middle" });
    await open("ramp.cu");
    await withText(".view-line", /local\s40\sB/).waitFor();
    // The lens moves the lines when it arrives.
    await withText(".codelens-decoration", /40\sB\slocal/).waitFor();
    assert.match(await hoverText(warning(), "To avoid it"), /40 bytes/);
    await assertHoverFits();
  });

  void test("links a finding to its rule", async () => {
    await withText(".monaco-hover:visible a", "local-memory").click();
    await preview().getByRole("heading", { name: "local-memory" }).waitFor();
  });

  void test("leaves out what does not fit a hover, and links to it", async () => {
    // With no launch, the finding has a second line that says what was assumed.
    const text = await readFile(path.join(editor.folder, "transpose.cu"), "utf8");
    const unlaunched = text.replace("TILE + 1", "TILE").replace(/void launch[^]*/, "");
    await writeFile(path.join(editor.folder, "unlaunched.cu"), unlaunched);
    await withText(".tab.active", /Preview|local-memory/).click({ button: "middle" });
    await open("unlaunched.cu");
    await withText(".codelens-decoration", "assumed").waitFor();
    await hoverText(warning(), "More...");
    await assertHoverFits();
    await withText(".monaco-hover:visible a", "More...").click();
    await preview().getByText("passes through the banks").first().waitFor();
  });

  void test("keeps the cure above the hover of a server that starts later", async () => {
    await withText(".tab.active", "Preview").click({ button: "middle" });
    await runCommand("Start the Neighbour");
    await withText(".notification-toast", "The neighbour has started").waitFor();
    assert.match(await hoverText(warning(), /To avoid it.*From the neighbour/s), /^32-way/);
  });

  void test("says so when the server is missing", async () => {
    const settings = JSON.stringify({ "cudalint.path": "/nowhere/cudalint" });
    await mkdir(path.join(editor.folder, ".vscode"), { recursive: true });
    await writeFile(path.join(editor.folder, ".vscode", "settings.json"), settings);
    await withText(".notification-toast", /nowhere\/cudalint.*cudalint\.path, was not found/).waitFor();
  });
});
