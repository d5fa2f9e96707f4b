// The names on the map: of families where clusters are too many to read, and of clusters as the view gets nearer.
const ROOM_FOR_A_NAME = 6500; // square pixels
const MOST_LETTERS = 26;
const NAME_HEIGHT = 18, CELL = 6; // pixels
// A name tries these offsets from its anchor, in its own half widths and its heights.
const OFFSETS = [[0, -1], [0, 1], [1.2, 0], [-1.2, 0], [0, -2], [0, 2], [1, -1], [-1, 1], [1, 1], [-1, -1], [0, -3], [0, 3]];

class Names {
  constructor(model, map) {
    Object.assign(this, { model, map, layer: one("#names"), buttons: new Map(), ruler: make("canvas").getContext("2d") });
    this.font = getComputedStyle(this.layer).fontFamily;
  }

  // Returns the names to try, the most important first.
  wanted() {
    const { model, map } = this, { anchors, sizes } = model.clusters;
    const room = map.width * map.height / ROOM_FOR_A_NAME;
    const isSeen = anchor => anchor && map.shows(map.toX(anchor[0]), map.toY(anchor[1]));
    const isCandidate = code => (!model.isSearched || model.found.has(code)) && (model.chosen !== null || model.isPicked(code));
    const codes = [...anchors.keys()].filter(code => isCandidate(code) && isSeen(anchors[code]));
    const ofCluster = code => ({ key: `c${code}`, code, anchor: anchors[code], size: code === model.chosen ? Infinity : model.found.get(code) ?? sizes[code] });
    let names = codes.map(ofCluster);
    // Bare numbers take little room, and say more than a family's list of numbers would.
    const most = codes.some(code => model.titleOf(code).join("").length > 4) ? room : 3 * room;
    for (let depth = Math.max(...codes.map(code => model.lineages[code].length)) - 1; depth >= 0 && names.length > most; depth--) {
      if (model.isSearched || model.chosen !== null) break;
      const byKey = new Map();
      for (const code of codes) {
        const family = model.lineages[code][depth], { anchor, size } = model.families[family] ?? {};
        // The chosen family is already known, so its members are named.
        const isWithin = family !== undefined && (model.family === null || model.lineages[code].indexOf(model.family) < depth);
        const name = isWithin ? { key: `f${family}`, family, size, anchor: isSeen(anchor) ? anchor : anchors[code] } : ofCluster(code);
        if (!byKey.has(name.key)) byKey.set(name.key, name);
      }
      names = [...byKey.values()];
    }
    return names.sort((a, b) => b.size - a.size || 0).slice(0, model.isSearched ? most / 3 : most);
  }

  // Returns the ways to write a name, the longest first. Each is a label and some words.
  spellings({ code, family }) {
    const [label, words] = family === undefined ? this.model.titleOf(code) : ["", this.model.families[family].title];
    const phrases = words.split(", "), two = phrases.slice(0, 2).join(", ");
    const isList = family !== undefined && / and [\d,]+ more$/.test(words);
    const options = isList ? [words] : [two.length <= MOST_LETTERS && two, (phrases[0].length <= MOST_LETTERS + 10 || !label) && phrases[0]];
    return [...options.filter(Boolean).map(each => [label, each]), ...label ? [[label, ""]] : []];
  }

  // Places the names so that none covers another, or any of the rows `keptClear`.
  place(keptClear) {
    const { map } = this, cellOf = (x, y) => Math.floor(x / CELL) + 4096 * Math.floor(y / CELL);
    const covered = new Set(keptClear.map(row => cellOf(...map.spotOf(row)))), shown = new Set();
    const boxes = [{ left: map.width - 130, top: 0, width: 130, height: 44 }]; // the buttons that zoom
    const isFree = ({ left, top, width, height }) => {
      if (!map.shows(left, top) || !map.shows(left + width, top + height)) return false;
      if (boxes.some(box => left < box.left + box.width && box.left < left + width && top < box.top + box.height && box.top < top + height)) return false;
      for (let x = left - CELL; covered.size && x < left + width + 2 * CELL; x += CELL) {
        for (let y = top - CELL; y < top + height + 2 * CELL; y += CELL) if (covered.has(cellOf(x, y))) return false;
      }
      return true;
    };
    const names = this.wanted();
    // No name may hide the heart of another's cluster.
    boxes.push(...names.map(({ anchor: [x, y] }) => ({ left: map.toX(x) - 4, top: map.toY(y) - 4, width: 8, height: 8 })));
    for (const name of names) {
      const x = map.toX(name.anchor[0]), y = map.toY(name.anchor[1]), isChosen = name.code === this.model.chosen;
      this.ruler.font = `700 ${name.family === undefined ? 12 : 13}px ${this.font}`;
      const places = this.spellings(name).flatMap(parts => {
        const width = this.ruler.measureText(parts.join(" ").trim()).width + 8;
        return OFFSETS.map(([right, down]) => (
          { parts, left: x + (right - 1) * width / 2, top: y + (down - 0.5) * NAME_HEIGHT, width, height: NAME_HEIGHT }));
      });
      // The chosen cluster's name lets the pointer through, so it may lie on its rows.
      const box = places.find(isFree) ?? (isChosen ? places[0] : null);
      if (!box) continue;
      boxes.push(box);
      shown.add(name.key);
      this.write(name, box, isChosen);
    }
    for (const [key, button] of this.buttons) {
      if (shown.has(key)) continue;
      if (button === document.activeElement) map.element.focus();
      button.remove();
      this.buttons.delete(key);
    }
  }

  write({ key, code, family }, { parts: [label, words], left, top }, isChosen) {
    // The tree offers the same choices to the keyboard, without a stop at each name.
    const onclick = () => this.map.onPick(family === undefined ? { chosen: code } : { family }, family !== undefined);
    const button = this.buttons.get(key) ?? this.layer.appendChild(make("button", { tabIndex: -1, onclick }));
    this.buttons.set(key, button);
    button.className = family !== undefined ? "family" : isChosen ? "chosen" : this.model.chosen === null ? "" : "other";
    button.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
    if (button.textContent !== `${label} ${words}`.trim()) {
      button.replaceChildren(...[label && isolated(label), label && words && " ", words && isolated(words)].filter(Boolean));
    }
  }
}
