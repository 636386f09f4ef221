// Unpacks the pictures that frame.rs packed, and paints their layers.

/**
 * @typedef {"render" | "variance" | "ess" | "flip"} Layer
 * @typedef {{ label: string, range: [number, number], log: boolean, colors: number[] }} Scale
 *
 * @typedef {object} Packed
 * @property {number | null} spp
 * @property {string} [error]
 * @property {number} knee
 * @property {number} quantile
 * @property {{ mean: number, ci95: number, ess: number, flip: number }} precision
 * @property {{ ci95: boolean, ess: boolean, flip: boolean }} has
 * @property {string} planes
 *
 * @typedef {object} Frame
 * @property {Packed} packed
 * @property {Float32Array[]} mean Red, green and blue.
 * @property {Float32Array[]} [ci95]
 * @property {Float32Array} [variance]
 * @property {Float32Array} [ess]
 * @property {Int32Array} [doubtful]
 * @property {Float32Array} [flip]
 */

/** @type {(packed: Packed, pixels: number) => Promise<Frame>} */
async function unpack(packed, pixels) {
  const text = atob(packed.planes);
  const deflated = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let at = 0;
  const plane = () => {
    let code = 0;
    return new Int32Array(pixels).map(() => {
      let zigzag = 0;
      for (let shift = 0, more = true; more; shift += 7) {
        zigzag |= (bytes[at] & 0x7f) << shift;
        more = bytes[at++] >= 0x80;
      }
      return (code += (zigzag >>> 1) ^ -(zigzag & 1));
    });
  };
  /** @type {(of: (pixel: number) => number) => Float32Array} */
  const values = (of) => new Float32Array(pixels).map((_, pixel) => of(pixel));
  /** @type {(steps: number) => Float32Array[]} */
  const colors = (steps) => {
    const [green, red, blue] = [plane(), plane(), plane()];
    /** @type {(code: number) => number} */
    const value = (code) => Math.sign(code) * packed.knee * (2 ** (Math.abs(code) / steps) - 1);
    return [red, null, blue].map((gap) => values((pixel) => value(green[pixel] + (gap ? gap[pixel] : 0))));
  };

  const { has, precision, quantile } = packed;
  /** @type {Frame} */
  const frame = { packed, mean: colors(precision.mean) };
  if (has.ci95) {
    const [r, g, b] = (frame.ci95 = colors(precision.ci95));
    frame.variance = values((pixel) => (r[pixel] ** 2 + g[pixel] ** 2 + b[pixel] ** 2) / (3 * quantile ** 2));
  }
  if (has.ess) {
    const codes = plane();
    frame.ess = values((pixel) => (codes[pixel] / precision.ess) ** 2);
    frame.doubtful = plane();
  }
  if (has.flip) {
    const codes = plane();
    frame.flip = values((pixel) => codes[pixel] / precision.flip);
  }
  return frame;
}

const SRGB = Uint8ClampedArray.from({ length: 16384 }, (_, level) => {
  const linear = level / 16383;
  return 255 * (linear <= 0.0031308 ? 12.92 * linear : 1.055 * linear ** (1 / 2.4) - 0.055);
});

/**
 * A frame's colours at this exposure, or one of its statistics on this scale. What is unknown is grey.
 * @type {(frame: Frame, width: number, look: { layer: Layer, exposure: number, scale?: Scale }) => HTMLCanvasElement}
 */
function paint(frame, width, { layer, exposure, scale }) {
  const pixels = frame.mean[0].length;
  const image = new ImageData(width, pixels / width);
  const out = image.data.fill(255);
  if (layer === "render" || !scale) {
    const gain = 2 ** exposure * (SRGB.length - 1);
    frame.mean.forEach((plane, channel) => {
      for (let pixel = 0; pixel < pixels; pixel++) {
        out[4 * pixel + channel] = SRGB[Math.max(0, Math.min(SRGB.length - 1, Math.round(plane[pixel] * gain)))];
      }
    });
  } else {
    const [plane, warp] = [frame[layer], scale.log ? Math.log : Number];
    const [low, high] = scale.range.map(warp);
    for (let pixel = 0; pixel < pixels; pixel++) {
      const known = plane && !(layer === "variance" && frame.ess?.[pixel] === 0);
      const level = known ? Math.round(255 * Math.max(0, Math.min(1, (warp(plane[pixel]) - low) / (high - low)))) : -1;
      for (let channel = 0; channel < 3; channel++) out[4 * pixel + channel] = scale.colors[3 * level + channel] ?? 110;
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
