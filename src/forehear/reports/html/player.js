// The player: the sound, the stretch in view, and what the mouse, fingers and keys do to them.
// A "place" is on the time axis. It is the sound's time in seconds, unless the axis counts steps.

const LEAD_IN_S = 2, LEAD_IN_STEPS = 6, LONGEST_LEAD_IN_S = 8, FOLLOW_ON_S = 1, MOMENT_VIEW_S = 12;
const DRAG_PX = 6;
const byId = (id) => document.getElementById(id);

class Player {
  constructor(data) {
    Object.assign(this, data);
    const sound = new Blob([bytesOf(byId("audio").textContent)], { type: "audio/webm" });
    this.audio = element("audio", "", document.body);
    this.audio.src = URL.createObjectURL(sound);
    this.whole = { start: this.places[0], end: this.places.at(-1) };
    this.view = { ...this.whole };
    this.place = this.whole.start;
    this.hovered = this.stopAt = null;

    const chartsIn = (node, charts, section) =>
      [...node.querySelectorAll(".chart")].map((figure, n) => new Chart(figure, charts[n], section));
    this.charts = chartsIn(byId("top"), data.top, this.sections[0]);
    this.moments = [];
    document.querySelectorAll("section").forEach((node, n) => {
      const section = this.sections[n], charts = chartsIn(node, section.charts, section);
      section.main = charts.findLast((chart) => !chart.figure.closest(".further"));
      this.charts.push(...charts);
      node.querySelectorAll("nav button").forEach((button) => this.addMoment(button, section));
    });
    this.gutter = this.widestLabel() + 10;
    document.querySelector("main").style.setProperty("--gutter", `${this.gutter}px`);
    this.buildTransport();
    this.listen();
  }

  widestLabel() {
    const context = document.createElement("canvas").getContext("2d");
    context.font = `11px ${FONT}`;
    const labels = this.charts.flatMap(({ ticks, rescales }) => ticks.map(([, text]) => text + (rescales ? ".00" : "")));
    return Math.ceil(Math.max(...["−0.005", ...labels].map((text) => context.measureText(text).width)));
  }

  addMoment(button, section) {
    const place = Number(button.dataset.place), moment = { button, place, section };
    button.querySelector("time").textContent = this.written(place);
    button.title = [...button.querySelectorAll("small span")].map((span) => span.textContent).join("\n");
    button.addEventListener("click", () => this.playMoment(moment));
    moment.badge = section.main.surface.appendChild(button.querySelector(".rank").cloneNode(true));
    this.moments.push(moment);
  }

  buildTransport() {
    this.ruler = new Plot(byId("ruler"), { gutter: this.gutter, bottom: 24 });
    const isLong = this.inSeconds && this.whole.end >= 60;
    this.ticker = new Bokeh.FixedTicker({ ticks: [] });
    this.tickGaps = isLong ? [15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200] : [];
    this.ruler.axis("below", this.ticker, (tick) => this.written(tick, this.tickDecimals, true));
    this.ruler.path("line", {});
    this.overview = new Plot(byId("overview").firstElementChild, {});
    this.outline = this.overview.path("patch", { fill_color: "#8d99a4", line_color: null });
    this.shown = Promise.all([this.ruler.show(), this.overview.show()]);
    byId("length").textContent = `/ ${this.written(this.whole.end, isLong ? 0 : 1)}`;
    Object.assign(byId("overview"), { ariaValueMin: this.whole.start, ariaValueMax: this.whole.end });
  }

  /** Write a place as a time, with minutes and hours if the sound has any, or as a step. */
  written(place, decimals = 2, isTick = false) {
    if (!this.inSeconds) return `${isTick ? "" : "step "}${Math.floor(place + 1e-4)}`;
    if (this.whole.end < 60 || place < 0) return place.toFixed(decimals) + (isTick ? "" : " s");
    const time = Number(place.toFixed(decimals)), minutes = Math.floor(time / 60);
    const seconds = (time - 60 * minutes).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
    const hours = Math.floor(minutes / 60);
    return hours ? `${hours}:${String(minutes % 60).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
  }

  get span() {
    return this.view.end - this.view.start;
  }

  timeOf(place) {
    return interpolated(place, this.places, this.times);
  }

  placeOf(time) {
    return interpolated(time, this.times, this.places);
  }

  // The sound

  async play() {
    if (this.place >= this.whole.end - 1e-3) this.seek(this.whole.start);
    this.follows = true;
    await this.audio.play().catch((error) => error.name === "AbortError" || fail("This browser cannot play the sound."));
  }

  toggle() {
    this.stopAt = null;
    if (this.audio.paused) this.play();
    else this.audio.pause();
  }

  seek(place) {
    this.place = clamp(place, this.whole.start, this.whole.end);
    this.audio.currentTime = this.timeOf(this.place);
    this.stopAt = null;
    this.follows = true;
    this.reveal();
    this.refresh();
  }

  /** Play a moment with what led up to it, and then stop. */
  playMoment(moment) {
    const { place, button, section: { steps, stops, groups } } = moment, time = this.timeOf(place);
    const earlier = stops ? this.timeOf(steps[Math.max(lastUpTo(steps, place) - LEAD_IN_STEPS, 0)]) : time;
    const start = this.placeOf(clamp(earlier, time - LONGEST_LEAD_IN_S, time - LEAD_IN_S));
    const from = Math.max(start, groups[lastUpTo(groups, place)] ?? start);
    const to = this.placeOf(time + FOLLOW_ON_S);
    const around = this.placeOf(time + MOMENT_VIEW_S / 2) - this.placeOf(time - MOMENT_VIEW_S / 2);
    const span = Math.max(this.span > 3 * around ? around : this.span, 1.2 * (to - from));
    if (span !== this.span || from < this.view.start || to > this.view.end) this.show((from + to - span) / 2, span);
    this.current?.button.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    this.current = moment;
    this.seek(from);
    this.stopAt = time + FOLLOW_ON_S;
    this.play();
  }

  playNext(by) {
    const count = this.moments.length, n = this.current ? this.moments.indexOf(this.current) + by : 0;
    if (count) this.playMoment(this.moments[(n + count) % count]);
  }

  stepBy(by) {
    const { steps, main } = this.sections[0];
    const step = main.stepAt(this.place), now = steps[step] ?? (step < 0 ? -Infinity : Infinity);
    this.seek(steps[by > 0 ? lastUpTo(steps, now) + 1 : lastUpTo(steps, now - 1e-7)] ?? this.place);
  }

  // The view

  show(start, span) {
    const all = this.whole.end - this.whole.start;
    span = clamp(span, Math.min(this.inSeconds ? 0.1 : 4, all), all);
    start = clamp(start, this.whole.start, this.whole.end - span);
    this.view = { start, end: start + span };
    this.follows = start <= this.place && this.place <= start + span;
    this.refresh();
  }

  showAll() {
    this.show(-Infinity, Infinity);
  }

  zoom(factor, about) {
    const isInView = this.view.start <= this.place && this.place <= this.view.end;
    about ??= isInView ? this.place : this.view.start + this.span / 2;
    this.show(about - (about - this.view.start) / factor, this.span / factor);
  }

  /** Turn the page if the cursor has left it. */
  reveal() {
    if (this.place < this.view.start || this.place > this.view.end) this.show(this.place - 0.1 * this.span, this.span);
  }

  refresh() {
    this.frame ??= requestAnimationFrame(() => {
      if (!this.audio.paused) this.advance();
      this.draw();
      this.frame = null;
      if (!this.audio.paused) this.refresh();
    });
  }

  advance() {
    this.place = this.placeOf(this.audio.currentTime);
    if (this.stopAt !== null && this.audio.currentTime >= this.stopAt) this.audio.pause();
    if (this.follows && this.place > this.view.end) this.reveal();
  }

  draw() {
    const { view, whole, pixels, span } = this;
    if (!pixels) return;
    const pixelOf = (place) => clamp((pixels * (place - view.start)) / span, -50, pixels + 50);
    const share = (place) => (place - whole.start) / (whole.end - whole.start);
    const state = `${view.start} ${view.end} ${pixels}`;
    if (state !== this.state) {
      this.state = state;
      this.drawRuler();
      Object.assign(byId("window").style, { left: `${100 * share(view.start)}%`, right: `${100 - 100 * share(view.end)}%` });
      byId("window").hidden = byId("out").disabled = byId("all").disabled = span >= whole.end - whole.start - 1e-9;
      this.moments.forEach(({ badge, place, section }, n) => {
        const isCovered = (other) => other.section === section && Math.abs(other.place - place) < (17 * span) / pixels;
        badge.hidden = this.moments.slice(0, n).some(isCovered);
        const stop = section.stops?.[lastUpTo(section.steps, place + 1e-4)] ?? place;
        badge.style.transform = `translateX(${pixelOf((place + stop) / 2)}px)`;
      });
    }
    for (const chart of this.charts.filter(({ isVisible }) => isVisible)) {
      chart.draw(view, pixels, this.gutter);
      chart.readOut(this.hovered ?? this.place);
      chart.cursor.style.transform = `translateX(${pixelOf(this.place)}px)`;
      if (!(chart.pointer.hidden = this.hovered === null)) chart.pointer.style.transform = `translateX(${pixelOf(this.hovered)}px)`;
      if (!(chart.selection.hidden = !this.selected)) {
        const [left, right] = this.selected.map(pixelOf);
        Object.assign(chart.selection.style, { left: `${left}px`, width: `${right - left}px` });
      }
    }
    byId("position").style.transform = `translateX(${pixels * share(this.place)}px)`;
    byId("now").textContent = this.written(this.place);
    byId("play").textContent = this.audio.paused ? "Play" : "Pause";
    if (this.audio.paused) Object.assign(byId("overview"), { ariaValueNow: this.place, ariaValueText: this.written(this.place) });
  }

  drawRuler() {
    const least = Math.max((70 * this.span) / this.pixels, this.inSeconds ? 0 : 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const gap = [...(least > 10 ? this.tickGaps : []), power, 2 * power, 5 * power, 10 * power].find((each) => each >= least);
    const ticks = [];
    for (let n = Math.ceil(this.view.start / gap); n * gap < this.view.end - least / 4; n++) ticks.push(n * gap);
    this.tickDecimals = Math.max(-Math.floor(Math.log10(gap)), 0);
    this.ticker.ticks = ticks;
    this.ruler.x.setv(this.view);
  }

  resize() {
    this.pixels = Math.max(byId("overview").clientWidth, 1);
    const { steps, main } = this.sections[0], { values } = main.traces.at(-1);
    const { start, end } = this.whole, columns = Math.ceil(this.pixels / 2);
    const sounding = (n) => values[lastUpTo(steps, start + (n * (end - start)) / columns)];
    const highs = envelope(steps, values, this.whole, columns).highs.map((high, n) => (isNaN(high) ? sounding(n) : high));
    const known = highs.filter(isFinite), low = known.length ? Math.min(...known) : 0;
    const range = Math.max(low, ...known) - low || 1;
    const outline = new Points();
    highs.forEach((high, n) => outline.add(start + ((n + 0.5) * (end - start)) / columns, high - low + 0.1 * range));
    this.outline.data = outline.filled().data;
    this.overview.x.setv(this.whole);
    this.overview.y.setv({ start: 0, end: 1.2 * range });
    this.refresh();
  }

  // What the user does

  listen() {
    for (const name of ["play", "pause", "timeupdate"]) this.audio.addEventListener(name, () => this.refresh());
    this.audio.addEventListener("ended", () => (this.place = this.whole.end, this.refresh()));
    const actions = { play: () => this.toggle(), in: () => this.zoom(2), out: () => this.zoom(0.5), all: () => this.showAll() };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    document.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.resize()).observe(byId("overview"));
    for (const chart of this.charts) {
      this.listenOn(chart);
      new IntersectionObserver((entries) => {
        chart.isVisible = entries.at(-1).isIntersecting;
        this.refresh();
      }, { rootMargin: "100px" }).observe(chart.host);
    }
    const overview = byId("overview");
    const scrub = ({ clientX }) => {
      const place = this.placeUnder(clientX, this.whole);
      this.show(place - this.span / 2, this.span);
      this.seek(place);
    };
    overview.addEventListener("pointerdown", (event) => (overview.setPointerCapture(event.pointerId), scrub(event)));
    overview.addEventListener("pointermove", (event) => overview.hasPointerCapture(event.pointerId) && scrub(event));
    this.fingers = new Map();
  }

  placeUnder(clientX, { start, end } = this.view) {
    const { left, width } = byId("overview").getBoundingClientRect();
    return start + (end - start) * clamp((clientX - left) / width, 0, 1);
  }

  listenOn(chart) {
    const on = (name, handler) => chart.surface.addEventListener(name, handler, { passive: false });
    const release = ({ pointerId }) => {
      this.fingers.delete(pointerId);
      this.pressedAt = this.selected = null;
      this.refresh();
    };
    on("pointerdown", (event) => {
      if (event.button) return;
      chart.surface.setPointerCapture(event.pointerId);
      this.fingers.set(event.pointerId, event.clientX);
      this.pressedAt = this.fingers.size === 1 ? event.clientX : null;
      this.selected = null;
    });
    on("pointermove", (event) => {
      if (this.fingers.size === 2 && this.fingers.has(event.pointerId)) return this.pinch(event);
      if (this.fingers.has(event.pointerId)) this.fingers.set(event.pointerId, event.clientX);
      if (this.pressedAt != null && (this.selected || Math.abs(event.clientX - this.pressedAt) > DRAG_PX)) {
        this.selected = [this.pressedAt, event.clientX].map((x) => this.placeUnder(x)).sort((a, b) => a - b);
      }
      if (event.pointerType !== "touch") this.hover(chart, event);
      this.refresh();
    });
    on("pointerup", (event) => {
      if (this.selected) this.show(this.selected[0], this.selected[1] - this.selected[0]);
      else if (this.pressedAt != null) this.seek(this.placeUnder(event.clientX));
      this.unhover();
      release(event);
    });
    on("pointercancel", release);
    on("pointerleave", () => this.unhover());
    on("dblclick", () => this.showAll());
    on("wheel", (event) => {
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), this.placeUnder(event.clientX));
      else if (sideways) this.show(this.view.start + (sideways * this.span) / this.pixels, this.span);
      else return;
      event.preventDefault();
      this.unhover();
    });
  }

  /** Keep the places under two fingers as they move. */
  pinch({ pointerId, clientX }) {
    const [a, b] = this.fingers.values();
    const [c, d] = this.fingers.set(pointerId, clientX).values();
    const span = (this.span * Math.max(Math.abs(a - b), 20)) / Math.max(Math.abs(c - d), 20);
    const share = this.placeUnder((c + d) / 2, { start: 0, end: 1 });
    this.show(this.placeUnder((a + b) / 2) - share * span, span);
  }

  hover(chart, { clientX, clientY }) {
    const tip = byId("tip"), place = (this.hovered = this.placeUnder(clientX));
    const step = chart.traces.length ? chart.section.steps[chart.stepAt(place)] : place;
    tip.textContent = [this.written(step ?? place), ...chart.linesAt(place, clientY)].join("\n");
    tip.hidden = false;
    const x = clientX + 14 + tip.offsetWidth < innerWidth - 20 ? clientX + 14 : clientX - 14 - tip.offsetWidth;
    tip.style.transform = `translate(${x}px, ${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 4)}px)`;
  }

  unhover() {
    byId("tip").hidden = true;
    this.hovered = null;
    this.refresh();
  }

  onKey(event) {
    const isPressingButton = event.key === " " && event.target.closest?.("button, summary");
    if (event.ctrlKey || event.metaKey || event.altKey || isPressingButton) return;
    const stride = this.span * (event.shiftKey ? 0.5 : 0.05);
    const action = {
      " ": () => this.toggle(),
      arrowleft: () => this.seek(this.place - stride),
      arrowright: () => this.seek(this.place + stride),
      ",": () => this.stepBy(-1),
      ".": () => this.stepBy(1),
      home: () => this.seek(this.whole.start),
      end: () => this.seek(this.whole.end),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      0: () => this.showAll(),
      n: () => this.playNext(1),
      p: () => this.playNext(-1),
    }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    this.unhover();
    action();
  }
}

function fail(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: false });
}

unpacked(JSON.parse(byId("data").textContent))
  .then((data) => (window.player = new Player(data)))
  .catch((error) => {
    fail("This browser cannot draw the page. Try a newer one.");
    throw error;
  });
