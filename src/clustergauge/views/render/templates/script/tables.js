// Sorting and searching the tables that the page was written with.
const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

function makeSortable(table) {
  for (const heading of all("th", table)) {
    const button = make("button", { title: "Sort by this column", onclick: () => sortBy(heading, table) });
    button.append(...heading.childNodes);
    heading.append(button);
  }
}

function sortBy(heading, table) {
  const isNumber = heading.classList.contains("number"), sign = heading.ariaSort === "ascending" ? -1 : 1;
  all("th", table).forEach(each => { each.ariaSort = null; });
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...table.tBodies[0].rows].map(row => {
    const text = row.cells[heading.cellIndex].textContent.trim();
    return [isNumber ? parseFloat(text.replace(/[,<>]/g, "")) : text, row];
  });
  // Cells with no number go last either way.
  keyed.sort(([a], [b]) => isNumber ? isNaN(a) - isNaN(b) || sign * (a - b) || 0 : sign * inOrder(a, b));
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

// Hides the lines that neither have the words nor belong to a cluster that was found. Returns how many are left.
function filterTables(matches, isFound) {
  let total = 0;
  for (const table of all("table.searched")) {
    const lines = [...table.tBodies[0].rows];
    for (const line of lines) {
      const words = () => folded(all("td.words", line).map(cell => cell.textContent).join(" "));
      line.hidden = Boolean(matches) && !isFound(line.dataset.code) && !matches(words());
    }
    const count = lines.filter(line => !line.hidden).length;
    const notice = table.notice ??= table.parentElement.insertAdjacentElement("afterend", make("p", { className: "aside" }));
    notice.hidden = !matches;
    notice.textContent = `The search matches ${thousands(count)} of this table's ${counted(lines.length, "line")}.`;
    total += count;
  }
  return total;
}
