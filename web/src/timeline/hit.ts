// What lies under the pointer.
import { firstAtLeast, NONE } from "../data/columns";
import { count, duration } from "../ui/format";
import { within } from "./layout";
import { AXIS_HEIGHT, type Scene } from "./scene";

const REACH = 4;

export function spanAt(scene: Scene, x: number, y: number): number {
  if (y < scene.headHeight) return NONE;
  const { layout, view, run } = scene;
  const top = y - scene.yOf(0);
  const box = within(within(layout.rows, top, top + 1).at(0)?.lanes ?? [], top - 1, top + 1).at(-1);
  if (!box) return NONE;
  const { span, distance } = run.nearest(box.lane, view.timeAt(x));
  return (distance / view.span) * view.width <= REACH ? span : NONE;
}

/** A title and a note, for a tooltip. */
export function describePoint(scene: Scene, x: number, y: number): [string, string] | undefined {
  const { run, view, layout } = scene;
  const ts = view.timeAt(x);
  if (y < scene.headHeight) {
    const step =
      y >= AXIS_HEIGHT ? scene.path.find(({ from, to }) => from <= ts && ts < to) : undefined;
    return step && [`${step.kind}: ${step.culprit}`, duration(step.to - step.from)];
  }

  const span = spanAt(scene, x, y);
  if (span !== NONE) {
    const { dur, merged } = run.spans;
    if (merged[span] > 0)
      return [`Summary of ${count(merged[span], "event")}`, duration(dur[span])];
    return [run.nameOf(span), dur[span] > 0 ? duration(dur[span]) : ""];
  }

  const top = y - scene.yOf(0);
  const box = within(layout.rows, top, top + 1).at(0);
  const { samples, losses } = run.tables;
  if (box?.curve) {
    const { first, last, unit } = box.curve;
    const sample = firstAtLeast(samples.ts, ts, first, last) - 1;
    if (sample >= first) return [`${samples.value[sample]} ${unit}`, run.model.rows[box.row].name];
  }
  const slack = (REACH * view.span) / view.width;
  const loss = losses.ts.findIndex(
    (from, i) =>
      from - slack <= ts &&
      ts <= from + losses.dur[i] + slack &&
      [NONE, box?.row].includes(losses.row[i]),
  );
  return loss < 0 ? undefined : [run.text(losses.text[loss]), ""];
}
