import { getIn, type Path, text } from "../plan/json";
import { edit } from "../state/editing";
import { useStore } from "../state/store";
import { Select } from "./Select";

/** One of a few words, for a place in the plan. The first is the default, and leaves the key out. */
export function Choice({ at, label, words }: { at: Path; label: string; words: readonly [string, ...string[]] }) {
  const value = text(getIn(useStore().work.plan, at)).toLowerCase() || words[0];
  const choose = (word: string) => edit(at, word === words[0] ? undefined : word);
  return <Select label={label} value={value} options={words} onChange={choose} />;
}
