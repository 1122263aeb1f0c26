import { explain } from "../api/client";
import { Alert } from "./Alert";

/** Stands for something that is being loaded, or that could not be. */
export function Pending({ error }: { error: unknown }) {
  return error ? <Alert text={explain(error)} /> : <p class="pending">Loading…</p>;
}
