"use strict";
// The report is complete without this script. The user's text reaches it only through textContent.
const data = JSON.parse(document.getElementById("rows").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [map, canvas, tip, panel] = ["#map", "#map canvas", "#tip", "#chosen"].map(s => document.querySelector(s));
const invitation = [...panel.childNodes];
const REACH = 14; // pixels from the pointer within which a row is found
let chosen = null;

function paint() {
  const scale = window.devicePixelRatio, { width, height } = map.getBoundingClientRect();
  canvas.width = width * scale;
  canvas.height = height * scale;
  if (chosen === null) return;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  data.codes.forEach((code, row) => {
    if (code !== chosen) return;
    const isMisfiled = data.suggested && data.suggested[row] >= 0;
    pen.beginPath();
    pen.arc(data.x[row] / data.grid * width, data.y[row] / data.grid * height, isMisfiled ? 4 : 2.6, 0, 2 * Math.PI);
    pen.fillStyle = data.clusters[code][1];
    pen.fill();
    pen.lineWidth = isMisfiled ? 1.5 : 0.3;
    pen.stroke();
  });
}

function choose(code) {
  chosen = code;
  map.classList.toggle("dimmed", code !== null);
  all("[data-code]").forEach(each => each.classList.toggle("chosen", Number(each.dataset.code) === code));
  const card = document.getElementById(`cluster-${code}`);
  if (card) {
    card.open = true;
    const copy = card.cloneNode(true);
    copy.removeAttribute("id");
    panel.replaceChildren(copy);
  } else if (code === null) {
    panel.replaceChildren(...invitation);
  } else {
    panel.textContent = `Cluster ${data.clusters[code][0]} is one of the smaller ones, which have no card.`;
  }
  paint();
}

function rowAt(event) {
  const box = map.getBoundingClientRect();
  let nearest = null, least = REACH;
  data.x.forEach((x, row) => {
    const distance = Math.hypot(
      box.left + x / data.grid * box.width - event.clientX, box.top + data.y[row] / data.grid * box.height - event.clientY);
    if (distance < least) [nearest, least] = [row, distance];
  });
  return nearest;
}

function describe(row) {
  tip.hidden = row === null;
  if (row === null) return;
  const code = data.codes[row], other = data.suggested ? data.suggested[row] : -1;
  const heading = [data.ids && `Row ${data.ids[row]}`, code < 0 ? "noise" : `cluster ${data.clusters[code][0]}`];
  const lines = [
    heading.filter(Boolean).join(" · "),
    data.texts && data.texts[row],
    other >= 0 && `Its neighbours are in ${data.clusters[other][0]}.`,
  ];
  tip.replaceChildren(...lines.filter(Boolean).map(text => Object.assign(document.createElement("div"), { textContent: text })));
  const { width, height } = map.getBoundingClientRect();
  const x = data.x[row] / data.grid * width, y = data.y[row] / data.grid * height;
  tip.style.left = `${Math.max(0, Math.min(x - tip.offsetWidth / 2, width - tip.offsetWidth))}px`;
  tip.style.top = `${y > height / 2 ? y - tip.offsetHeight - 12 : y + 12}px`;
}

const inOrder = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const table = heading.closest("table"), isNumber = heading.classList.contains("number");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  all("th", table).forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = [...table.tBodies[0].rows].map(row => {
    const text = row.cells[heading.cellIndex].textContent.trim();
    return [isNumber ? parseFloat(text.replace(/[,<>]/g, "")) : text, row];
  });
  // Cells with no number go last either way.
  keyed.sort(([a], [b]) => isNumber ? isNaN(a) - isNaN(b) || sign * (a - b) || 0 : sign * inOrder(a, b));
  table.tBodies[0].append(...keyed.map(([, row]) => row));
}

map.addEventListener("pointermove", event => describe(rowAt(event)));
map.addEventListener("pointerleave", event => event.pointerType === "mouse" && describe(null));
map.addEventListener("click", event => {
  const row = rowAt(event);
  describe(row);
  choose(row === null ? null : data.codes[row]);
});
document.addEventListener("keydown", event => event.key === "Escape" && choose(null));
document.addEventListener("click", event => {
  const heading = event.target.closest("th:has(button)"), line = event.target.closest("tr[data-code]");
  const card = event.target.closest(".cards summary")?.parentElement;
  if (heading) {
    sortBy(heading);
  } else if (line) {
    event.preventDefault();
    choose(Number(line.dataset.code));
    map.scrollIntoView({ block: "nearest" });
  } else if (card && !card.open) {
    event.preventDefault();
    choose(Number(card.dataset.code));
  }
});
all("table:not(.scores) th").forEach(heading => {
  const button = Object.assign(document.createElement("button"), { type: "button", title: "Sort by this column" });
  button.append(...heading.childNodes);
  heading.append(button);
});
all(".cards.many details").forEach(card => { card.open = false; });
window.addEventListener("beforeprint", () => all("details").forEach(each => { each.open = true; }));
new ResizeObserver(paint).observe(map);
document.documentElement.classList.add("scripted");
