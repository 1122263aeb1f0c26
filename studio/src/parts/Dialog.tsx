import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { set } from "../state/store";
import { Button } from "./Button";

interface Props {
  title: string;
  footer?: ComponentChildren;
  /** Whether it holds typing that Escape would lose. */
  holdsWork?: boolean;
  children: ComponentChildren;
}

export function Dialog({ title, footer, holdsWork, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  return (
    <dialog
      ref={element}
      aria-label={title}
      onCancel={(event) => holdsWork && event.preventDefault()}
      onClose={() => set({ dialog: null })}
    >
      <header>
        <h2>{title}</h2>
        <Button kind="quiet" icon="cross" title="Close" onClick={() => element.current?.close()} />
      </header>
      <div class="dialog-body">{children}</div>
      {footer && <footer>{footer}</footer>}
    </dialog>
  );
}
