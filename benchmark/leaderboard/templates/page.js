// A click on a heading sorts its table, and the next click reverses it. Unknown figures stay last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement, body = heading.closest("table").tBodies[0];
    const numeric = heading.classList.contains("number"), before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const value = (row) => row.cells[heading.cellIndex].dataset.value;
    const order = (a, b) => (numeric ? a - b : a.localeCompare(b)) * (descending ? -1 : 1);
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    body.append(...[...body.rows].sort((a, b) => !value(a) - !value(b) || order(value(a), value(b))));
  });
}
