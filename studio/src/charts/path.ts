/** A line's path, with few segments: stroking them is most of what a slider's frame costs. */

import type uPlot from "uplot";

/** How far, in device pixels, the path may stray from a point that it leaves out. */
const TOLERANCE = 0.15;

/**
 * Leaves out each point that a straight segment would pass through anyway. The slopes that satisfy all the points
 * since the last corner form a range that only narrows; a point outside it makes the one before it a corner.
 */
export function thinPath(plot: uPlot, series: number, first: number, last: number): uPlot.Series.Paths {
  const [times, values] = [plot.data[0], plot.data[series] ?? []];
  const stroke = new Path2D();
  let corner: { x: number; y: number } | undefined;
  let [lastX, lastY, low, high] = [0, 0, -Infinity, Infinity];
  for (let i = first; i <= last + 1; i += 1) {
    const value = i <= last ? values[i] : null;
    if (value == null) {
      if (corner) stroke.lineTo(lastX, lastY);
      corner = undefined;
      continue;
    }
    const [x, y] = [plot.valToPos(times[i] ?? 0, "x", true), plot.valToPos(value, "y", true)];
    if (!corner) {
      stroke.moveTo(x, y);
      [corner, low, high] = [{ x, y }, -Infinity, Infinity];
    } else {
      const slope = (y - corner.y) / (x - corner.x);
      if (!(low <= slope && slope <= high)) {
        stroke.lineTo(lastX, lastY);
        [corner, low, high] = [{ x: lastX, y: lastY }, -Infinity, Infinity];
      }
      low = Math.max(low, (y - TOLERANCE - corner.y) / (x - corner.x));
      high = Math.min(high, (y + TOLERANCE - corner.y) / (x - corner.x));
    }
    lastX = x;
    lastY = y;
  }
  return { stroke };
}
