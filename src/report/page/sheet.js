// The controls of a sheet's page. The form holds the state, and `refresh` shows it.

/**
 * @typedef {object} Row
 * @property {string} label
 * @property {string} verdict
 * @property {number} width
 * @property {number} height
 * @property {number} exposure
 * @property {{ crop: Crop, color: string, lesson: string }[]} insets
 * @property {Packed[][]} columns Each from the fewest samples to the most.
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {{ columns: { label: string, color: string }[], rows: Row[], scales: Record<string, Scale> }} */
const data = JSON.parse(byId("data").textContent ?? "");
/** A slider, or a group of radio buttons. @type {(name: string) => HTMLInputElement} */
const field = (name) => /** @type {HTMLInputElement} */ (document.forms[0].elements.namedItem(name));
/** @type {(name: string) => number} */
const number = (name) => Number(field(name).value);

/** Strings become text, never markup. @type {(tag: string, children?: (Node | string)[], color?: string) => HTMLElement} */
function element(tag, children = [], color = "") {
  const made = document.createElement(tag);
  made.append(...children);
  made.style.setProperty("--own", color);
  return made;
}

/** @type {number[] | null} */
let pixel = null;
/** The frames of the row and the sample count that are shown, with their layers as last painted. */
let shown = { key: "", row: data.rows[0], frames: /** @type {Frame[]} */ ([]), look: "", images: new Map() };
const stage = new Stage({
  pick: (x, y) => {
    pixel = [x, y].map((at, axis) => Math.max(0, Math.min(stage.size[axis] - 1, at)));
    redraw();
  },
  wipe: (share) => {
    field("wipe").value = String(100 * share);
    redraw();
  },
  redraw,
});
const panes = data.columns.map(() => {
  const [canvas, caption] = [stage.canvas(), element("figcaption")];
  return { canvas, caption, figure: element("figure", [caption, canvas]) };
});

/** @type {(value: number, digits: number) => string} */
const figure = (value, digits) =>
  value === 0 || Math.abs(value) >= 1e-4 ? String(+value.toPrecision(digits)) : value.toExponential(digits - 1);

async function refresh() {
  const key = `${number("row")} ${number("samples")}`;
  if (key !== shown.key) {
    const [row, back] = [data.rows[number("row")], Number(field("samples").max) - number("samples")];
    const unpacked = row.columns.map((steps) =>
      unpack(steps[Math.max(0, steps.length - 1 - back)], row.width * row.height),
    );
    const frames = await Promise.all(unpacked);
    // A later move of the slider has overtaken this one.
    if (key !== `${number("row")} ${number("samples")}`) return;
    if (row !== shown.row || !shown.key) showRow(row);
    shown = { key, row, frames, look: "", images: new Map() };
  }
  redraw();
  document.body.dataset.shown = key;
}

/** @param {Row} row */
function showRow(row) {
  if (stage.size[0] !== row.width || stage.size[1] !== row.height) pixel = null;
  stage.size = [row.width, row.height];
  document.body.style.setProperty("--aspect", String(row.width / row.height));
  byId("verdict").textContent = row.verdict;
  byId("row-shown").textContent = field("row").ariaValueText = row.label;
  const items = row.insets.map(({ crop, color, lesson }, index) => {
    const button = Object.assign(element("button", [`Inset ${index + 1}`], color), { type: "button" });
    button.addEventListener("click", () => stage.frame(crop));
    return element("li", [button, element("span", [lesson])]);
  });
  byId("insets").replaceChildren(...items);
}

function redraw() {
  const { row, frames, images } = shown;
  if (!frames.length) return;
  const [mode, layer, stops] = [field("mode").value, /** @type {Layer} */ (field("layer").value), number("exposure")];
  const look = { layer, exposure: row.exposure + stops, scale: data.scales[layer] };
  if (shown.look !== `${layer} ${stops}`) images.clear();
  shown.look = `${layer} ${stops}`;
  /** @type {(column: number) => HTMLCanvasElement} */
  const image = (column) =>
    images.get(column) ?? images.set(column, paint(frames[column], row.width, look)).get(column);
  /** @type {(column: number) => HTMLElement} */
  const caption = (column) => {
    const [{ label, color }, { spp, error }] = [data.columns[column], frames[column].packed];
    const lacking = layer !== "render" && !frames[column][layer];
    const facts = [spp && `${Math.round(spp)} spp`, lacking ? `no ${look.scale.label}` : error && `error ${error}`];
    return element("span", [element("b", [label], color), " ", facts.filter(Boolean).join(", ")]);
  };

  document.body.dataset.mode = mode;
  stage.divider = mode === "wipe" ? number("wipe") / 100 : null;
  const views =
    mode === "all"
      ? data.columns.map((_, column) => [column])
      : [mode === "wipe" ? [number("a"), number("b")] : [number("a")]];
  const cursor = pixel ? [{ crop: { x: pixel[0], y: pixel[1], width: 1, height: 1 }, color: "white" }] : [];
  panes.forEach((pane, index) => (pane.figure.hidden = index >= views.length));
  views.forEach((columns, index) => {
    panes[index].caption.replaceChildren(...columns.map(caption));
    stage.draw(panes[index].canvas, columns.map(image), [...row.insets, ...cursor]);
  });
  const spp = frames[number("a")].packed.spp;
  byId("samples-shown").textContent = field("samples").ariaValueText = spp ? `${Math.round(spp)} a pixel` : "unknown";
  byId("exposure-shown").textContent = `${stops > 0 ? "+" : ""}${stops} stops`;
  byId("zoom-shown").textContent = `${figure(stage.zoom, 2)}×`;
  showScale(look.scale);
  showPixel();
}

/** @param {Scale | undefined} scale */
function showScale(scale) {
  byId("scale").style.visibility = scale ? "" : "hidden";
  if (!scale) return;
  const stops = Array.from({ length: 16 }, (_, stop) => `rgb(${scale.colors.slice(51 * stop, 51 * stop + 3).join()})`);
  const bar = element("i", [], `linear-gradient(90deg, ${stops.join()})`);
  byId("scale").replaceChildren(`${scale.label} ${figure(scale.range[0], 1)}`, bar, figure(scale.range[1], 1));
}

function showPixel() {
  const at = pixel && pixel[1] * shown.row.width + pixel[0];
  byId("where").textContent = pixel ? `Pixel ${pixel.join(", ")}` : "Point at a pixel";
  const lines = shown.frames.map(({ mean, ci95, ess, flip, doubtful }, column) => {
    const cells =
      at === null
        ? Array(6).fill("")
        : [
            ...mean.map(
              (plane, c) => figure(plane[at], 3) + (ci95 && ess?.[at] !== 0 ? ` ± ${figure(ci95[c][at], 2)}` : ""),
            ),
            ...[ess, flip].map((plane) => (plane ? figure(plane[at], 2) : "-")),
            ess?.[at] === 0 ? "no path found light" : doubtful?.[at] ? "few paths count: doubt the interval" : "",
          ];
    const name = element("th", [element("b", [data.columns[column].label], data.columns[column].color)]);
    name.className = "name";
    return element("tr", [name, ...cells.map((cell) => element("td", [cell]))]);
  });
  byId("readout").replaceChildren(...lines);
}

/** @type {(name: string, value: string | number) => void} */
const choose = (name, value) => void (field(name).value = String(value));
/** @type {(name: string, by: number) => void} */
const nudge = (name, by) => choose(name, number(name) + by);
/** @type {(factor: number) => void} */
const zoom = (factor) =>
  pixel ? stage.follow(pixel, factor) : stage.place(stage.middle, [0.5, 0.5], stage.zoom * factor);

function swap() {
  const [a, b] = [number("a"), number("b")];
  choose("a", b);
  choose("b", a);
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  x: swap,
  w: () => choose("mode", field("mode").value === "wipe" ? "flip" : "wipe"),
  a: () => choose("mode", field("mode").value === "all" ? "flip" : "all"),
  r: () => choose("layer", "render"),
  v: () => choose("layer", "variance"),
  e: () => choose("layer", "ess"),
  f: () => choose("layer", "flip"),
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
  0: () => zoom(0),
  "[": () => nudge("exposure", -0.5),
  "]": () => nudge("exposure", 0.5),
  ",": () => nudge("samples", -1),
  ".": () => nudge("samples", 1),
  p: () => nudge("row", -1),
  n: () => nudge("row", 1),
};
data.columns.slice(0, 9).forEach((_, column) => (KEYS[column + 1] = () => choose("a", column)));

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey !== event.altKey) return;
  const [action, arrow] = [KEYS[event.key.toLowerCase()], event.target === byId("stage") && ARROWS[event.key]];
  if (arrow) {
    const from = pixel ?? stage.middle.map((share, axis) => Math.floor(share * stage.size[axis]));
    const [x, y] = from.map((at, axis) => at + arrow[axis] * (event.shiftKey ? 10 : 1));
    stage.listener.pick(x, y);
    zoom(1);
  } else if (action) {
    action();
    void refresh();
  }
  if (arrow || action) event.preventDefault();
});

for (const name of ["a", "b"]) {
  const buttons = data.columns.map(({ label, color }, value) => {
    const input = Object.assign(document.createElement("input"), { type: "radio", name, value: String(value) });
    return element("label", [input, element("b", [label], color)]);
  });
  byId(`${name}-choices`).append(...buttons);
}
choose("a", 0);
choose("b", Math.max(1, data.columns.length - 2));
const steps = Math.max(...data.rows.flatMap((row) => row.columns.map((frames) => frames.length)));
for (const [name, count] of Object.entries({ row: data.rows.length, samples: steps })) {
  field(name).max = String(count - 1);
  byId(`${name}-slider`).hidden = count < 2;
}
choose("samples", steps - 1);
for (const [id, key] of Object.entries({ swap: "x", "zoom-in": "+", "zoom-out": "-", "zoom-fit": "0" })) {
  byId(id).addEventListener("click", () => {
    KEYS[key]?.();
    redraw();
  });
}
byId("stage").append(...panes.map((pane) => pane.figure));
document.forms[0].addEventListener("input", refresh);
document.forms[0].addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("resize", redraw);
void refresh();
