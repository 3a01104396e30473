import { NONE } from "./columns";
import { Flag, Kind, type Series } from "./model";
import type { Run } from "./run";

/** One run of a series. `span` is NONE outside the timeline's detail. */
export interface Instance {
  ts: number;
  dur: number;
  frame: number;
  span: number;
}

function isWhole(run: Run, span: number): boolean {
  return !(run.spans.flags[span] & (Flag.incomplete | Flag.outsideDetail));
}

export function instancesOf(run: Run, series: Series): Instance[] {
  const { spans, points } = run.tables;
  const instances: Instance[] = [];
  const add = (span: number): void => {
    if (!isWhole(run, span)) return;
    instances.push({ ts: run.starts[span], dur: spans.dur[span], frame: spans.frame[span], span });
  };
  if (series.row === NONE) {
    for (let span = 0; span < spans.label.length; span++) {
      if (spans.label[span] === series.label) add(span);
    }
  } else {
    for (const lane of run.lanesOfRow[series.row]) {
      for (let span = lane.first; span < lane.last; span++) {
        if (spans.flags[span] & Flag.run) add(span);
      }
    }
  }

  const all = run.model.series;
  const first = all.slice(0, all.indexOf(series)).reduce((sum, other) => sum + other.points, 0);
  for (let i = first; i < first + series.points; i++) {
    instances.push({ ts: points.ts[i], dur: points.dur[i], frame: points.frame[i], span: NONE });
  }
  return instances.sort((a, b) => a.ts - b.ts);
}

/** Whether the page has every run, and so can count them against another threshold. */
export function hasEveryRun(run: Run): boolean {
  const isSingle = (merged: number, span: number): boolean =>
    merged === 0 || run.kindOf(span) > Kind.Target;
  return run.model.detail === null && run.spans.merged.every(isSingle);
}

export function countOver(run: Run, threshold: number): Map<Series, number> {
  const { dur, label, flags } = run.spans;
  const byLabel = new Uint32Array(run.tables.labels.kind.length);
  const byRow = new Uint32Array(run.model.rows.length);
  for (const lane of run.lanesOfRow.flat()) {
    for (let span = lane.first; span < lane.last; span++) {
      if (dur[span] <= threshold || !isWhole(run, span)) continue;
      byLabel[label[span]]++;
      if (flags[span] & Flag.run) byRow[lane.row]++;
    }
  }
  return new Map(
    run.model.series.map((one) => [one, one.row === NONE ? byLabel[one.label] : byRow[one.row]]),
  );
}
