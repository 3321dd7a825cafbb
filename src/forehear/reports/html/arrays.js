// Unpacking the page's arrays (see packing.py), and thinning them to the pixels that show them.

const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Replace every packed array within some data by a typed array. */
async function unpacked(data) {
  if (data?.packed) return arrayOf(data);
  if (data && typeof data === "object") {
    for (const name of Object.keys(data)) data[name] = await unpacked(data[name]);
  }
  return data;
}

async function arrayOf({ packed, bytes }) {
  const stream = new Blob([bytesOf(bytes)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const byByte = new Uint8Array(await new Response(stream).arrayBuffer());
  const Type = { cells: Uint8Array, values: Float32Array, places: Float64Array }[packed];
  const size = Type.BYTES_PER_ELEMENT, array = new Type(byByte.length / size);
  const raw = new Uint8Array(array.buffer), length = array.length;
  for (let byte = 0; byte < size; byte++) {
    for (let i = 0; i < length; i++) raw[i * size + byte] = byByte[byte * length + i];
  }
  if (packed === "places") {
    for (let i = 0, sum = 0; i < length; i++) array[i] = (sum += array[i]) / 1e6;
  }
  return array;
}

/** Find the last item of a sorted array that is at most x, or -1 if there is none. */
function lastUpTo(sorted, x) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= x) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function interpolated(x, xs, ys) {
  const i = clamp(lastUpTo(xs, x), 0, xs.length - 2);
  return ys[i] + (ys[i + 1] - ys[i]) * clamp((x - xs[i]) / (xs[i + 1] - xs[i] || 1), 0, 1);
}

/** Give the lowest and highest value under each pixel, so that no peak is lost. */
function envelope(steps, values, view, pixels) {
  const lows = new Float64Array(pixels), highs = new Float64Array(pixels);
  let i = lastUpTo(steps, view.start - 1e-7) + 1;
  for (let pixel = 0; pixel < pixels; pixel++) {
    const last = lastUpTo(steps, view.start + ((pixel + 1) * (view.end - view.start)) / pixels);
    let low = Infinity, high = -Infinity;
    for (; i <= last; i++) {
      const value = values[i];
      if (value < low) low = value;
      if (value > high) high = value;
    }
    lows[pixel] = low <= high ? low : NaN;
    highs[pixel] = low <= high ? high : NaN;
  }
  return { lows, highs };
}

/** A shading's cells, which are merged in pairs again and again as wider views need them. */
class Pyramid {
  constructor({ cells, bins, relative }) {
    this.levels = [cells];
    this.bins = bins.length - 1;
    // Every relative column has the same peak, so their maximum would fill the picture.
    this.isMean = relative;
  }

  level(n) {
    while (this.levels.length <= n) {
      const fine = this.levels.at(-1), bins = this.bins, columns = fine.length / bins;
      const coarse = new Uint8Array(Math.ceil(columns / 2) * bins);
      for (let column = 0; column < columns; column += 2) {
        const a = column * bins, b = Math.min(column + 1, columns - 1) * bins, to = a / 2;
        for (let bin = 0; bin < bins; bin++) {
          const one = fine[a + bin], other = fine[b + bin];
          coarse[to + bin] = this.isMean ? (one + other) >> 1 : Math.max(one, other);
        }
      }
      this.levels.push(coarse);
    }
    return this.levels[n];
  }

  /** Merge the columns from `first` to `last` into one. */
  merged(first, last) {
    const n = Math.max(31 - Math.clz32(last - first + 1) - (this.isMean ? 0 : 1), 0);
    const cells = this.level(n), bins = this.bins, from = (first >> n) * bins;
    const column = cells.slice(from, from + bins);
    for (let next = (first >> n) + 1; next <= last >> n && !this.isMean; next++) {
      for (let bin = 0; bin < bins; bin++) column[bin] = Math.max(column[bin], cells[next * bins + bin]);
    }
    return column;
  }
}
