import { codecs } from "../plan/codecs";
import { entries, getIn, type Path, renameKey, text, type Value } from "../plan/json";
import { edit } from "../state/editing";
import { tell } from "../state/notice";
import { get } from "../state/store";
import { Input } from "./Input";

interface Props {
  /** The map that has the key. */
  at: Path;
  name: string;
  label: string;
  suggestions?: readonly string[];
}

/** A text box that renames a key. */
export function KeyName({ at, name, label, suggestions }: Props) {
  const rename = (typed: Value) => {
    const [map, next] = [getIn(get().work.plan, at), text(typed).trim()];
    if (!next || next === name) return;
    if (entries(map).some(([key]) => key === next)) tell(`There is already a \`${next}\` here.`);
    else edit(at, renameKey(map, name, next));
  };
  return <Input lazy label={label} codec={codecs.text} value={name} suggestions={suggestions} onChange={rename} />;
}
