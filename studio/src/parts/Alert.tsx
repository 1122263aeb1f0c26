import { Icon } from "./Icon";
import { Message } from "./Message";

export function Alert({ text }: { text: string | null | undefined }) {
  if (!text) return null;
  return (
    <p class="alert" role="alert">
      <Icon name="warning" />
      <span>
        <Message text={text} />
      </span>
    </p>
  );
}
