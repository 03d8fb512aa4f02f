import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { cudalint, project, root } from "./support.js";

const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
const executablePath = process.env.CHROMIUM ?? onPath("chromium").find(existsSync);
assert.ok(executablePath, "put chromium on PATH, or name it in CHROMIUM");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

const example = (name) => readFileSync(join(root, "examples", name), "utf8");
const examples = (...names) => Object.fromEntries(names.map((name) => [name, example(name)]));
const style = (locator, name) => locator.evaluate((node, name) => getComputedStyle(node)[name], name);

/** Opens the report on these files. The test fails if the page errs or asks for anything else. */
async function open(t, files, options = {}) {
  const folder = project(files);
  assert.equal(cudalint(folder, "report", "--output", "report.html").status, 0);
  const url = pathToFileURL(join(folder, "report.html")).href;
  const page = await browser.newPage(options);
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  t.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  return page;
}

test("the table has the budgets, and sorts both ways with unknown figures last", async (t) => {
  const opaque = "__global__ void foreign(float *p) { __shared__ lib::Tile t; float a[9]; lib::f(t, a); }";
  const page = await open(t, { ...examples("transpose.cu", "occupancy.cu"), "a.cu": opaque });
  const cells = await page.locator("tbody tr", { hasText: "transpose" }).locator("td").allTextContents();
  assert.deepEqual(cells.slice(4), ["0", "4,096", "100%", "32-way", "1", "fully"]);
  assert.match(await page.locator("tbody tr", { hasText: "foreign" }).textContent(), /in part/);

  const sorted = async () => {
    await page.getByRole("button", { name: "Shared bytes" }).click();
    return page.locator("td:nth-child(6)").allTextContents();
  };
  assert.deepEqual(await sorted(), ["49,152", "4,096", "4,096", "unknown"]);
  assert.deepEqual(await sorted(), ["4,096", "4,096", "49,152", "unknown"]);

  await page.getByLabel("Filter kernels").fill("REVERSE");
  assert.equal(await page.locator("tbody tr:visible").count(), 2);
});

test("a conflict is drawn before and after its fix", async (t) => {
  const page = await open(t, examples("transpose.cu"));
  const passes = (n) => page.locator("figure").nth(n).locator(".passes").allTextContents();
  assert.deepEqual(await passes(0), ["32"]);
  assert.deepEqual(await passes(1), Array(32).fill("1"));
  assert.match(await page.locator(".added").first().textContent(), /tile\[TILE\]\[TILE \+ 1\]/);
});

test("of a wide access, only the lanes that are served together are in colour", async (t) => {
  const code = `// cudalint: block(32)
    __global__ void k(float4 *p) {
      __shared__ float4 s[64];
      s[2 * threadIdx.x] = p[threadIdx.x];
      __syncthreads();
      p[threadIdx.x] = s[0];
    }`;
  const figure = (await open(t, { "a.cu": code })).locator("figure").first();
  assert.equal(await figure.locator(".lane.error").count(), 8);
  assert.deepEqual(await figure.locator(".passes").allTextContents(), Array(16).fill("2"));
});

test("each storage has its colour, and each use shows the reason", async (t) => {
  const page = await open(t, examples("storage.cu"));
  const named = (name) => page.locator(".file var", { hasText: name });
  const places = { sum: "register", history: "local", staged: "shared", bias: "global", weights: "constant" };
  const colours = new Set();
  for (const [name, place] of Object.entries(places)) {
    assert.equal(await named(name).last().getAttribute("class"), place);
    colours.add(await style(named(name).last(), "color"));
  }
  assert.equal(colours.size, 5);

  await named("history").last().hover();
  assert.match(await page.getByRole("tooltip").textContent(), /^local .*pick/);
  assert.equal(await page.locator(".file var.lit").count(), 3);
});

test("a link opens a folded file at its line", async (t) => {
  const files = Array.from({ length: 13 }, (_, n) => [`k${n}.cu`, example("ramp.cu")]);
  const page = await open(t, Object.fromEntries(files));
  assert.equal(await page.locator(".file[open]").count(), 0);
  await page.locator(".finding header a").last().click();
  assert.match(await page.locator(".file[open] .line:target").textContent(), /float ramp\[10\]/);
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await open(t, examples("ramp.cu"), { colorScheme: "dark" });
  const background = () => style(page.locator("body"), "backgroundColor");
  const dark = await background();
  await page.emulateMedia({ colorScheme: "light" });
  assert.notEqual(await background(), dark);
  await page.getByRole("button", { name: "Light / dark" }).click();
  assert.equal(await background(), dark);
});

test("markup in the source and in a file's name stays text", async (t) => {
  const markup = `</script></style></template><b id="x">&amp;<img src=x onerror="console.log(1)"><!--`;
  const code = example("transpose.cu")
    .replace("tile[TILE][TILE];", `tile[TILE][TILE]; // ${markup}`)
    .replace("= tile[threadIdx.x]", `= tile[threadIdx.x /*<img src=x>*/]`);
  const page = await open(t, { '"><img src=x>.cu': code.replaceAll("\n", "\r\n") });
  assert.equal(await page.locator("img, #x").count(), 0);
  assert.equal(await page.locator(".file summary code").textContent(), '"><img src=x>.cu');
  const withoutLabels = (lines) =>
    lines.map((line) =>
      [...line.childNodes]
        .filter((node) => !node.matches?.(".chip"))
        .map((node) => node.textContent)
        .join(""),
    );
  assert.deepEqual(await page.locator(".file .line").evaluateAll(withoutLabels), code.trimEnd().split("\n"));
});

test("it reads on a phone, and without scripts", async (t) => {
  const options = { viewport: { width: 390, height: 800 }, javaScriptEnabled: false };
  const page = await open(t, examples("transpose.cu"), options);
  assert.equal(await page.locator("figure").count(), 2);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
