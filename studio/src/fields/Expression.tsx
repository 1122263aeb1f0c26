import { codecs, required } from "../plan/codecs";
import { getIn, type Path } from "../plan/json";
import { useProblems } from "../state/checking";
import { type } from "../state/editing";
import { useStore } from "../state/store";
import { useText } from "./useText";

const KEPT = required(codecs.any);

/** The text before a mistake, and the name, number or sign where it is. */
function split(text: string, offset: number): [string, string, string] {
  const characters = Array.from(text);
  const start = offset + characters.length - Array.from(text.trimStart()).length;
  const rest = characters.slice(start).join("");
  const word = /^[\p{L}\p{N}_.]+|^./u.exec(rest)?.[0] ?? "";
  return [characters.slice(0, start).join(""), word || "\u00a0", rest.slice(word.length)];
}

interface Props {
  at: Path;
  label: string;
  placeholder?: string;
  /** Whether the key goes when the field is emptied. */
  optional?: boolean;
}

/** An expression, with its mistake underlined by an unseen copy behind it, which also sets its height. */
export function Expression({ at, label, placeholder, optional }: Props) {
  const text = useText(getIn(useStore().work.plan, at), optional ? codecs.any : KEPT, (next) => type(at, next));
  const problems = useProblems(at);
  const offset = problems.find((each) => each.offset != null)?.offset;
  const [before, wrong, after] = offset == null ? [text.value, "", ""] : split(text.value, offset);
  return (
    <span class="expression">
      <span aria-hidden="true">
        {before}
        {wrong && <mark>{wrong}</mark>}
        {after}{" "}
      </span>
      <textarea {...text} rows={1} aria-label={label} aria-invalid={problems.length > 0} placeholder={placeholder} />
    </span>
  );
}
