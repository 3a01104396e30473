import { NONE } from "../data/columns";
import type { Focus } from "../data/focus";
import { Flag, Kind } from "../data/model";
import type { Milestone } from "../data/task_life";
import { facts, h, link, type Child } from "../ui/dom";
import { count, duration, exactly, excess, moment, percent } from "../ui/format";
import type { Scene } from "./scene";

const KIND_NAMES: Record<Kind, string> = {
  [Kind.Scope]: "scope",
  [Kind.Operator]: "operator",
  [Kind.Task]: "run of a task",
  [Kind.Target]: "target",
  [Kind.TaskLife]: "task",
  [Kind.Frame]: "frame",
  [Kind.Turn]: "work for a frame",
  [Kind.Sched]: "on the CPU",
  [Kind.State]: "thread state",
  [Kind.Interrupt]: "interrupt",
  [Kind.Stall]: "stall",
  [Kind.Instant]: "instant",
  [Kind.KernelEvent]: "kernel event",
  [Kind.Log]: "log",
};

const MOST_LINKS = 8;
const MOST_STOPS = 12;
const MOST_ARGS = 100;

function lifeOfTask(scene: Scene, task: number, life: Milestone[]): HTMLElement {
  const { run } = scene;
  const { name, device } = run.tables.tasks;
  const shown =
    life.length > MOST_STOPS
      ? [...life.slice(0, MOST_STOPS / 2), ...life.slice(-MOST_STOPS / 2)]
      : life;
  const stop = ({ stage, ts, row }: Milestone): HTMLElement =>
    h(
      "li",
      { title: moment(ts) },
      h("b", {}, stage),
      h("span", {}, excess(ts - life[0].ts)),
      h("small", {}, row === NONE ? "" : run.model.rows[row].name),
    );
  const where = run.text(device[task]) && ` on ${run.text(device[task])}`;
  return h(
    "div.life",
    {},
    h("p.note", {}, `Life of task ${run.text(name[task])}${where}`),
    h("ol", {}, ...shown.map(stop)),
  );
}

/** All that the page knows of the selected span. */
export function describeSelection(scene: Scene, focus: Focus): Child[] {
  const { run, selected: span } = scene;
  if (span === NONE)
    return [h("p.placeholder", {}, "Click anything on the timeline to see its details.")];
  const { dur, frame, task, merged, flags, label, idlePercent } = run.spans;
  const { kind, name, category } = run.label(label[span]);
  const isSummary = merged[span] > 0;
  const goTo = (other: number): HTMLElement =>
    link(run.nameOf(other), () => focus.timelineWanted.send({ span: other }));
  const arrows = scene.flows
    .slice(0, MOST_LINKS)
    .map(({ from, to }): [string, Child] =>
      from === span ? ["leads to", goTo(to)] : ["comes from", goTo(from)],
    );
  const lasts = dur[span] > 0 && h("span", { title: exactly(dur[span]) }, duration(dur[span]));
  const args = run.argsOf(span);
  return [
    h(
      "h3",
      {},
      isSummary ? `Summary of ${count(merged[span], "event")}` : run.nameOf(span),
      h("small", {}, isSummary ? "" : [KIND_NAMES[kind], category].filter(Boolean).join(" · ")),
    ),
    facts([
      ["start", moment(run.starts[span])],
      [flags[span] & Flag.incomplete ? "no end was recorded; at least" : "duration", lasts],
      ["row", run.model.rows[run.laneOf(span).row].name],
      ["longest", isSummary && name],
      ["busy", isSummary && dur[span] > 0 && percent(1 - idlePercent[span] / 100)],
      [
        "frame",
        frame[span] !== NONE &&
          link(String(run.frames.number[frame[span]]), () => focus.chooseFrame(frame[span])),
      ],
      ...arrows,
      ...args.slice(0, MOST_ARGS).map(([key, value]): [string, Child] => [key, value || '""']),
      ["not shown", args.length > MOST_ARGS && count(args.length - MOST_ARGS, "more argument")],
    ]),
    scene.life.length > 0 && lifeOfTask(scene, task[span], scene.life),
  ];
}
