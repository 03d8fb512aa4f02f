// The page reads without this; it adds sorting, filtering, the theme switch and the reasons' popup.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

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

function filter(input) {
  const wanted = input.value.toLowerCase();
  for (const item of all(input.dataset.filters)) {
    item.hidden = !item.textContent.toLowerCase().includes(wanted);
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const shown = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = shown === "dark" ? "light" : "dark";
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
  target.hidden = false;
  target.closest("details")?.setAttribute("open", "");
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.closest("#theme")) switchTheme();
  if (target.closest("a")) reveal(target.closest("a").hash);
});
document.addEventListener("input", ({ target }) => filter(target));
document.addEventListener("mouseover", showReason);
document.addEventListener("focusin", showReason);
reveal(location.hash);
