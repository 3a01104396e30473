// What src/report/ puts in the page. Times are nanoseconds since the trace's origin.
import type { Column, ColumnLayout } from "./columns";

/** As in src/report/model.h. */
export enum Kind {
  Scope,
  Operator,
  Task,
  Target,
  TaskLife,
  Frame,
  Turn,
  Sched,
  State,
  Interrupt,
  Stall,
  Instant,
  KernelEvent,
  Log,
}

/** As in src/report/spans.h. */
export enum Band {
  Strip,
  Turns,
  Spans,
  Marks,
}

/** As in src/report/lane.h. */
export const Flag = { incomplete: 1, outsideDetail: 2, run: 4 } as const;

/** As in src/report/span_tables.cc. All but the plain have their 64 bits in `wideArgs`, in turn. */
export enum ArgForm {
  Plain,
  Real,
  Wide,
}

export enum Status {
  Ok,
  Late,
  Dropped,
  Incomplete,
  /** Incomplete, and long overdue. */
  Unended,
}

export interface Interval {
  from: number;
  to: number;
}

export interface Finding {
  text: string;
  repeats: string;
  kind: string;
  frame: number;
  frames: number;
}

export interface Histogram {
  from: number;
  step: number;
  all: number[];
  late: number[];
}

export interface Stream {
  name: string;
  frames: number;
  late: number;
  missed: number;
  missedByLateStart: number;
  dropped: number;
  incomplete: number;
  unended: number;
  deadline: number | null;
  typical: number | null;
  isSaturated: boolean;
  p99: number | null;
  worst: number | null;
  limit: string;
  histogram: Histogram | null;
  findings: Finding[];
}

export interface Series {
  label: number;
  /** The engine, if the series is of all its runs. */
  row: number;
  /** With the time of the incomplete, which the other figures leave out. */
  total: number;
  incomplete: number;
  count: number;
  min: number | null;
  mean: number | null;
  p50: number | null;
  p99: number | null;
  max: number | null;
  over: number;
  points: number;
}

export interface Usage {
  name: string;
  runs: number;
  busy: number;
  utilisation: number | null;
}

export interface Repair {
  verb: string;
  isLoss: boolean;
  count: number;
  words: string;
  remedy: string;
}

export interface Group {
  name: string;
  note: string;
  open: boolean;
  rows: number[];
}

export interface Model extends Interval {
  title: string;
  contents: string;
  unitNote: string;
  unitNoun: string;
  streams: Stream[];
  trust: {
    losses: string;
    warnings: string[];
    limits: string[];
    clocks: string;
    repairs: Repair[];
  };
  metadata: { name: string; value: string }[];
  /** Where the timeline has every event; null if that is everywhere. */
  detail: Interval[] | null;
  groups: Group[];
  rows: { name: string; note: string }[];
  series: Series[];
  seriesInAll: number;
  threshold: number;
  devices: (Usage & { engines: Usage[] })[];
  /** The time in which no stretch of events was lost. */
  watched: number;
  strings: string[];
  layout: { [Table in keyof Columns]: Record<Columns[Table], ColumnLayout> };
}

export type HostStage = "create" | "submit" | "wait" | "done" | "release";
export type Stage = HostStage | "start" | "finish";

/** A column that is named after a table counts its rows there; they follow each other. */
interface Columns {
  labels: "kind" | "name" | "category";
  lanes: "row" | "band" | "spans";
  spans: "gap" | "dur" | "label" | "flags" | "frame" | "task" | "merged" | "idlePercent" | "args";
  args: "key" | "isText" | "form" | "value";
  wideArgs: "bits";
  flows: "from" | "to";
  /** A stage is a time since `ts`, or NONE. */
  tasks: "name" | "device" | "ts" | Stage | `${HostStage}Row`;
  counters: "row" | "unit" | "samples";
  samples: "ts" | "value";
  losses: "ts" | "dur" | "row" | "text";
  points: "ts" | "dur" | "frame";
  frames:
    | "stream"
    | "number"
    | "ts"
    | "dur"
    | "lateStart"
    | "deadline"
    | "status"
    | "finding"
    | "excess"
    | "causes"
    | "steps";
  causes: "kind" | "culprit" | "evidence" | "dur" | "excess" | "origin";
  steps: "gap" | "dur" | "kind" | "culprit" | "row" | "cpuRow";
}

export type Tables = { [Table in keyof Columns]: Record<Columns[Table], Column> };

export interface Estimate {
  value: number;
  low: number;
  high: number;
}

/** A row of `weft diff --json`. */
export interface Comparison {
  subject: string;
  measure: string;
  name: string;
  category: string;
  verdict: string;
  regression: boolean;
  old: { count: number; time_ns: number | null };
  new: { count: number; time_ns: number | null };
  change_ns: Estimate | null;
  change: Estimate | null;
  own_change: Estimate | null;
}

export interface Diff {
  headline: string;
  gate: string;
  warnings: string[];
  versions: { name: string; old: string[]; new: string[] }[];
  comparisons: Comparison[];
  compared: number;
}
