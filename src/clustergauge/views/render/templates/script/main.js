// Joins the parts. A page with no map has only tables to sort and search.
function onSearch(search) {
  const box = one("#search");
  let waiting = null; // Letters that arrive during a search are searched for together.
  box?.addEventListener("input", () => {
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      const matches = matcherOf(box.value), found = search(matches, box.value.trim());
      one("#found").textContent = matches ? found : "";
    });
  });
}

function startDesk(source) {
  const model = new Model(JSON.parse(source)), map = new RowMap(model, pick);
  const decisions = new Decisions(model, source, code => {
    for (const each of all(`[data-name="${code}"]`)) {
      // The written text is the user's earlier name, or else our words, which return if the new name is deleted.
      each.dataset.written ??= each.textContent;
      each.textContent = model.names[code] || (model.clusters.names[code] ? "" : each.dataset.written);
    }
    all(`[data-titled="${code}"]`).forEach(each => each.replaceWith(model.titled(code)));
    map.redraw();
  });

  function pick({ chosen = null, family = null }, isFramed = false) {
    Object.assign(model, { chosen, family });
    model.light();
    all("main [data-code]").forEach(each => each.classList.toggle("chosen", Number(each.dataset.code) === chosen));
    map.point(null);
    fillPanel(model, map, decisions);
    revealInTree(model);
    if (isFramed) map.frame(family === null ? Math.max(map.view.zoom, Math.sqrt(model.names.length) / 5) : 8);
    map.redraw();
  }

  function goToMap() {
    one(".desk").scrollIntoView({ block: "start" });
    map.element.focus({ preventScroll: true });
  }

  const listMoves = () => decisions.listMoves(row => {
    pick({ chosen: model.codes[row] });
    map.show(row);
    goToMap();
  });

  onSearch((matches, query) => {
    // Where rows have no texts, a cluster is also found by its markers and traits.
    const describe = code => !model.rows.texts && one(`table.clusters [data-code="${code}"] .long`)?.textContent || "";
    Object.assign(model, { chosen: null, family: null });
    model.search(matches, query, /^\d+$/.test(query) ? undefined : describe);
    filterTree(model);
    filterTables(matches, code => model.found.has(Number(code)));
    listMoves();
    pick({});
    if (matches) map.look(0.5, 0.5, 1);
    if (model.exact.length === 1) map.show(model.exact[0]);
    const clusters = counted(model.found.size - model.found.has(NOISE), "cluster");
    if (matches && model.rows.skippedIds?.includes(query)) return "That row was skipped. The end of the page says why.";
    return !model.found.size ? "No row or cluster matches." : model.rows.ids ? `${counted(model.hits.length, "row")} in ${clusters}` : clusters;
  });

  document.addEventListener("click", event => {
    const link = event.target.closest("a[href^='#cluster-']"), summary = event.target.closest("#tree summary");
    if (link) {
      event.preventDefault();
      pick({ chosen: Number(link.closest("[data-code]").dataset.code) }, true);
      if (!link.closest("#tree")) goToMap();
    } else if (summary) {
      const details = summary.parentElement;
      event.preventDefault();
      details.open = !details.open;
      const above = details.parentElement.closest("details"), shown = details.open ? details : above;
      pick({ family: shown ? Number(shown.dataset.family) : null }, true);
      if (!shown) map.look(0.5, 0.5, 1);
    }
  });
  document.addEventListener("keydown", event => event.key === "Escape" && !event.target.matches("input") && pick({}));
  const { caveat, titles: [across, up], kind } = model.map;
  const axes = ["neighbours", "axes", "earth"].includes(kind) ? [] : ["Across: ", isolated(across), ". Up: ", isolated(up), ". "];
  one("#caveat").append(...axes, caveat);
  listMoves();
  one("#search").addEventListener("focus", () => setTimeout(() => model.foldTexts()), { once: true });
}

addEventListener("DOMContentLoaded", () => {
  try {
    all("table:not(.scores, .matrix, .markers, .moves)").forEach(makeSortable);
    if (one("#data")) startDesk(one("#data").textContent);
    else onSearch(matches => `${counted(filterTables(matches, () => false), "line")} found`);
    addEventListener("beforeprint", () => all("details.folded").forEach(each => { each.open = true; }));
  } catch (error) {
    // A browser that is too old for the script still shows the whole page.
    document.documentElement.classList.remove("scripted");
    throw error;
  }
});
