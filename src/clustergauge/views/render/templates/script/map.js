// The map: drawing its rows, zooming and moving it, and finding a row by pointer or by key.
const REACH = 14; // pixels from the pointer within which a row is found
const MARGIN = 28; // pixels around the rows, for names and ticks
const MOST_ZOOM = 500;
const FEW_LIT = 1000; // No name may cover so few rows.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class RowMap {
  constructor(model, onPick) {
    Object.assign(this, { model, onPick, element: one("#map"), canvas: one("#map canvas"), tip: one("#tip") });
    this.mapped = [...model.codes.keys()].filter(row => model.rows.x[row] >= 0);
    this.dark = matchMedia("(prefers-color-scheme: dark)");
    this.names = new Names(model, this);
    this.current = null; // the row that has the tip
    this.view = { x: 0.5, y: 0.5, zoom: 1 }; // its centre, in shares of the map's sides
    this.listen();
    this.measure();
    new ResizeObserver(() => this.measure()).observe(this.element);
    this.dark.addEventListener("change", () => this.redraw());
  }

  measure() {
    const { aspect, extent } = this.model.map;
    if (!this.element.clientWidth) return; // It is hidden while the page is printed.
    [this.width, this.height] = [this.element.clientWidth, this.element.clientHeight];
    [this.across, this.up] = [this.width - 2 * MARGIN, this.height - 2 * MARGIN];
    if (aspect) {
      const unit = Math.min(this.across / extent[0], this.up / extent[1] / aspect);
      [this.across, this.up] = [unit * extent[0], unit * extent[1] * aspect];
    }
    this.redraw();
  }

  toX(x) { return this.width / 2 + (x / this.model.map.grid - this.view.x) * this.across * this.view.zoom; }
  toY(y) { return this.height / 2 - (y / this.model.map.grid - this.view.y) * this.up * this.view.zoom; }
  spotOf(row) { return [this.toX(this.model.rows.x[row]), this.toY(this.model.rows.y[row])]; }
  shows(x, y, inset = 0) { return x >= inset && y >= inset && x <= this.width - inset && y <= this.height - inset; }
  litRows() { return this.model.lit?.filter(row => this.model.rows.x[row] >= 0); }

  look(x, y, zoom) {
    zoom = clamp(zoom, 1, MOST_ZOOM);
    // At full size the map is centred, and the nearer the view is, the farther it may move.
    const reach = Math.min(0.5, zoom - 1);
    this.view = { x: clamp(x, 0.5 - reach, 0.5 + reach), y: clamp(y, 0.5 - reach, 0.5 + reach), zoom };
    this.element.classList.toggle("zoomed", zoom > 1);
    this.redraw();
  }

  moveBy(right, down) {
    const { x, y, zoom } = this.view;
    this.look(x - right / this.across / zoom, y + down / this.up / zoom, zoom);
  }

  zoomBy(factor, [left, top] = [this.width / 2, this.height / 2]) {
    const { x, y, zoom } = this.view, next = clamp(zoom * factor, 1, MOST_ZOOM), shift = 1 / zoom - 1 / next;
    this.look(x + (left - this.width / 2) / this.across * shift, y - (top - this.height / 2) / this.up * shift, next);
  }

  // Frames the lit rows, less a few strays, at no more than this zoom.
  frame(mostZoom) {
    const rows = this.litRows();
    if (!rows?.length) return;
    const [[left, right], [bottom, top]] = [this.model.rows.x, this.model.rows.y].map(values => {
      const sorted = Float64Array.from(rows, row => values[row] / this.model.map.grid).sort(), strays = Math.floor(rows.length / 20);
      return [sorted[strays], sorted.at(-1 - strays)];
    });
    this.look((left + right) / 2, (bottom + top) / 2, Math.min(mostZoom, 0.8 / Math.max(right - left, top - bottom)));
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw() {
    const { canvas, model } = this, pen = canvas.getContext("2d"), lit = this.litRows();
    const style = getComputedStyle(this.element);
    [canvas.width, canvas.height] = [this.width, this.height].map(side => Math.round(side * devicePixelRatio));
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = clamp(Math.sqrt(this.width * this.height / this.mapped.length * this.view.zoom) / 4, 0.7, 4);
    this.drawRows(pen, this.mapped, radius, 0.8);
    pen.strokeStyle = style.color;
    if (lit) {
      Object.assign(pen, { fillStyle: style.getPropertyValue("--paper"), globalAlpha: 0.84 }).fillRect(0, 0, this.width, this.height);
      const litRadius = Math.max(radius, clamp(50 / Math.sqrt(lit.length), 1, 3.5));
      this.drawRows(pen, lit, litRadius, 1, model.chosen !== null);
      if (model.chosen !== null) this.ring(pen, lit.filter(row => model.targets[row] >= 0), litRadius + 1.5, 1);
    }
    this.ring(pen, model.exact.filter(row => model.rows.x[row] >= 0), 7, 2);
    if (!["neighbours", "axes"].includes(model.map.kind)) this.drawTicks(pen, style);
    if (this.isPinned && model.rows.x[this.current] >= 0) this.ring(pen, [this.current], 7, 2.5);
    this.names.place(model.chosen !== null || lit?.length < FEW_LIT ? lit : []);
    this.placeTip();
  }

  drawRows(pen, rows, radius, opacity, bySide = false) {
    const { rows: { x, y }, codes, parts } = this.model, byInk = new Map([[NOISE, []]]); // The noise lies under the clusters.
    for (const row of rows) {
      const left = this.toX(x[row]), top = this.toY(y[row]), side = bySide ? parts[row] : 0;
      const ink = side > 0 ? this.model.inkOfSide(side) : codes[row];
      if (this.shows(left, top, -radius)) (byInk.get(ink) ?? byInk.set(ink, []).get(ink)).push(left, top);
    }
    for (const [ink, spots] of byInk) {
      const isFaint = ink === NOISE && opacity < 1, size = radius * (isFaint ? 0.7 : 1);
      pen.fillStyle = typeof ink === "string" ? ink : this.model.inkOf(ink, this.dark.matches);
      pen.globalAlpha = opacity * (isFaint ? 0.7 : 1);
      for (let at = 0; at < spots.length; at += 2) {
        // A tiny square looks like a disc, and is drawn several times as fast.
        if (size < 1.8) {
          pen.fillRect(spots[at] - size, spots[at + 1] - size, 2 * size, 2 * size);
        } else {
          pen.beginPath();
          pen.arc(spots[at], spots[at + 1], size, 0, 2 * Math.PI);
          pen.fill();
        }
      }
    }
    pen.globalAlpha = 1;
  }

  ring(pen, rows, radius, thickness) {
    pen.lineWidth = thickness;
    for (const row of rows) {
      pen.beginPath();
      pen.arc(...this.spotOf(row), radius, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  drawTicks(pen, style) {
    const { low, extent, grid, kind } = this.model.map, { x, y, zoom } = this.view;
    Object.assign(pen, { font: `11px ${style.fontFamily}`, fillStyle: style.getPropertyValue("--faint"), textBaseline: "middle" });
    [[x, this.width / this.across, this.width], [y, this.height / this.up, this.height]].forEach(([centre, sides, pixels], axis) => {
      const span = extent[axis] * sides / zoom, middle = low[axis] + extent[axis] * centre;
      const least = span / pixels * 80, isCoarse = kind === "earth" && least > 10;
      // Steps of longitude must divide 360, or the ticks past the date line would be odd numbers.
      const power = isCoarse ? 10 : 10 ** Math.floor(Math.log10(least)), multiples = isCoarse ? [2, 3, 6, 9, 18, 36] : [1, 2, 5, 10];
      const step = power * (multiples.find(each => each * power >= least) ?? 36), first = Math.ceil((middle - span / 2) / step);
      pen.textAlign = axis ? "left" : "center";
      for (let tick = 0; tick <= span / step; tick++) {
        const value = (first + tick) * step, at = (value - low[axis]) / extent[axis] * grid;
        const shown = kind === "earth" && !axis ? (value + 540) % 360 - 180 : value;
        const text = `${Number(shown.toPrecision(12))}${kind === "earth" ? "°" : ""}`;
        const [left, top] = axis ? [4, this.toY(at)] : [this.toX(at), this.height - 9];
        const inset = axis ? 20 : pen.measureText(text).width / 2 + 2, along = axis ? top : left;
        const isOnEarth = kind !== "earth" || !axis || Math.abs(value) <= 90;
        if (isOnEarth && along > inset && along < pixels - inset) pen.fillText(text, left, top);
      }
    });
  }

  // Returns the row with the least cost, which is worked out from its offset to the spot.
  cheapest(rows, [left, top], costOf) {
    const { x, y } = this.model.rows;
    let best = null, least = Infinity;
    for (const row of rows) {
      const cost = costOf(this.toX(x[row]) - left, this.toY(y[row]) - top);
      if (cost < least) [best, least] = [row, cost];
    }
    return best;
  }

  // A lit row wins over any other within reach.
  rowAt(spot) {
    const costOf = (right, down) => right * right + down * down < REACH * REACH ? right * right + down * down : Infinity;
    return this.cheapest(this.litRows() ?? [], spot, costOf) ?? this.cheapest(this.mapped, spot, costOf);
  }

  step([right, down]) {
    const rows = this.litRows() ?? this.mapped;
    if (!rows.includes(this.current)) return this.show(this.cheapest(rows, [this.width / 2, this.height / 2], Math.hypot));
    this.show(this.cheapest(rows, this.spotOf(this.current), (x, y) => {
      const ahead = x * right + y * down;
      return ahead > 0 ? ahead + 2 * Math.abs(x * down + y * right) : Infinity;
    }) ?? this.current);
  }

  // Rings a row, and moves the map to it if need be.
  show(row) {
    const { x, y } = this.model.rows, { grid } = this.model.map;
    this.point(row, true);
    if (x[row] >= 0 && !this.shows(...this.spotOf(row), REACH)) this.look(x[row] / grid, y[row] / grid, this.view.zoom);
  }

  point(row, isPinned = false) {
    if (row === this.current && !isPinned) return;
    if (isPinned || this.isPinned) this.redraw();
    [this.current, this.isPinned] = [row, isPinned && row !== null];
    const lines = row === null ? [] : [...this.model.describe(row), this.model.rows.x[row] < 0 && "It is not on the map."];
    this.tip.replaceChildren(...lines.filter(Boolean).map(line => make("div", {}, line)));
    this.placeTip();
  }

  placeTip() {
    if (this.current === null) return;
    const { offsetWidth, offsetHeight, style } = this.tip;
    const [x, y] = this.model.rows.x[this.current] < 0 ? [0, 0] : this.spotOf(this.current);
    style.left = `${clamp(x - offsetWidth / 2, 0, this.width - offsetWidth)}px`;
    style.top = `${clamp(y > this.height / 2 ? y - offsetHeight - REACH : y + REACH, 0, this.height - offsetHeight)}px`;
  }

  listen() {
    const { element } = this, pressed = new Map();
    const spotOf = event => {
      const box = this.canvas.getBoundingClientRect();
      return [event.clientX - box.left, event.clientY - box.top];
    };
    let dragged = 0, scrolledAt = -Infinity;
    element.addEventListener("pointerdown", event => {
      if (!pressed.size) dragged = 0;
      if (!event.button && !event.target.closest("#zoom")) pressed.set(event.pointerId, spotOf(event));
    });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, event => pressed.delete(event.pointerId));
    addEventListener("pointermove", event => {
      const from = pressed.get(event.pointerId);
      if (!from) return;
      const to = spotOf(event), other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
      const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      pressed.set(event.pointerId, to);
      dragged += distance(from, to);
      if (other) this.zoomBy(distance(to, other) / distance(from, other) || 1, other);
      else this.moveBy(to[0] - from[0], to[1] - from[1]);
    });
    element.addEventListener("pointermove", event => {
      if (!pressed.size) this.point(event.target === this.canvas ? this.rowAt(spotOf(event)) : null);
    });
    element.addEventListener("pointerleave", () => this.isPinned || this.point(null));
    // The click that ends a drag chooses nothing.
    element.addEventListener("click", event => event.detail && dragged > 5 && event.stopPropagation(), true);
    this.canvas.addEventListener("click", event => this.pick(this.rowAt(spotOf(event))));
    addEventListener("scroll", event => { scrolledAt = event.timeStamp; });
    element.addEventListener("wheel", event => {
      // A reader who is scrolling past the map goes on scrolling.
      if (event.timeStamp - scrolledAt < 200 || (event.deltaY > 0 && this.view.zoom === 1 && !event.ctrlKey)) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY * (event.deltaMode || event.ctrlKey ? 10 : 1), -150, 150) / 350), spotOf(event));
    }, { passive: false });
    const keys = { "+": () => this.zoomBy(1.6), "-": () => this.zoomBy(1 / 1.6), 0: () => this.look(0.5, 0.5, 1) };
    all("#zoom button").forEach((button, place) => { button.onclick = keys["+-0"[place]]; });
    element.addEventListener("keydown", event => {
      const arrow = ARROWS[event.key], act = keys[event.key === "=" ? "+" : event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (arrow && event.shiftKey) this.moveBy(-60 * arrow[0], -60 * arrow[1]);
      else if (arrow) this.step(arrow);
      else if (act) act();
      else if (event.key === "Enter" && event.target === element) this.pick(this.current);
      else return;
      event.preventDefault();
    });
  }

  pick(row) {
    this.onPick({ chosen: row === null ? null : this.model.codes[row] });
    this.point(row, true);
  }
}
