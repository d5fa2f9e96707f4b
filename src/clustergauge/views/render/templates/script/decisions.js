// The reader's decisions: taking them, keeping them in this browser, and saving them as files.
class Decisions {
  constructor(model, source, onRename) {
    Object.assign(this, { model, onRename, answers: new Map(), confidence: new Map() });
    model.rows.moves.forEach((row, place) => this.confidence.set(row, model.rows.confidence[place]));
    // Decisions belong to this very page, so they are kept under a hash of its data.
    let hash = 0;
    for (let at = 0; at < source.length; at++) hash = Math.imul(hash, 31) + source.charCodeAt(at) | 0;
    this.key = `clustergauge ${source.length} ${hash}`;
    this.canLabel = !model.rows.whyNoLabels;
    this.restore();
    // Another tab may have the same page open.
    addEventListener("storage", event => event.key === this.key && this.restore());
    addEventListener("beforeunload", event => this.isAtRisk && event.preventDefault());
    this.stepLines = all("table.steps tbody tr");
    this.stepLines.forEach((line, place) => this.retitle(line, model.steps[place]));
    if (this.canLabel && this.stepLines.length) this.addToSteps();
    if (one("table.moves")) this.replaceMoves();
    if (!one("#save")) return;
    one("#save-labels").onclick = () => this.download("labels.csv", this.labelLines());
    one("#save-names").onclick = () => this.download("names.csv", this.nameLines());
    one("#forget").onclick = () => confirm("Clear all your decisions and names?") && this.adopt({}, true);
    one("#save-labels").disabled = !this.canLabel;
    if (!this.canLabel) one("#saving").prepend(`${model.rows.whyNoLabels} `);
    else if (!model.rows.idColumn) one("#saving").prepend("This page lacks some rows' ids, so the labels come without ids, in the data's order. ");
  }

  restore() {
    let kept = null;
    try {
      kept = JSON.parse(localStorage.getItem(this.key));
    } catch { /* A browser may refuse storage to a local file. */ }
    this.adopt(kept ?? {}, false);
  }

  adopt({ answers = [], names = [] }, isNew) {
    const { model } = this, before = model.names;
    this.answers = new Map(answers);
    model.names = Object.assign([...model.clusters.names], Object.fromEntries(names));
    model.names.forEach((name, code) => name !== before[code] && this.onRename(code));
    this.changed(isNew);
  }

  changed(isNew = true) {
    const { model } = this, names = [...model.names.entries()].filter(([code, name]) => name !== model.clusters.names[code]);
    const count = this.answers.size + names.length;
    if (isNew) {
      try {
        if (count) localStorage.setItem(this.key, JSON.stringify({ answers: [...this.answers], names }));
        else localStorage.removeItem(this.key);
      } catch {
        this.isAtRisk = count > 0;
      }
    }
    all(".choice").forEach(choice => this.mark(choice));
    if (!one("#save")) return;
    const accepted = [...this.answers.values()].filter(Boolean).length;
    const changes = accepted ? this.outcomes().filter(([code, outcome]) => code !== outcome).length : 0;
    one("#decided").textContent = !count ? "Accept a step, or choose a cluster and give it a name." :
      `${thousands(accepted)} accepted, ${thousands(this.answers.size - accepted)} rejected and ${thousands(names.length)} renamed. ` +
      `The label changes for ${counted(changes, "row")}.`;
    Object.assign(one("#to-save"), { hidden: !count, textContent: `Save ${counted(count, "decision")}` });
    one("#forget").disabled = !count;
    one("#save-names").disabled = !model.names.some(Boolean);
  }

  rename(code, name) {
    this.model.names[code] = name.trim().replace(/\s+/g, " ");
    this.onRename(code);
    this.changed();
  }

  // A key is "s" and the place of a step, or "r" and that of a row. An answer of undefined withdraws it.
  answer(keys, answer) {
    keys.forEach(key => answer === undefined ? this.answers.delete(key) : this.answers.set(key, answer));
    this.changed();
  }

  choice(key, about) {
    if (!this.canLabel) return null;
    const button = (words, answer) => make("button", {
      ariaLabel: `${words}: ${about}`, onclick: () => this.answer([key], this.answers.get(key) === answer ? undefined : answer),
    }, words);
    return this.mark(make("span", { className: "choice", key }, button("Accept", true), button("Reject", false)));
  }

  mark(choice) {
    const [accept, reject] = choice.children, answer = this.answers.get(choice.key);
    [accept.ariaPressed, reject.ariaPressed] = [answer === true, answer === false];
    return choice;
  }

  forAll(keysOf) {
    const button = (words, answer) => make("button", { onclick: () => this.answer(keysOf(), answer) }, words);
    return make("p", { className: "buttons" }, button("Accept all", true), button("Reject all", false), button("Reset all"), make("small", {}, "A search narrows what these apply to."));
  }

  // The written titles would not follow a new name.
  retitle(line, { kind, code, partner }) {
    const link = line.querySelector("a");
    link.replaceChildren(link.firstElementChild, this.model.titled(code));
    if (kind === "merge") line.cells[1].replaceChildren("Merge with ", this.model.titled(partner));
  }

  addToSteps() {
    const table = one("table.steps");
    table.tHead.rows[0].append(make("th", { className: "live words", scope: "col" }, "Decision"));
    this.stepLines.forEach((line, place) => line.append(
      make("td", { className: "live decision" }, this.choice(`s${place}`, `${line.cells[0].textContent.trim()}, ${line.cells[1].textContent}`))));
    table.closest(".tabled").before(this.forAll(() => this.stepLines.flatMap((line, place) => line.hidden ? [] : `s${place}`)));
  }

  // The written table has only the first rows to move, so on a screen one that reaches them all takes its place.
  replaceMoves() {
    const written = one("table.moves").closest(".tabled"), live = written.cloneNode(true);
    written.classList.add("on-paper");
    live.classList.add("live");
    live.querySelector("p")?.remove();
    const { texts, heading } = this.model.rows;
    this.headings = [heading, texts && "Text", "Is in", "Belongs in", "Fit where it is", this.canLabel && "Decision"];
    live.querySelector("thead tr").replaceChildren(...this.headings.filter(Boolean).map(
      words => make("th", { className: words === "Fit where it is" ? "number" : "words", scope: "col" }, words)));
    this.moves = { body: live.querySelector("tbody"), footer: live.appendChild(make("p", { className: "aside" })) };
    this.moves.body.parentElement.classList.add("wide");
    if (this.canLabel) live.prepend(this.forAll(() => this.listedMoves.map(row => `r${row}`)));
    written.after(live);
  }

  listMoves(onShow) {
    if (!this.moves) return;
    const { model } = this, { moves, ids, texts, lacks } = model.rows, hits = new Set(model.hits);
    this.listedMoves = moves.filter(row => !model.isSearched || hits.has(row));
    const more = paged(this.moves.body, this.listedMoves, row => {
      const id = String(ids[row]);
      const cells = [
        ["words id", make("button", { className: "link", title: "Show it on the map", onclick: () => onShow(row) }, isolated(id))],
        ["words long", texts?.[row] && isolated(texts[row])],
        ["words", model.titled(model.codes[row])],
        ["words", model.titled(model.targets[row])],
        ["number", this.confidence.get(row)],
        ["decision", this.choice(`r${row}`, `move ${id}`)],
      ];
      return make("tr", {}, ...cells.map(([className, content], place) => {
        const cell = make("td", { className }, content);
        cell.dataset.heading = this.headings[place];
        return this.headings[place] && cell;
      }));
    }, 200);
    const count = model.isSearched ? `The search matches ${thousands(this.listedMoves.length)} of the ` : "";
    this.moves.footer.replaceChildren(`${count}${counted(moves.length, "row")} to move. ${lacks} `, more);
  }

  // Returns, for each cluster, the one whose label it has after the accepted merges: a named one, or else the largest.
  heirs() {
    const { names, clusters: { sizes }, steps } = this.model, heirs = [...sizes.keys()];
    const heirOf = code => heirs[code] === code ? code : heirs[code] = heirOf(heirs[code]);
    steps.forEach(({ kind, code, partner }, place) => {
      if (kind !== "merge" || !this.answers.get(`s${place}`)) return;
      const [first, second] = [code, partner].map(heirOf).sort((a, b) => !names[a] - !names[b] || sizes[b] - sizes[a] || a - b);
      heirs[second] = first;
    });
    return heirs.map((_, code) => heirOf(code));
  }

  // Returns each input row's code and outcome. An outcome is a code, or the label of a new cluster.
  outcomes() {
    const { rows, steps } = this.model, { states, state, positions } = rows.input ?? rows, heirs = this.heirs();
    const accepted = new Map(steps.filter((step, place) => step.kind !== "merge" && this.answers.get(`s${place}`)).map(step => [step.code, step]));
    const outcomeOf = ([code, part, target], answer) => {
      const step = accepted.get(code), isMoved = target !== STAYS && (answer ?? step?.kind === "dissolve");
      if (!isMoved && part > 0 && step?.kind === "split") return [code, step.sides[part - 1]];
      return [code, heirs[isMoved ? target : code] ?? (isMoved ? target : code)];
    };
    const usual = states.map(each => outcomeOf(each)), found = state.map(place => usual[place]);
    for (const [key, answer] of this.answers) {
      const row = Number(key.slice(1)), position = positions?.[row] ?? row;
      if (key[0] === "r") found[position] = outcomeOf(states[state[position]], answer);
    }
    return found;
  }

  labelLines() {
    const { rows: { ids, idColumn, skippedIds }, clusters: { labels } } = this.model;
    let used = 0, skipped = 0;
    // A blank line could be taken for no row at all, so a skipped row's label is spelt out where it stands alone.
    const labelOf = outcome => typeof outcome === "string" ? outcome : outcome === SKIPPED ? (idColumn ? "" : "NA") : labels[outcome] ?? "-1";
    const lines = this.outcomes().map(([code, outcome]) => (
      idColumn ? [code === SKIPPED ? skippedIds[skipped++] : ids[used++], labelOf(outcome)] : [labelOf(outcome)]));
    return [idColumn ? [idColumn, "label"] : ["label"]].concat(lines);
  }

  // Every cluster that is left has a line, so that the file is also a form for naming the others.
  nameLines() {
    const { names, clusters: { labels } } = this.model;
    const left = new Set(this.canLabel ? this.outcomes().map(([, outcome]) => outcome) : labels.keys());
    const kept = [...labels.keys()].filter(code => left.has(code)).map(code => [labels[code], names[code]]);
    return [["label", "title"], ...kept, ...[...left].filter(each => typeof each === "string").map(label => [label, ""])];
  }

  download(name, lines) {
    const [formula, harmless] = this.model.formula, starts = new RegExp(`^(?:${formula})`), isSafe = new RegExp(`^(?:${harmless})$`);
    const cellOf = value => {
      // The apostrophe keeps a spreadsheet from running the text, and clustergauge drops it again.
      const text = starts.test(value) && !isSafe.test(value) ? `'${value}` : String(value);
      return /[",;|\s]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    };
    // Excel needs the byte order mark to read UTF-8.
    const file = new Blob(["\ufeff", lines.map(line => `${line.map(cellOf).join(",")}\n`).join("")], { type: "text/csv" });
    make("a", { href: URL.createObjectURL(file), download: name }).click();
    if (name === "labels.csv" || !this.canLabel) this.isAtRisk = false;
  }
}
