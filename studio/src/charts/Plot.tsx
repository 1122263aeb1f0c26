import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { withUnit } from "../format";
import { useStore } from "../state/store";
import { drawable } from "./figure";
import { options, type Shown } from "./options";

interface Props extends Shown {
  /** Plots of one group share a cursor. */
  group: string;
  /** Its share of the stack's height. */
  weight: number;
}

export function Plot(props: Props) {
  const { figure, axis, ruled, group, weight } = props;
  const { theme } = useStore();
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const shown = useRef(props);
  shown.current = props;
  const [cursor, setCursor] = useState<number | null>(null);

  const build = JSON.stringify([theme, ruled, figure.lines.map((line) => [line.ink, line.dashed])]);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const made = new uPlot({ ...options(() => shown.current, group, setCursor), ...size() }, undefined, element);
    const observer = new ResizeObserver(() => made.setSize(size()));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [build, group]);

  const [from, to] = axis.range;
  useLayoutEffect(() => {
    plot.current?.setData([figure.x, ...figure.lines.map((line) => drawable(line.values))]);
  }, [build, figure, from, to]);

  const at = cursor === null ? undefined : figure.x[cursor];
  return (
    <div class="plot" style={{ flexGrow: weight }}>
      <div class="legend">
        {figure.lines.toReversed().map((line) => (
          <span key={line.label} class={line.dashed ? "key dashed" : "key"} style={{ "--ink": `var(--${line.ink})` }}>
            {line.label}
            {cursor !== null && <b>{withUnit(line.values[cursor], figure.unit)}</b>}
          </span>
        ))}
        <span class="muted">
          {at === undefined
            ? figure.unit && `in ${figure.unit === "°" ? "degrees" : figure.unit}`
            : `at ${axis.name} = ${withUnit(at, axis.unit)}`}
        </span>
      </div>
      <div class="canvas" ref={box} />
    </div>
  );
}
