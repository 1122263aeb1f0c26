export type Option = string | readonly [value: string, text: string];

interface Props {
  label: string;
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
  title?: string;
}

/** A value that is none of the options is shown all the same, or the box would claim another. */
export function Select({ label, value, options, onChange, title }: Props) {
  const pairs = options.map((option) => (typeof option === "string" ? ([option, option] as const) : option));
  const all = pairs.some(([known]) => known === value) ? pairs : [[value, value || "Choose…"] as const, ...pairs];
  return (
    <select aria-label={label} title={title} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {all.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}
