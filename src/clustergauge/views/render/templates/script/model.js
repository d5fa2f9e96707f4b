// The clusters and rows that the page holds, and which of them the reader has chosen or searched for.
const NOISE = -1, SKIPPED = -2, STAYS = -2;

class Model {
  constructor(data) {
    Object.assign(this, data);
    const { rows, clusters } = data, column = place => Int32Array.from(rows.state, state => rows.states[state][place]);
    this.count = rows.state.length;
    [this.codes, this.parts, this.targets] = [0, 1, 2].map(column);
    this.names = [...clusters.names];
    // Each cluster's families, from the widest down.
    this.lineages = clusters.families.map(family => {
      const lineage = [];
      for (; family >= 0; family = data.families[family].parent) lineage.unshift(family);
      return lineage;
    });
    this.chosen = null; // a cluster's code
    this.family = null;
    this.search(null);
  }

  wordsOf(code) {
    return code === NOISE ? "" : this.names[code] || this.clusters.words[code];
  }

  // A label that is a word names its cluster well enough, but a number does not.
  titleOf(code) {
    if (code === NOISE) return ["noise", ""];
    const label = this.clusters.shown[code];
    return [label, this.names[code] || (/^\d+$/.test(label) ? this.clusters.words[code] : "")];
  }

  titled(code) {
    const [label, words] = this.titleOf(code);
    const span = make("span", {}, isolated(label), ...words ? [" (", isolated(words), ")"] : []);
    span.dataset.titled = code;
    return span;
  }

  inkOf(code, isDark) {
    return code === NOISE ? (isDark ? "#fff" : "#000") : this.inks[this.clusters.inks[code]][Number(isDark)];
  }

  // The largest side of a split keeps its cluster's colour, and the others get hues as far from it as can be.
  inkOfSide(side) {
    return `oklch(from ${this.inkOf(this.chosen, false)} ${side % 2 ? 0.62 : 0.74} 0.17 calc(h + ${side * 137.5}))`;
  }

  foldTexts() {
    const { ids, texts } = this.rows;
    return this.folded ??= ids?.map((id, row) => folded(texts ? `${id} ${texts[row]}` : id)) ?? [];
  }

  // Finds the rows that have the words, then those of the clusters that are so named. A whole id comes first.
  search(matches, query = "", describe = () => "") {
    this.isSearched = Boolean(matches);
    this.exact = [];
    this.hits = [];
    this.found = new Map(); // the clusters that were found, each with its number of hits
    if (matches) {
      const { labels } = this.clusters, named = new Set([...labels.keys()].filter(code => (
        folded(`cluster ${labels[code]}`) === folded(query) || matches(folded(`${labels[code]} ${this.wordsOf(code)} ${describe(code)}`)))));
      const texts = this.foldTexts(), id = folded(query), byWord = [], byName = [];
      if (id === "noise") named.add(NOISE);
      this.clusters.statuses.forEach((status, code) => status === id && named.add(code));
      const isMisfiled = row => id === "misfiled" && this.targets[row] >= 0 && this.codes[row] >= 0;
      const isExact = row => texts[row].startsWith(id) && folded(this.rows.ids[row]) === id;
      for (let row = 0; row < this.count; row++) {
        if (texts.length && matches(texts[row])) (isExact(row) ? this.exact : byWord).push(row);
        else if (named.has(this.codes[row]) || isMisfiled(row)) byName.push(row);
      }
      this.hits = this.exact.concat(byWord, byName);
      named.forEach(code => this.found.set(code, 0));
      this.hits.forEach(row => this.found.set(this.codes[row], (this.found.get(this.codes[row]) ?? 0) + 1));
    }
    this.light();
  }

  isPicked(code) {
    if (this.chosen !== null) return code === this.chosen;
    return this.family === null || (code >= 0 && this.lineages[code].includes(this.family));
  }

  // The lit rows are those that match both the search and the choice. With neither, `lit` is null.
  light() {
    const isPicking = this.chosen !== null || this.family !== null;
    const rows = this.isSearched ? this.hits : isPicking ? [...this.codes.keys()] : null;
    this.lit = rows?.filter(row => this.isPicked(this.codes[row])) ?? null;
  }

  // Returns a row's lines for a tip or a list: its name and cluster, its text, and what to do about it.
  describe(row, withCluster = true) {
    const { ids, texts, heading } = this.rows, code = this.codes[row], part = this.parts[row], target = this.targets[row];
    const where = withCluster && make("span", {}, ids && " · ", code !== NOISE && "cluster ", this.titled(code));
    return [
      make("span", {}, ids && `${heading} `, ids && isolated(String(ids[row]) || "missing"), where, part >= 0 && ` · side ${part + 1}`),
      texts?.[row] ? isolated(texts[row]) : null,
      target !== STAYS ? make("span", {}, "Belongs in ", this.titled(target), ".") : null,
    ];
  }
}
