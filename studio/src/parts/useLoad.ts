import { useEffect, useState } from "preact/hooks";

interface Loaded<T> {
  value?: T;
  error?: unknown;
}

/** What a memoised `load` gives; empty until then. The answer to an earlier `load` is never returned. */
export function useLoad<T>(load: () => Promise<T>): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { load?: unknown }>({});
  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setState({ load, value }),
      (error: unknown) => isWanted && setState({ load, error }),
    );
    return () => {
      isWanted = false;
    };
  }, [load]);
  return state.load === load ? state : {};
}
