import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

interface Props {
  onClick: () => void;
  icon?: IconName;
  kind?: "primary" | "quiet";
  /** The name of a button that has only an icon, or else a hint. */
  title?: string;
  pressed?: boolean;
  expanded?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ onClick, icon, kind, title, pressed, expanded, disabled, children }: Props) {
  return (
    <button
      type="button"
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      title={title}
      aria-label={children ? undefined : title}
      aria-pressed={pressed}
      aria-expanded={expanded}
      disabled={disabled}
      onClick={() => onClick()}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
