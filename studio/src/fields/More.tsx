import type { ComponentChildren } from "preact";

export function More({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <details class="more">
      <summary>{title}</summary>
      <div class="stack">{children}</div>
    </details>
  );
}
