import { useCallback } from "preact/hooks";
import { api } from "../api/client";
import { figure, NOTHING } from "../format";
import { Alert } from "../parts/Alert";
import { Badge } from "../parts/Badge";
import { Card } from "../parts/Card";
import { Message } from "../parts/Message";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";

export function Differences({ before, after }: { before: string; after: string }) {
  const { value: diff, error } = useLoad(useCallback(() => api.diff(before, after), [before, after]));
  if (!diff) return <Pending error={error} />;
  const changes = [...diff.plan, ...diff.inputs];
  return (
    <>
      {diff.regression ? (
        <Alert text="A regression: something that was shown before is no longer shown." />
      ) : (
        <p>No regression.</p>
      )}
      {diff.untried.map((what) => (
        <p key={what}>
          <Message text={`Regression: ${what}.`} />
        </p>
      ))}
      <Card title="Verdicts">
        <table class="table">
          <thead>
            <tr>
              <th>Requirement</th>
              <th>Before</th>
              <th>After</th>
              <th class="right">Measured before</th>
              <th class="right">Measured after</th>
              <th class="right">Margin before</th>
              <th class="right">Margin after</th>
              <th>Regression</th>
            </tr>
          </thead>
          <tbody>
            {diff.requirements.map((change) => (
              <tr key={change.id}>
                <th>{change.id}</th>
                <td>
                  <Badge verdict={change.before?.verdict} otherwise="absent" />
                </td>
                <td>
                  <Badge verdict={change.after?.verdict} otherwise="absent" />
                </td>
                <td class="right">{figure(change.before?.measured)}</td>
                <td class="right">{figure(change.after?.measured)}</td>
                <td class="right">{figure(change.before?.margin)}</td>
                <td class="right">{figure(change.after?.margin)}</td>
                <td>
                  <Message text={change.regression ?? ""} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      <Card title="Plan and inputs">
        <table class="table breaks">
          <thead>
            <tr>
              <th>{changes.length ? "What changed" : "Nothing changed"}</th>
              <th>Before</th>
              <th>After</th>
            </tr>
          </thead>
          <tbody>
            {changes.map((change) => (
              <tr key={change.what}>
                <td>
                  <code>{change.what}</code>
                </td>
                <td>{change.before ?? NOTHING}</td>
                <td>{change.after ?? NOTHING}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
    </>
  );
}
