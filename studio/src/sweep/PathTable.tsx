import type { ComponentChildren } from "preact";
import { KeyName } from "../fields/KeyName";
import { Problems } from "../fields/Problems";
import { Select } from "../fields/Select";
import { Button } from "../parts/Button";
import { Card } from "../parts/Card";
import { entries, getIn, type Json, type Path } from "../plan/json";
import { type Parameter, parametersOf, valueOf } from "../plan/parameters";
import { edit } from "../state/editing";
import { useStore } from "../state/store";

interface Props {
  title: string;
  at: Path;
  /** What to say while it is empty. */
  hint: string;
  onAdd: (parameter: Parameter) => void;
  /** The fields of one entry, given its parameter's present value. */
  fields: (at: Path, entry: Json, value: number) => ComponentChildren;
  children?: ComponentChildren;
}

/** A map from parameter paths: the grid, or the tolerances. */
export function PathTable({ title, at, hint, onAdd, fields, children }: Props) {
  const { work, catalog } = useStore();
  const rows = entries(getIn(work.plan, at));
  const parameters = parametersOf(work, catalog);
  const find = (path: string) => parameters.find((parameter) => parameter.path === path);
  const free = parameters.map(({ path }) => path).filter((path) => !rows.some(([taken]) => taken === path));
  const add = (path: string) => {
    const parameter = find(path);
    if (parameter) onAdd(parameter);
  };
  const remove = (path: string) => edit(rows.length > 1 ? [...at, path] : at, undefined);
  const adder = (
    <Select label={`Add to ${title}`} value="" options={[["", "Add a parameter…"], ...free]} onChange={add} />
  );
  return (
    <Card title={title} tools={adder}>
      <div class="editor" style={{ "--letters": Math.max(10, ...rows.map(([path]) => path.length)) }}>
        {rows.map(([path, entry], i) => {
          const parameter = find(path);
          return (
            <div key={i} class="path-row" role="group" aria-label={path}>
              <KeyName at={at} name={path} label="Parameter" suggestions={free} />
              {fields([...at, path], entry, (parameter && valueOf(parameter)) ?? 0)}
              <Button kind="quiet" icon="cross" title={`Remove ${path}`} onClick={() => remove(path)} />
              <Problems at={[...at, path]} />
            </div>
          );
        })}
        {!rows.length && <p class="hint">{hint}</p>}
        {children}
      </div>
    </Card>
  );
}
