/** Runs a task one at a time. However many calls come meanwhile, it then runs once more, for the newest state. */
export function latest(task: () => Promise<void>): () => void {
  let [busy, wanted] = [false, false];
  const drain = async () => {
    busy = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      busy = false;
    }
  };
  return () => {
    wanted = true;
    if (!busy) void drain();
  };
}
