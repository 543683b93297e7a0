"use strict";

// Without scripts the browser shows each <title> itself, after a delay.
const tip = document.getElementById("tip");
const tips = new Map();
const phone = matchMedia("screen and (max-width: 640px)");
const charts = Array.from(document.querySelectorAll(".chart"), (chart) => ({
  chart,
  wide: chart.firstElementChild,
  narrow: chart.nextElementSibling.content.firstElementChild,
}));
for (const title of charts.flatMap(({ wide, narrow }) => [...wide.querySelectorAll("title"), ...narrow.querySelectorAll("title")])) {
  tips.set(title.parentNode, title.textContent);
  title.remove();
}

function fitCharts() {
  for (const { chart, wide, narrow } of charts) chart.replaceChildren(phone.matches ? narrow : wide);
}
fitCharts();
phone.addEventListener("change", fitCharts);

// The mark that a finger or a key chose. Its tip stays until another is chosen.
let chosen = null;

function showTip(mark, x, y) {
  const text = tips.get(mark);
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const beside = (at, size, limit) => `${Math.max(0, at + size + 20 > limit ? at - size - 12 : at + 14)}px`;
  tip.style.left = "0";
  tip.style.left = beside(x, tip.offsetWidth, innerWidth);
  tip.style.top = beside(y, tip.offsetHeight, innerHeight);
}

function choose(mark) {
  chosen?.classList.remove("chosen");
  chosen = tips.has(mark) ? mark : null;
  chosen?.classList.add("chosen");
  const box = chosen?.getBoundingClientRect();
  showTip(box?.bottom > 0 && box.top < innerHeight ? chosen : null, box?.right, box && (box.top + box.bottom) / 2);
}

document.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse") showTip(event.target.closest?.("g"), event.clientX, event.clientY);
});
document.addEventListener("pointerup", (event) => choose(event.pointerType === "mouse" ? null : event.target.closest?.("g")));
document.addEventListener("scroll", () => choose(chosen));
for (const { chart } of charts) {
  chart.addEventListener("focus", () => chart.matches(":focus-visible") && choose(chart.querySelector("g")));
  chart.addEventListener("blur", () => chart.contains(chosen) && choose(null));
  chart.addEventListener("keydown", (event) => {
    const marks = [...chart.querySelectorAll("g")];
    const at = marks.indexOf(chosen);
    const to = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (event.key === "Escape") choose(null);
    if (to === undefined) return;
    event.preventDefault();
    choose(marks.at(to % marks.length));
  });
}

// Numbers sort from the largest first, text from A, and empty cells go last either way.
function sortBy(heading) {
  const isNumeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : !isNumeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const compare = isNumeric ? (a, b) => a - b || 0 : new Intl.Collator(undefined, { numeric: true }).compare;
  const isMissing = (text) => text === "" || (isNumeric && text === "NaN");
  const body = heading.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => ({ row, key: row.cells[heading.cellIndex].textContent }));
  rows.sort((a, b) => isMissing(a.key) - isMissing(b.key) || (ascending ? 1 : -1) * compare(a.key, b.key));
  body.replaceChildren(...rows.map(({ row }) => row));
}

function reveal(target) {
  for (let part = target; part; part = part.parentNode.closest("details")) part.open = true;
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (heading) sortBy(heading);
  const link = event.target.closest(".uses a");
  if (link) reveal(document.getElementById(decodeURIComponent(link.hash.slice(1))));
});
