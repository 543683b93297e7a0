"use strict";

// Without scripts the browser shows each <title> itself, after a delay.
const tip = document.getElementById("tip");
const tips = new Map();
for (const title of document.querySelectorAll("svg title")) {
  tips.set(title.parentNode, title.textContent);
  title.remove();
}

document.addEventListener("pointermove", (event) => {
  const text = tips.get(event.target.closest?.("g"));
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const beside = (at, size, limit) => `${Math.max(0, at + size + 20 > limit ? at - size - 12 : at + 14)}px`;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
});
document.addEventListener("scroll", () => (tip.hidden = true));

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
