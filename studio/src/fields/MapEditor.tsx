import { Fragment } from "preact";
import { Button } from "../parts/Button";
import { entries, freshName, getIn, type Json, omit, type Path, type Value } from "../plan/json";
import { edit } from "../state/editing";
import { useStore } from "../state/store";
import { Expression } from "./Expression";
import { KeyName } from "./KeyName";
import { Problems } from "./Problems";

interface Props {
  at: Path;
  title: string;
  /** Stands between a name and its value. */
  sign?: string;
  /** Names to offer; a new entry takes the first that is free. */
  names?: readonly string[];
  start?: Json;
}

/** Whether a value needs a line of its own where there is little room. */
const isLong = (name: string, value: Value) => name.length + JSON.stringify(value ?? "").length > 30;

/** Names and their values, in order. Where a name is assigned twice, the plan has a list of such maps. */
export function MapEditor({ at, title, sign = "=", names, start = 0 }: Props) {
  const whole = getIn(useStore().work.plan, at);
  const maps = Array.isArray(whole) ? whole.map((map, i) => ({ map, at: [...at, i] })) : [{ map: whole, at }];
  const rows = maps.flatMap((each) => entries(each.map).map(([name]) => ({ ...each, name })));
  const add = () => {
    const taken = rows.map((row) => row.name);
    const name = names?.find((each) => !taken.includes(each)) ?? freshName("x", taken);
    edit(Array.isArray(whole) ? [...at, whole.length, name] : [...at, name], start);
  };
  const remove = (row: (typeof rows)[number]) =>
    edit(row.at, entries(row.map).length > 1 ? omit(row.map, [row.name]) : undefined);
  return (
    <div
      class="map-editor"
      role="group"
      aria-label={title}
      style={{ "--letters": Math.max(2, ...rows.map(({ name }) => name.length)) }}
    >
      <header>
        <h4>{title}</h4>
        <Button kind="quiet" icon="plus" title={`Add to ${title}`} onClick={add} />
      </header>
      {rows.map((row, i) => (
        <Fragment key={i}>
          <div class={isLong(row.name, getIn(row.map, [row.name])) ? "map-row long" : "map-row"}>
            <KeyName at={row.at} name={row.name} label={`Name ${i + 1}`} suggestions={names} />
            <span class="sign">{sign}</span>
            <Expression at={[...row.at, row.name]} label={row.name} />
            <Button kind="quiet" icon="cross" title={`Remove ${row.name}`} onClick={() => remove(row)} />
          </div>
          <Problems at={[...row.at, row.name]} />
        </Fragment>
      ))}
      <Problems at={at} exactly />
    </div>
  );
}
