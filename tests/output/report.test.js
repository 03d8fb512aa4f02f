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
  assert.deepEqual([cells[1], ...cells.slice(3, 7)], ["1", "32-way", "1×", "0", "4,096"]);
  assert.match(await page.locator("tbody tr", { hasText: "foreign" }).textContent(), /in part/);

  const sorted = async () => {
    await page.getByRole("button", { name: "Shared bytes" }).click();
    return page.locator("td:nth-child(7)").allTextContents();
  };
  assert.deepEqual(await sorted(), ["49,152", "4,096", "4,096", "unknown"]);
  assert.deepEqual(await sorted(), ["4,096", "4,096", "49,152", "unknown"]);

  await page.getByLabel("Filter kernels").fill("REVERSE");
  assert.equal(await page.locator("tbody tr:visible").count(), 2);
  await page.getByLabel("Filter kernels").fill("nowhere");
  assert.match(await page.locator("#kernels [role=status]").textContent(), /Nothing matches “nowhere”/);
});

/** Both kernels call the helper, and it races in only one of them. */
const SHARED_HELPER = `
__device__ float neighbour(float *s) { return s[threadIdx.x ^ 32]; }
__global__ void sound(float *p) {
  __shared__ float s[64];
  s[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = neighbour(s);
}
__global__ void racy(float *p) {
  __shared__ float s[64];
  s[threadIdx.x] = p[threadIdx.x];
  p[threadIdx.x] = neighbour(s);
}
__global__ void mild(float *p) {
  __shared__ float s[128];
  s[threadIdx.x * 2] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = s[(threadIdx.x ^ 1) * 2];
}
void launch(float *p) { sound<<<1, 64>>>(p); racy<<<1, 64>>>(p); mild<<<1, 64>>>(p); }`;
const MIXED = { "a.cu": example("transpose.cu"), "z.cu": SHARED_HELPER };

test("it opens on errors and then on the greatest waste, each with its reason", async (t) => {
  const page = await open(t, MIXED, { viewport: { width: 1280, height: 720 } });
  const order = ["racy", "transpose", "mild"];
  assert.deepEqual(await page.locator(".leading .title").allTextContents(), order);
  assert.deepEqual(await page.locator("tbody .title").allTextContents(), [...order, "sound"]);
  const reasons = await page.locator(".leading p").allTextContents();
  assert.match(reasons[0], /^race on s/);
  assert.match(reasons[1], /^32-way bank conflict.*about \d+% of this kernel's memory work/);
  assert.ok((await page.locator(".leading li").last().boundingBox()).y < 720);
  assert.equal(await page.locator("tbody tr", { hasText: "sound" }).locator(".error").count(), 0);
  assert.match(await page.title(), /^cudalint-\w+ · cudalint report$/);
});

test("every count leads to its findings", async (t) => {
  const page = await open(t, MIXED);
  const shown = page.locator(".finding:visible");
  const counts = await page.locator(".tiles a[href='#findings'], .counts a, .file summary a").all();
  assert.ok(counts.length >= 11);
  for (const link of counts) {
    const count = Number((await link.textContent()).match(/\d+/)[0]);
    await link.click();
    assert.equal(await shown.count(), count, await link.getAttribute("data-only"));
  }
  await page.getByRole("button", { name: "Show all" }).click();
  await page.getByLabel("Filter findings").fill("mild");
  assert.match((await shown.allTextContents()).join(), /^warning: bank-conflict 2-way/);
  await page.locator(".leading p a").first().click();
  assert.match(await page.locator(".finding[open]:visible:target").textContent(), /race on s.*in racy/);
});

test("kernels that one header keeps from being understood are counted once, with one reason", async (t) => {
  const code = `#include "sizes.h"
    template <int N> __global__ void first(float *p) { p[threadIdx.x + N] = scale(p); }
    __global__ void second(float *p) { p[threadIdx.x] = scale(p); }
    void launch(float *p) { first<1><<<1, 32>>>(p); first<2><<<1, 32>>>(p); second<<<1, 32>>>(p); }`;
  const page = await open(t, { "a.cu": code, "z.cu": example("ramp.cu") });
  const tile = page.locator(".tiles a", { hasText: "Understood in part" });
  assert.equal(await tile.locator("b").textContent(), "2");
  await tile.click();
  assert.match(await page.locator("#kernels [role=status]").textContent(), /^2 of 3: .* 3 instances/);
  await page.locator("tbody a:visible", { hasText: "in part" }).first().click();
  const reasons = await page.locator("#notices > ul > li:visible").allTextContents();
  assert.equal(reasons.length, 1);
  assert.match(
    reasons[0],
    /^first and 1 more kernel were understood in part.*scale is not declared.* second$/,
  );
  assert.deepEqual(await page.locator(".file summary code").allTextContents(), ["z.cu", "a.cu"]);
});

test("in a narrow window, a kernel's name, its counts and the end of its path are in view", async (t) => {
  const files = { [`${"a_long_name_".repeat(8)}end.cu`]: example("transpose.cu") };
  const page = await open(t, files, { viewport: { width: 760, height: 900 } });
  const edges = async (selector) => {
    const { x, width } = await page.locator(`tbody ${selector}`).boundingBox();
    return [x, x + width];
  };
  assert.ok((await edges(".counts"))[1] < 760);
  assert.ok((await edges(".place a"))[1] <= (await edges(".name"))[1]);
  await page.locator(".kernels").evaluate((table) => table.scrollTo(1000, 0));
  assert.ok((await edges(".name"))[0] >= 0);
});

test("a lane that shares a word is drawn apart from those that take turns", async (t) => {
  const code = `// cudalint: block(32)
    __global__ void k(float *p) {
      __shared__ float s[128];
      for (int i = threadIdx.x; i < 128; i += 32) s[i] = p[i];
      __syncthreads();
      p[threadIdx.x] = s[threadIdx.x / 8 * 32];
    }`;
  const figure = (await open(t, { "a.cu": code })).locator("figure").first();
  assert.equal(await figure.locator(".lane.error").count(), 4);
  assert.equal(await figure.locator(".lane.free").count(), 28);
});

test("a conflict is drawn before and after its fix", async (t) => {
  const page = await open(t, examples("transpose.cu"));
  const passes = (n) => page.locator("figure").nth(n).locator(".passes").allTextContents();
  assert.deepEqual(await passes(0), ["32"]);
  assert.deepEqual(await passes(1), Array(32).fill("1"));
  assert.match(await page.locator(".added").first().textContent(), /tile\[TILE\]\[TILE \+ 1\]/);
  const difference = page.locator(".fix .code").first();
  assert.match(await difference.locator(".path").textContent(), /^transpose\.cu:\d+$/);
  assert.ok((await difference.locator(".line:not(.added, .taken)").count()) >= 2);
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
  await page.locator(".finding > summary a").last().click();
  assert.match(await page.locator(".file[open] .line:target").textContent(), /float ramp\[10\]/);
});

test("the theme follows the system until it is switched, and is remembered", async (t) => {
  const page = await open(t, examples("ramp.cu"), { colorScheme: "dark" });
  const background = () => style(page.locator("body"), "backgroundColor");
  const dark = await background();
  await page.emulateMedia({ colorScheme: "light" });
  assert.notEqual(await background(), dark);
  await page.getByRole("button", { name: "Light / dark" }).click();
  assert.equal(await background(), dark);
  await page.reload();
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
