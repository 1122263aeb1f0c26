import { explain } from "../api/client";
import { set } from "./store";

export const tell = (text: string) => set({ notice: { text, isError: false } });

/** Lets an action run on, and shows its error if it has one. */
export function attempt(action: Promise<unknown>) {
  action.catch((error: unknown) => set({ notice: { text: explain(error), isError: true } }));
}
