const PATHS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  cross: "M4 4l8 8M12 4l-8 8",
  query: "M5.6 6a2.4 2.4 0 1 1 3.6 2.1C8.4 8.6 8 9 8 9.8M8 12.4v.1",
  warning: "M8 2.5l6 10.5H2zM8 6.8v2.6M8 11.2v.1",
  dash: "M4.5 8h7",
  play: "M5 3.2v9.6L12.6 8z",
  stop: "M4.2 4.2h7.6v7.6H4.2z",
  plus: "M8 3.5v9M3.5 8h9",
  undo: "M5.5 3.5l-3 3 3 3M2.5 6.5H10a3.2 3.2 0 0 1 0 6.4H7",
  redo: "M10.5 3.5l3 3-3 3M13.5 6.5H6a3.2 3.2 0 0 0 0 6.4h3",
  folder: "M2 4h4.3l1.4 1.6H14v7H2z",
  save: "M8 2.5v7.5M5 7.2l3 3 3-3M3 13h10",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  text: "M3 4h10M5.5 8H13M5.5 12H11",
  pin: "M6 2.5h4l-.4 4L12 9.5H4L6.4 6.5zM8 9.5V14",
  target: "M8 3.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM8 1.5v4M8 10.5v4M1.5 8h4M10.5 8h4",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM8 2.5v11M8 6l3.5-2M8 9.5l5-3M8 13l5.3-3.2",
  back: "M10 4L6 8l4 4",
  chevron: "M6 4l4 4-4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
