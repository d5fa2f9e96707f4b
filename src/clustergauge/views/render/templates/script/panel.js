// What stands beside the map: the tree of families, and the chosen cluster's card with the lit rows.
const MOST_REVEALED = 50;
const QUESTIONS = { merge: "Merge it with ", split: "Split it", dissolve: "Dissolve it" };

function filterTree(model) {
  const isShown = code => !model.isSearched || model.found.has(code);
  all("#tree li[data-code], .cards:not(.many) .card[data-code]").forEach(each => { each.hidden = !isShown(Number(each.dataset.code)); });
  const families = new Set([...model.found.keys()].flatMap(code => model.lineages[code] ?? []));
  for (const details of all("#tree details")) {
    details.parentElement.hidden = model.isSearched && !families.has(Number(details.dataset.family));
    // A search that finds few clusters opens their families, which go back as they were when it ends.
    if (model.isSearched) details.wasOpen ??= details.open;
    details.open = (model.isSearched && model.found.size <= MOST_REVEALED) || (details.wasOpen ?? details.open);
    if (!model.isSearched) delete details.wasOpen;
  }
}

function revealInTree(model) {
  const tree = one("#tree");
  const entry = one(model.chosen === null ? `#tree [data-family="${model.family}"] > summary` : `#tree li[data-code="${model.chosen}"]`);
  if (!entry) return;
  for (let above = entry.closest("details"); above; above = above.parentElement.closest("details")) above.open = true;
  const box = tree.getBoundingClientRect(), { top, bottom } = entry.getBoundingClientRect();
  if (top < box.top || bottom > box.bottom) tree.scrollTop += top - box.top - box.height / 3;
}

function cardOf(code, model, decisions) {
  const written = document.getElementById(`cluster-${code}`);
  const card = written?.cloneNode(true) ?? make("div", { className: "card" },
    make("h3", {}, "Cluster ", model.titled(code), " ", make("small", {}, counted(model.clusters.sizes[code], "row"))));
  card.removeAttribute("id");
  card.hidden = false;
  if (code === NOISE) return card;
  const name = make("input", { value: model.names[code], dir: "auto", maxLength: 120, oninput: () => decisions.rename(code, name.value) });
  const steps = [...model.steps.entries()].filter(([, step]) => step.code === code || step.partner === code).map(([place, step]) => {
    const other = step.kind === "merge" && model.titled(step.code === code ? step.partner : step.code);
    const question = make("span", {}, QUESTIONS[step.kind], other);
    return make("p", {}, question, "? ", decisions.choice(`s${place}`, question.textContent),
      step.kind === "split" && make("small", {}, " The map colours its sides."));
  });
  card.querySelector("h3").after(make("label", {}, "Name", name), ...steps);
  return card;
}

function rowList(model, map) {
  const list = make("ul", { className: "rows" });
  const more = paged(list, model.lit, row => {
    const [name, text, advice] = model.describe(row, model.chosen === null), show = () => map.show(row);
    return make("li", {}, make("button", { onclick: show, onfocus: show }, make("small", {}, name, advice && " · ", advice), text));
  }, 50);
  const unmapped = model.lit.length - map.litRows().length;
  const remarks = [unmapped && `The map does not show ${thousands(unmapped)} of them.`, model.rows.lacks].filter(Boolean).join(" ");
  const heading = `${counted(model.lit.length, "row")}${model.isSearched ? " found" : ""}`;
  return [make("h3", {}, heading), remarks && make("p", { className: "aside" }, remarks), list, more];
}

function fillPanel(model, map, decisions) {
  const panel = one("#panel"), hadFocus = panel.contains(document.activeElement);
  const parts = [
    model.chosen !== null && cardOf(model.chosen, model, decisions),
    ...model.rows.ids && (model.chosen !== null || model.isSearched) ? rowList(model, map) : [],
  ].filter(Boolean);
  panel.replaceChildren(...parts);
  panel.hidden = !parts.length;
  panel.scrollTop = 0;
  if (hadFocus) (panel.hidden ? map.element : panel).focus();
}
