// A click on a heading sorts its table, best first, and the next click reverses it. Unknown figures stay last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement, table = heading.closest("table");
    const before = heading.getAttribute("aria-sort"), best = heading.dataset.best;
    const descending = before ? before === "ascending" : best === "high";
    const value = (body) => body.rows[0].cells[heading.cellIndex].dataset.value;
    const order = (a, b) => (best ? a - b : a.localeCompare(b)) * (descending ? -1 : 1);
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    table.tHead.after(...[...table.tBodies].sort((a, b) => !value(a) - !value(b) || order(value(a), value(b))));
  });
}

for (const button of document.querySelectorAll("button[aria-expanded]")) {
  button.addEventListener("click", () => {
    const details = button.closest("tr").nextElementSibling;
    details.hidden = !details.hidden;
    button.setAttribute("aria-expanded", !details.hidden);
  });
}
