// Canvases that all show one part of an image, and the pointers that move it.

/**
 * @typedef {{ x: number, y: number, width: number, height: number }} Crop
 * @typedef {{ pick: (x: number, y: number) => void, wipe: (share: number) => void, redraw: () => void }} Listener
 */

class Stage {
  /** The middle of the view, as shares of the image's width and height. */
  middle = [0.5, 0.5];
  zoom = 1;
  size = [1, 1];
  /** The share of the view that is left of the divider, if there is one. @type {number | null} */
  divider = null;
  /** @type {Map<number, number[]>} */
  #pointers = new Map();
  #onDivider = false;

  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
  }

  /** A point of the view, in shares of it, as shares of the image. @param {number[]} point */
  toImage(point) {
    return point.map((share, axis) => this.middle[axis] + (share - 0.5) / this.zoom);
  }

  /** Puts `spot` of the image at `point` of the view. @param {number[]} spot @param {number[]} point @param {number} zoom */
  place(spot, point, zoom) {
    this.zoom = Math.max(1, Math.min(zoom, Math.max(...this.size) / 6));
    const half = 0.5 / this.zoom;
    this.middle = spot.map((share, axis) =>
      Math.max(half, Math.min(1 - half, share - (point[axis] - 0.5) / this.zoom)),
    );
    this.listener.redraw();
  }

  /** @param {Crop} crop */
  frame({ x, y, width, height }) {
    const [wide, high] = this.size;
    this.place(
      [(x + width / 2) / wide, (y + height / 2) / high],
      [0.5, 0.5],
      0.8 * Math.min(wide / width, high / height),
    );
  }

  /** Pans no further than it must to show a pixel, and zooms about it. @param {number[]} pixel @param {number} factor */
  follow(pixel, factor) {
    const spot = pixel.map((at, axis) => (at + 0.5) / this.size[axis]);
    const point = spot.map((share, axis) =>
      Math.max(0.1, Math.min(0.9, (share - this.middle[axis]) * this.zoom + 0.5)),
    );
    this.place(spot, point, this.zoom * factor);
  }

  /** A new canvas on which a drag pans or wipes, a pinch or the wheel zooms, and a tap or hover picks a pixel. */
  canvas() {
    const canvas = document.createElement("canvas");
    /** @type {(event: MouseEvent) => number[]} */
    const point = ({ clientX, clientY }) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      return [(clientX - left) / width, (clientY - top) / height];
    };
    /** @type {(at: number[]) => boolean} */
    const nearDivider = ([x]) => this.divider !== null && Math.abs(x - this.divider) * canvas.clientWidth < 20;
    /** @type {(at: number[]) => void} */
    const pick = (at) => {
      const [x, y] = this.toImage(at).map((share, axis) => Math.floor(share * this.size[axis]));
      this.listener.pick(x, y);
    };
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, point(event));
      this.#onDivider = this.#pointers.size === 1 && nearDivider(point(event));
      if (!this.#onDivider) pick(point(event));
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.#pointers.has(event.pointerId)) return this.#drag(event.pointerId, point(event));
      canvas.style.cursor = nearDivider(point(event)) ? "ew-resize" : "crosshair";
      pick(point(event));
    });
    canvas.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    canvas.addEventListener("wheel", (event) => {
      // With nothing left to zoom out, the wheel scrolls the page.
      if (this.zoom === 1 && event.deltaY > 0) return;
      event.preventDefault();
      const notches = Math.max(-1, Math.min(1, event.deltaY / (event.deltaMode ? 3 : 100)));
      this.place(this.toImage(point(event)), point(event), this.zoom * 1.4 ** -notches);
    });
    return canvas;
  }

  /** @param {number} id @param {number[]} to */
  #drag(id, to) {
    const grip = () => {
      const [a, b = a] = this.#pointers.values();
      const span = Math.hypot(...a.map((share, axis) => (share - b[axis]) * this.size[axis]));
      return { middle: a.map((share, axis) => (share + b[axis]) / 2), span: span || 1 };
    };
    const before = grip();
    this.#pointers.set(id, to);
    if (this.#onDivider) return this.listener.wipe(Math.max(0, Math.min(1, to[0])));
    const after = grip();
    this.place(this.toImage(before.middle), after.middle, (this.zoom * after.span) / before.span);
  }

  /**
   * Draws one image, or two across the divider, and frames over them.
   * @param {HTMLCanvasElement} canvas @param {HTMLCanvasElement[]} images @param {{ crop: Crop, color: string }[]} marks
   */
  draw(canvas, images, marks) {
    const [wide, high] = this.size;
    canvas.style.touchAction = this.zoom > 1 ? "none" : "pan-y";
    canvas.width = Math.max(1, Math.round(canvas.clientWidth * devicePixelRatio));
    canvas.height = Math.max(1, Math.round((canvas.width * high) / wide));
    const pen = canvas.getContext("2d");
    if (!pen) return;
    const scale = (canvas.width * this.zoom) / wide;
    const [left, top] = this.toImage([0, 0]).map((share, axis) => -share * this.size[axis] * scale);
    const split = Math.round((this.divider ?? 1) * canvas.width);
    pen.imageSmoothingEnabled = scale < 1;
    images.forEach((image, side) => {
      pen.save();
      pen.beginPath();
      pen.rect(side * split, 0, canvas.width, canvas.height);
      pen.clip();
      pen.drawImage(image, left, top, wide * scale, high * scale);
      pen.restore();
    });
    pen.lineWidth = 1.5 * devicePixelRatio;
    for (const { crop, color } of marks) {
      const grow = pen.lineWidth;
      pen.strokeStyle = color;
      pen.strokeRect(
        left + crop.x * scale - grow,
        top + crop.y * scale - grow,
        crop.width * scale + 2 * grow,
        crop.height * scale + 2 * grow,
      );
    }
    if (images.length > 1) {
      pen.fillStyle = "white";
      pen.fillRect(split - devicePixelRatio, 0, 2 * devicePixelRatio, canvas.height);
      pen.beginPath();
      pen.arc(split, canvas.height / 2, 11 * devicePixelRatio, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
