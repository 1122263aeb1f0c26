import { Message } from "../parts/Message";
import type { Path } from "../plan/json";
import { useProblems } from "../state/checking";

/** What is wrong at a place in the plan, to stand beside its fields. */
export function Problems({ at, exactly }: { at: Path; exactly?: boolean }) {
  const messages = [...new Set(useProblems(at, exactly).map((each) => each.message))];
  return (
    <>
      {messages.map((message) => (
        <p key={message} class="problem" role="alert">
          <Message text={message} />
        </p>
      ))}
    </>
  );
}
