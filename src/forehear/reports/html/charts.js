// The charts, which Bokeh draws. Each is given only as many points as it has pixels.

const MUTED = "#5b6670", LINE = "#dde2e7", FONT = "system-ui, sans-serif", PAD = 5;
const MOST_MARKS = 2000;
const SCALES = {
  linear: (y) => y,
  log: Math.log,
  counts: (y) => Math.asinh(y / 4),
};

const rounded = (value, digits = 4) => String(Number(value.toPrecision(digits))).replace("-", "−");

function element(tag, className, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

/** A Bokeh plot that fills an element, apart from a gutter on its left. */
class Plot {
  constructor(host, { gutter = 0, pad = 0, bottom = pad, ...options }) {
    this.x = new Bokeh.Range1d({ start: 0, end: 1 });
    this.y = new Bokeh.Range1d({ start: 0, end: 1 });
    this.figure = Bokeh.Plotting.figure({
      x_range: this.x, y_range: this.y, x_axis_type: null, y_axis_type: null,
      sizing_mode: "stretch_both", tools: [], toolbar_location: null,
      min_border: 0, min_border_left: gutter, min_border_top: pad, min_border_bottom: bottom,
      outline_line_color: null, border_fill_color: null, background_fill_color: null,
      ...options,
    });
    this.canvas = element("div", "canvas", host);
  }

  show() {
    return Bokeh.Plotting.show(this.figure, this.canvas);
  }

  axis(side, ticker, label, Policy = Bokeh.NoOverlap) {
    const formatter = new Bokeh.BasicTickFormatter();
    formatter.doFormat = (ticks) => ticks.map((tick) => label(tick));
    this.figure.add_layout(new Bokeh.LinearAxis({
      ticker, formatter, major_label_policy: new Policy(),
      axis_line_color: null, minor_tick_line_color: null, major_tick_line_color: "#aab3bb",
      major_tick_in: 0, major_tick_out: 4, major_label_standoff: 3,
      major_label_text_font: FONT, major_label_text_font_size: "11px", major_label_text_color: MUTED,
    }), side);
  }

  /** Add a line or a patch, and give the source of its points. NaN lifts the pen. */
  path(glyph, style) {
    const source = new Bokeh.ColumnDataSource({ data: { x: [], y: [] } });
    this.figure[glyph]({ x: { field: "x" }, y: { field: "y" }, source, ...style });
    return source;
  }
}

/** The points of a path, gathered a stroke at a time. */
class Points {
  x = [];
  y = [];

  add(x, y) {
    this.x.push(x);
    this.y.push(y);
  }

  stroke(x0, y0, x1, y1) {
    this.x.push(x0, x1, NaN);
    this.y.push(y0, y1, NaN);
  }

  /** Close the path along zero, so that it can be filled. */
  filled() {
    const area = new Points();
    for (let i = 0; i < this.x.length; i++) {
      if (isNaN(this.y[i])) continue;
      if (isNaN(this.y[i - 1] ?? NaN)) area.add(this.x[i], 0);
      area.add(this.x[i], this.y[i]);
      if (isNaN(this.y[i + 1] ?? NaN)) area.add(this.x[i], 0);
    }
    return area;
  }

  get data() {
    return { x: Float64Array.from(this.x), y: Float64Array.from(this.y) };
  }
}

/** One chart of a section, whose steps its traces share. */
class Chart {
  constructor(figure, chart, section) {
    Object.assign(this, chart, { figure, section, forward: SCALES[chart.scale] });
    this.host = figure.querySelector(".plot");
    this.readouts = [...figure.querySelectorAll(".key data")];
    this.surface = element("div", "surface", this.host);
    this.cursor = element("div", "cursor", this.surface);
    this.pointer = element("div", "pointer", this.surface);
    this.selection = element("div", "selection", this.surface);
    this.pointer.hidden = this.selection.hidden = true;
    this.range = chart.limits.map(this.forward);
    if (this.shading) {
      const { colours, values } = this.shading, [low, high] = figure.querySelectorAll(".shades small");
      figure.querySelector(".shades i").style.background = `linear-gradient(to right, ${colours})`;
      low.textContent = rounded(values[0]);
      high.textContent = this.shading.relative ? "peak" : rounded(values.at(-1));
      this.pyramid = new Pyramid(this.shading);
      this.binEdges = this.shading.bins.map(this.forward);
      const rgba = colours.flatMap((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)).concat(255));
      this.palette = new Uint32Array(Uint8Array.from([0, 0, 0, 0, ...rgba]).buffer);
    }
  }

  build(gutter) {
    const plot = (this.plot = new Plot(this.host, { gutter, pad: PAD, outline_line_color: LINE }));
    this.host.append(this.surface);
    const labels = new Map(this.ticks.map(([at, text]) => [this.forward(at), text]));
    const ticker = this.rescales
      ? new Bokeh.BasicTicker({ desired_num_ticks: 3 })
      : new Bokeh.FixedTicker({ ticks: [...labels.keys()] });
    const label = (tick) => (this.rescales ? rounded(tick, 7) : labels.get(tick));
    const namesEachBin = this.names.length === this.pyramid?.bins;
    plot.axis("left", ticker, label, namesEachBin ? Bokeh.AllLabels : Bokeh.NoOverlap);
    if (this.shading) {
      this.picture = new Bokeh.ColumnDataSource({ data: { image: [], x: [], dw: [] } });
      const [y, top] = this.range, fields = { image: { field: "image" }, x: { field: "x" }, dw: { field: "dw" } };
      plot.figure.image_rgba({ ...fields, y, dh: top - y, source: this.picture });
    } else {
      plot.figure.add_layout(new Bokeh.Grid({ dimension: 1, ticker, grid_line_color: "#edf0f3" }), "center");
    }
    this.dividers = plot.path("line", { line_color: "#8c8c8c" });
    this.dashes = plot.path("line", { line_color: MUTED, line_dash: "dashed", line_width: 1.5 });
    for (const trace of this.traces.filter(({ mark }) => mark !== "unmarked")) {
      trace.area = plot.path("patch", { fill_color: trace.colour, fill_alpha: trace.mark === "area" ? 0.5 : 0.09, line_color: null });
      trace.line = plot.path("line", { line_color: trace.colour, line_join: "bevel" });
      trace.style = plot.figure.renderers.at(-1).glyph;
    }
    this.shown = plot.show();
  }

  draw(view, pixels, gutter) {
    const state = `${view.start} ${view.end} ${pixels}`;
    if (!this.isVisible || state === this.state) return;
    this.state = state;
    if (!this.plot) this.build(gutter);
    const { steps, groups } = this.section;
    const first = Math.max(lastUpTo(steps, view.start) - 1, 0);
    const last = Math.min(lastUpTo(steps, view.end) + 1, steps.length - 1);
    let low = Infinity, high = -Infinity;
    for (const trace of this.traces.filter(({ line }) => line)) {
      const line = last - first > MOST_MARKS ? this.thinned(trace, view, pixels, (last - first) / pixels) : this.whole(trace, first, last, view, pixels);
      const isFilled = trace.mark === "area" || (trace.mark === "line" && trace === this.traces.at(-1));
      trace.line.data = line.data;
      if (isFilled) trace.area.data = line.filled().data;
      for (const y of line.y) {
        if (y < low) low = y;
        if (y > high) high = y;
      }
      if (isFilled) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
    }
    // A chart with no limits of its own follows the view, or one peak would flatten the rest.
    const margin = 0.08 * (high - low), follows = this.rescales && margin > 0;
    const [start, end] = follows ? [low - margin / 2, high + 3 * margin] : this.range;
    const inView = (places) => Array.from(places).filter((x) => view.start <= x && x <= view.end);
    for (const [source, places] of [[this.dividers, inView(groups)], [this.dashes, inView(this.changes)]]) {
      const points = new Points();
      if (places.length < pixels / 8) places.forEach((x) => points.stroke(x, start, x, end));
      if (points.x.length || source.data.x.length) source.data = points.data;
    }
    if (this.shading) this.paint(view, pixels);
    this.plot.x.setv({ start: view.start, end: view.end });
    this.plot.y.setv({ start, end });
  }

  /** Draw a line through the highest value under each pixel, or marks as the range under each. */
  thinned({ mark, values, style }, view, pixels, stepsPerPixel) {
    const line = new Points(), isLine = mark === "line" || mark === "area";
    const hidesShading = !isLine && this.shading?.relative;
    style.setv({ line_width: 1.2, line_cap: "square", line_alpha: hidesShading ? clamp(2 / Math.sqrt(stepsPerPixel), 0.3, 1) : 1 });
    if (mark === "guide") return line;
    const { lows, highs } = envelope(this.section.steps, values, view, pixels), width = (view.end - view.start) / pixels;
    for (let pixel = 0; pixel < pixels; pixel++) {
      const x = view.start + (pixel + 0.5) * width, high = this.forward(highs[pixel]);
      if (isLine) line.add(x, high);
      if (isLine && isNaN(highs[pixel + 1])) line.add(x + width / 10, high);
      if (!isLine && !isNaN(high)) line.stroke(x, this.forward(lows[pixel]), x + width / 100, high);
    }
    return line;
  }

  /** Draw every step. Notes are level for as long as they last, and frames are points. */
  whole({ mark, values, style }, first, last, view, pixels) {
    const { steps, stops, end } = this.section, line = new Points();
    const isMarked = mark === "dots" || mark === "bars", speck = (0.1 * (view.end - view.start)) / pixels;
    const size = clamp(1.7 * Math.sqrt(pixels / (last - first + 1)), 1.3, stops ? 4.5 : 3.2);
    const width = isMarked ? size : mark === "guide" ? 1 : 1.2;
    style.setv({ line_width: width, line_cap: stops && size > 4 ? "butt" : "round", line_alpha: 1 });
    for (let i = first; i <= last; i++) {
      const x = steps[i], y = this.forward(values[i]);
      if (isMarked) {
        if (isFinite(y)) line.stroke(x, y, Math.max(stops?.[i] ?? x, x + (size > 4 ? 20 : 1) * speck), y);
      } else {
        line.add(x, y);
        if (stops) line.add(steps[i + 1] ?? end, y);
        else if (isNaN(values[i + 1])) line.add(x + speck, y);
      }
    }
    return line;
  }

  paint(view, pixels) {
    const { edges } = this.shading, { palette, binEdges } = this, [low, high] = this.range;
    const height = this.host.clientHeight - 2 * PAD, span = view.end - view.start;
    const bins = Int32Array.from({ length: height + 1 }, (_, row) => lastUpTo(binEdges, low + ((row + 0.5) * (high - low)) / height));
    const { Uint32NDArray } = Bokeh.require("core/util/ndarray");
    const image = new Uint32NDArray(pixels * height, [height, pixels]);
    for (let pixel = 0; pixel < pixels; pixel++) {
      const first = lastUpTo(edges, view.start + (pixel * span) / pixels);
      const last = Math.min(lastUpTo(edges, view.start + ((pixel + 1) * span) / pixels), edges.length - 1);
      if (last < 0 || first > edges.length - 2) continue;
      const column = this.pyramid.merged(Math.max(first, 0), Math.max(last - 1, first, 0));
      for (let row = 0; row < height; row++) {
        let cell = column[bins[row]];
        for (let bin = bins[row] + 1; bin < bins[row + 1]; bin++) if (column[bin] > cell) cell = column[bin];
        image[row * pixels + pixel] = palette[cell ?? 0];
      }
    }
    this.picture.data = { image: [image], x: [view.start], dw: [span] };
  }

  /** Find the note that is sounding at a place, or the nearest frame. */
  stepAt(place) {
    const { steps, stops, end } = this.section, i = lastUpTo(steps, place + 1e-4);
    if (stops && place > end + 1e-4) return steps.length;
    return stops ? i : Math.max(i + (steps[i + 1] - place < place - steps[i]), 0);
  }

  valuesAt(place, isBrief = false) {
    const step = this.stepAt(place);
    return this.traces.map(({ values }) => {
      const value = values[step] ?? NaN;
      const digits = isBrief && Math.abs(value) < 0.1 ? 2 : 4;
      return isNaN(value) ? "–" : (this.names.find(([at]) => at === value)?.[1] ?? rounded(value, digits));
    });
  }

  readOut(place) {
    this.valuesAt(place, true).forEach((text, n) => {
      if (this.readouts[n].textContent !== text) this.readouts[n].textContent = text;
    });
  }

  /** Describe what lies under the pointer, a line for each value. */
  linesAt(place, clientY) {
    const title = this.figure.querySelector("b").textContent, keys = this.figure.querySelectorAll(".key span");
    const lines = this.valuesAt(place).map((text, n) => `${keys[n].textContent || title}: ${text}`);
    if (!this.shading) return lines;
    const { edges, cells, values, relative } = this.shading, [low, high] = this.range;
    const box = this.host.getBoundingClientRect(), bins = this.binEdges.length - 1;
    const y = low + ((high - low) * (box.bottom - PAD - clientY)) / (box.height - 2 * PAD);
    const bin = clamp(lastUpTo(this.binEdges, y), 0, bins - 1), cell = cells[lastUpTo(edges, place) * bins + bin];
    if (!cell) return lines;
    const label = this.figure.querySelector(".shades span").textContent, value = values[cell - 1];
    const name = this.names.length === bins ? ` (${this.names[bin][1]})` : "";
    const shade = relative ? `${Math.round(100 * value)}% of its peak` : `${cell > 1 ? "about" : "at most"} ${rounded(value, 2)}`;
    return [...lines, `${label}${name || " here"}: ${shade}`];
  }
}
