/** Paints a pass map. Cells that do not pass are hatched and fenced off, so colour is never the only sign. */

import type { PassMap } from "../api/types";

type Colour = [number, number, number];
export type Ramp = [Colour, Colour];

export interface Ramps {
  pass: Ramp;
  fail: Ramp;
  other: Ramp;
}

const FAIL: Ramp = [
  [250, 205, 170],
  [165, 28, 48],
];
const OTHER: Ramp = [
  [140, 132, 128],
  [140, 132, 128],
];
const CURRENT: Ramps = {
  pass: [
    [168, 226, 200],
    [8, 110, 78],
  ],
  fail: FAIL,
  other: OTHER,
};
/** A map that is in doubt keeps its shape and loses its green. */
const DOUBTED: Ramps = {
  pass: [
    [205, 211, 221],
    [96, 108, 128],
  ],
  fail: [
    [236, 222, 214],
    [176, 140, 140],
  ],
  other: OTHER,
};

export const rampsFor = (holds: boolean) => (holds ? CURRENT : DOUBTED);

export const sizeOf = (map: PassMap) => ({ columns: map.x.values.length, rows: map.y?.values.length ?? 1 });

/** The widest margin among the cells that pass, which the deepest green stands for. */
export const widestMargin = ({ margin, passed }: PassMap) =>
  margin.reduce<number>((widest, each, i) => (passed[i] === 1 ? Math.max(widest, each ?? 0) : widest), 0);

/** The cells that pass, or those that do not, at one pixel each. */
function layer(map: PassMap, ramps: Ramps, passing: boolean): HTMLCanvasElement {
  const { columns, rows } = sizeOf(map);
  const image = new ImageData(columns, rows);
  const widest = widestMargin(map) || 1;
  map.margin.forEach((margin, cell) => {
    if ((map.passed[cell] === 1) !== passing) return;
    const [near, far] = passing ? ramps.pass : margin !== null && margin <= 0 ? ramps.fail : ramps.other;
    const depth = Math.min(1, Math.abs(margin ?? 0) / (passing ? widest : 1));
    const pixel = 4 * ((rows - 1 - Math.floor(cell / columns)) * columns + (cell % columns));
    for (const i of [0, 1, 2] as const) image.data[pixel + i] = near[i] + (far[i] - near[i]) * depth;
    image.data[pixel + 3] = 255;
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

export function paintMap(canvas: HTMLCanvasElement, map: PassMap, ramps: Ramps) {
  const [width, height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  if (!context) return;
  context.imageSmoothingEnabled = false;
  context.drawImage(layer(map, ramps, false), 0, 0, width, height);

  context.beginPath();
  for (let x = -height; x < width; x += 8 * devicePixelRatio) {
    context.moveTo(x, height);
    context.lineTo(x + height, 0);
  }
  Object.assign(context, { strokeStyle: "#ffffff30", lineWidth: devicePixelRatio });
  context.stroke();
  context.drawImage(layer(map, ramps, true), 0, 0, width, height);

  const { columns, rows } = sizeOf(map);
  const [across, up, line] = [width / columns, height / rows, devicePixelRatio];
  const differ = (a: number, b: number) => (map.passed[a] === 1) !== (map.passed[b] === 1);
  context.fillStyle = "#17202b";
  for (let cell = 0; cell < columns * rows; cell += 1) {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    const [right, top] = [(column + 1) * across, height - (row + 1) * up];
    if (column + 1 < columns && differ(cell, cell + 1)) context.fillRect(right - line / 2, top, line, up);
    if (row + 1 < rows && differ(cell, cell + columns)) context.fillRect(right - across, top - line / 2, across, line);
  }
}
