import { api } from "../api/client";
import { get, set } from "./store";

/** Verifies evidence, and remembers if it was altered, so that the list no longer repeats its verdict. */
export async function verifyEvidence(id: string) {
  const verification = await api.verify(id);
  const others = get().altered.filter((each) => each !== id);
  set({ altered: verification.sealed && !verification.intact ? [...others, id] : others });
  return verification;
}
