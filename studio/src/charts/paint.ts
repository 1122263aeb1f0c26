/** What a figure has besides its lines: the band, envelopes and rules. */

import uPlot from "uplot";
import { drawable, type Figure, type Ink, type Rule, type Values } from "./figure";

export type Palette = Record<Ink | "grid" | "muted" | "panel" | "font", string>;

export function readPalette(): Palette {
  const style = getComputedStyle(document.documentElement);
  const names = ["trace", "command", "other", "reference", "pinned", "fail", "grid", "muted", "panel", "font"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()])) as Palette;
}

function clipped(plot: uPlot, draw: (context: CanvasRenderingContext2D) => void) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  draw(ctx);
  ctx.restore();
}

export function paintBehind(plot: uPlot, { x, lines, band }: Figure, palette: Palette) {
  const [across, up] = [(t: number) => plot.valToPos(t, "x", true), (y: number) => plot.valToPos(y, "y", true)];
  const points = (values: Values) =>
    drawable(values).flatMap((y, i) => (y === null ? [] : [[across(x[i] ?? 0), up(y)] as const]));
  clipped(plot, (context) => {
    context.globalAlpha = 0.16;
    if (band) {
      context.fillStyle = palette.reference;
      context.fillRect(plot.bbox.left, up(band[1]), plot.bbox.width, up(band[0]) - up(band[1]));
    }
    for (const { low, high, ink } of lines) {
      if (!low || !high) continue;
      context.fillStyle = palette[ink];
      context.beginPath();
      for (const point of [...points(high), ...points(low).reverse()]) context.lineTo(...point);
      context.fill();
    }
  });
}

export function paintOver(plot: uPlot, { levels, moments }: Figure, palette: Palette) {
  const { left, top, width, height } = plot.bbox;
  const pixel = uPlot.pxRatio;
  clipped(plot, (context) => {
    context.font = `500 ${11 * pixel}px ${palette.font}`;
    context.textBaseline = "middle";
    context.lineJoin = "round";
    const rule = ({ ink }: Rule, x0: number, y0: number, x1: number, y1: number) => {
      context.setLineDash([5 * pixel, 4 * pixel]);
      Object.assign(context, { strokeStyle: palette[ink], lineWidth: pixel });
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x1, y1);
      context.stroke();
    };
    const write = ({ ink, label }: Rule, x: number, y: number, textAlign: CanvasTextAlign) => {
      context.setLineDash([]);
      Object.assign(context, { textAlign, strokeStyle: palette.panel, fillStyle: palette[ink], lineWidth: 4 * pixel });
      context.strokeText(label, x, y);
      context.fillText(label, x, y);
    };
    const written: number[] = [];
    for (const level of levels) {
      const y = Math.round(plot.valToPos(level.at, "y", true)) + 0.5;
      rule(level, left, y, left + width, y);
      const isFree = (place: number) =>
        place > top + 6 * pixel && written.every((other) => Math.abs(other - place) > 12 * pixel);
      const place = [y - 8 * pixel, y + 9 * pixel].find(isFree);
      if (place === undefined) continue;
      written.push(place);
      write(level, left + width - 6 * pixel, place, "right");
    }
    moments.forEach((moment, i) => {
      const x = Math.min(Math.round(plot.valToPos(moment.at, "x", true)), left + width - 1) + 0.5;
      const side = x > left + width * 0.7 ? -1 : 1;
      rule(moment, x, top, x, top + height);
      write(moment, x + side * 6 * pixel, top + height - (11 + 15 * i) * pixel, side < 0 ? "right" : "left");
    });
  });
}
