import { useEffect } from "preact/hooks";
import { Button } from "../parts/Button";
import { Message } from "../parts/Message";
import { set, useStore } from "../state/store";

const SHOWN_MS = 6000;
const dismiss = () => set({ notice: null });

/** What an action came to. An error stays until it is dismissed. */
export function Notice() {
  const { notice } = useStore();
  useEffect(() => {
    const timer = notice && !notice.isError ? setTimeout(dismiss, SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  if (!notice) return null;
  return (
    <div class={notice.isError ? "notice error" : "notice"} role={notice.isError ? "alert" : "status"}>
      <span>
        <Message text={notice.text} />
      </span>
      <Button kind="quiet" icon="cross" title="Dismiss" onClick={dismiss} />
    </div>
  );
}
