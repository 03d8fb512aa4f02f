// The page reads without this; it adds sorting, filtering, the theme switch and the reasons' popup.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
/** A list that is narrowed to this many findings shows them unfolded. */
const FEW = 4;
const THEME_KEY = "cudalint-theme";

function sortBy(header) {
  const isNumeric = header.classList.contains("number");
  const sorted = header.getAttribute("aria-sort");
  const descending = sorted ? sorted === "ascending" : isNumeric;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const body = header.closest("table").tBodies[0];
  const key = (row) => row.cells[header.cellIndex].dataset.key;
  const { compare } = new Intl.Collator("en", { numeric: true });
  // A figure that is not known has an empty key, and goes last in both directions.
  const order = (a, b) => !key(a) - !key(b) || (descending ? -1 : 1) * compare(key(a), key(b));
  for (const row of [...body.rows].sort(order)) body.append(row);
}

/** Shows the items of a section that have all the tags of its `only`, and the text of its search. */
function filter(section) {
  const { items: selector, only = "", label = "" } = section.dataset;
  const wanted = section.querySelector("input").value.trim().toLowerCase();
  const tags = only.split(" ").filter(Boolean);
  const items = all(selector, section);
  for (const item of items) {
    const own = item.dataset.tags?.split(" ") ?? [];
    item.hidden = !tags.every((tag) => own.includes(tag)) || !item.textContent.toLowerCase().includes(wanted);
  }
  const shown = items.filter((item) => !item.hidden);
  if (shown.length <= FEW) for (const item of shown) item.open = true;

  const status = section.querySelector(".narrowed");
  const terms = [label, wanted && `“${wanted}”`].filter(Boolean).join(", ");
  status.hidden = !terms;
  const rows = shown.length > count(shown) ? `, with a row for each of ${shown.length} instances` : "";
  status.firstChild.textContent = shown.length
    ? `${count(shown)} of ${count(items)}: ${terms}${rows}`
    : `Nothing matches ${terms}.`;
}

/** The instances of one kernel count once. */
function count(items) {
  return new Set(items.map((item) => item.dataset.kernel ?? item)).size;
}

function narrow(section, { only = "", label = "" } = {}) {
  Object.assign(section.dataset, { only, label });
  section.querySelector("input").value = "";
  filter(section);
}

/** A browser may refuse a local file its storage, and then the theme lasts until the page is closed. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const shown = dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = shown === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
}

function showReason(event) {
  const popup = document.getElementById("reason");
  const name = event.target.closest("var");
  for (const lit of all("var.lit")) lit.classList.remove("lit");
  popup.hidden = !name;
  if (!name) return;

  for (const use of all(`var[data-of="${name.dataset.of}"]`)) use.classList.add("lit");
  popup.replaceChildren(document.getElementById(`why-${name.dataset.of}`).content.cloneNode(true));
  popup.style.left = "0";
  const { left, bottom } = name.getBoundingClientRect();
  const room = document.documentElement.clientWidth - popup.offsetWidth - 8;
  popup.style.left = `${scrollX + Math.max(0, Math.min(left, room))}px`;
  popup.style.top = `${scrollY + bottom + 6}px`;
}

/** A link may lead into a file that is folded, or to a finding that is filtered out. */
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.hidden) narrow(target.closest("section"));
  target.closest("details")?.setAttribute("open", "");
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.closest("#theme")) switchTheme();
  if (target.closest(".narrowed button")) narrow(target.closest("section"));
  const link = target.closest("a");
  if (link && "only" in link.dataset) narrow(document.querySelector(link.hash), link.dataset);
  else if (link) reveal(link.hash);
});
document.addEventListener("input", ({ target }) => filter(target.closest("section")));
document.addEventListener("mouseover", showReason);
document.addEventListener("focusin", showReason);
document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
reveal(location.hash);
