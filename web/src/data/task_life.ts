import { NONE } from "./columns";
import { Flag, type HostStage, type Stage } from "./model";
import type { Run } from "./run";

/** A stage of a task, on a thread's row or at the edge of a run. Either may be NONE. */
export interface Milestone {
  stage: Stage;
  ts: number;
  row: number;
  span: number;
}

const MOST_RUNS = 64;

/** In order of time. */
export function lifeOf(run: Run, task: number): Milestone[] {
  const { tasks, spans } = run.tables;
  const life: Milestone[] = [];
  const add = (stage: Stage, row: number): void => {
    const after = tasks[stage][task];
    if (after !== NONE) life.push({ stage, ts: tasks.ts[task] + after, row, span: NONE });
  };
  const addOnHost = (...stages: HostStage[]): void => {
    for (const stage of stages) add(stage, tasks[`${stage}Row`][task]);
  };

  addOnHost("create", "submit");
  let runs = 0;
  for (let span = 0; span < spans.task.length && runs < MOST_RUNS; span++) {
    if (spans.task[span] !== task || !(spans.flags[span] & Flag.run)) continue;
    const { from, to } = run.intervalOf(span);
    const row = run.laneOf(span).row;
    life.push({ stage: "start", ts: from, row, span }, { stage: "finish", ts: to, row, span });
    runs++;
  }
  if (runs === 0) {
    add("start", NONE);
    add("finish", NONE);
  }
  addOnHost("wait", "done", "release");
  return life.sort((a, b) => a.ts - b.ts);
}
