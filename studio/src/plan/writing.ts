/** A plan as YAML, in the user's own words wherever they still hold. */

import { api } from "../api/client";
import { same } from "./json";
import type { Work } from "./request";

export interface Written {
  yaml: string;
  /** Whether it is text that the user wrote, untouched. */
  isVerbatim: boolean;
}

/** The text that was last typed or opened, if it says what the plan does; otherwise the plan written afresh. */
export async function yamlOf({ plan, typedText, openedText }: Work): Promise<Written> {
  for (const yaml of [typedText, openedText]) {
    if (yaml !== undefined && same(await api.parse(yaml), plan)) return { yaml, isVerbatim: true };
  }
  return { yaml: await api.dump(plan), isVerbatim: false };
}

const commentsOf = (yaml: string) => yaml.match(/(?<=^|\s)#.*\S/gm) ?? [];

/** The user's comments that `yaml` lacks. A `#` within a value is none of them, since `yaml` has that value too. */
export function lostComments({ typedText, openedText }: Work, { yaml, isVerbatim }: Written): string[] {
  const kept = new Set(commentsOf(yaml));
  // Typing that began from a text without them is how the opened text's comments would go unnoticed.
  const texts = isVerbatim ? [openedText] : [openedText, typedText];
  const all = new Set(texts.flatMap((each) => commentsOf(each ?? "")));
  return [...all].filter((comment) => !kept.has(comment) && !yaml.includes(comment.replace(/["'\]}, ]+$/, "")));
}
