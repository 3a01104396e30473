import { firstAtLeast, NONE, offsetsOf, type Column } from "./columns";
import { ArgForm, Band, Kind, Status, type Interval, type Model, type Tables } from "./model";

/** The spans [first, last), which do not overlap. */
export interface Lane {
  row: number;
  band: Band;
  first: number;
  last: number;
}

/** The samples [first, last). */
export interface Curve {
  first: number;
  last: number;
  unit: string;
  low: number;
  high: number;
}

export interface Cause {
  kind: string;
  culprit: string;
  evidence: string;
  dur: number;
  excess: number;
  origin: number;
}

export interface Step extends Interval {
  kind: string;
  culprit: string;
  row: number;
  cpuRow: number;
}

function startsOf(gaps: Column, durations: Column): Float64Array {
  const starts = new Float64Array(gaps.length);
  for (let i = 0, end = 0; i < gaps.length; i++) {
    starts[i] = end + gaps[i];
    end = starts[i] + durations[i];
  }
  return starts;
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first }, (_, i) => first + i);
}

/** One trace, arranged for the page's questions. Spans and frames are known by position. */
export class Run {
  readonly spans: Tables["spans"];
  readonly frames: Tables["frames"];
  readonly starts: Float64Array;
  /** For each span, the busy time of all before it. */
  readonly busyBefore: Float64Array;
  readonly lanesOfRow: Lane[][];
  readonly curveOfRow = new Map<number, Curve>();
  /** In order of time, as are the next. */
  readonly framesOfStream: number[][];
  readonly lateFrames: number[] = [];
  readonly bounds: Interval;

  private readonly lanes: Lane[];
  private readonly laneOffsets: Uint32Array;
  readonly argOffsets: Uint32Array;
  private wideOffsets?: Uint32Array;
  private readonly causeOffsets: Uint32Array;
  private readonly stepOffsets: Uint32Array;
  private readonly stepStarts: Float64Array;

  constructor(
    readonly model: Model,
    readonly tables: Tables,
  ) {
    const { spans, frames, lanes, steps } = tables;
    this.spans = spans;
    this.frames = frames;
    this.starts = startsOf(spans.gap, spans.dur);
    this.stepStarts = startsOf(steps.gap, steps.dur);
    this.argOffsets = offsetsOf(spans.args);
    this.causeOffsets = offsetsOf(frames.causes);
    this.stepOffsets = offsetsOf(frames.steps);
    this.bounds = { from: model.from, to: Math.max(model.to, model.from + 1) };

    const busy = (this.busyBefore = new Float64Array(spans.dur.length + 1));
    for (let i = 0; i < spans.dur.length; i++) {
      busy[i + 1] = busy[i] + spans.dur[i] * (1 - spans.idlePercent[i] / 100);
    }

    const offsets = (this.laneOffsets = offsetsOf(lanes.spans));
    this.lanes = Array.from(lanes.row, (row, i) => ({
      row,
      band: lanes.band[i],
      first: offsets[i],
      last: offsets[i + 1],
    }));
    this.lanesOfRow = model.rows.map(() => []);
    for (const lane of this.lanes) this.lanesOfRow[lane.row].push(lane);
    this.findCurves();

    this.framesOfStream = model.streams.map(() => []);
    frames.stream.forEach((stream, frame) => {
      this.framesOfStream[stream].push(frame);
      if (this.isLate(frame)) this.lateFrames.push(frame);
    });
  }

  private findCurves(): void {
    const { counters, samples } = this.tables;
    const offsets = offsetsOf(counters.samples);
    counters.row.forEach((row, i) => {
      const unit = this.text(counters.unit[i]);
      const curve = { first: offsets[i], last: offsets[i + 1], unit, low: 0, high: 0 };
      for (const value of samples.value.subarray(curve.first, curve.last)) {
        curve.low = Math.min(curve.low, value);
        curve.high = Math.max(curve.high, value);
      }
      this.curveOfRow.set(row, curve);
    });
  }

  get isEmpty(): boolean {
    return this.lanes.length === 0 && this.curveOfRow.size === 0;
  }

  text(id: number): string {
    return this.model.strings[id];
  }

  label(id: number): { kind: Kind; name: string; category: string } {
    const { kind, name, category } = this.tables.labels;
    return { kind: kind[id], name: this.text(name[id]), category: this.text(category[id]) };
  }

  kindOf(span: number): Kind {
    return this.tables.labels.kind[this.spans.label[span]];
  }

  nameOf(span: number): string {
    const { kind, name } = this.label(this.spans.label[span]);
    const frame = this.spans.frame[span];
    const isFrame = (kind === Kind.Frame || kind === Kind.Turn) && frame !== NONE;
    return isFrame ? `frame ${this.frames.number[frame]}` : name || "(unnamed)";
  }

  intervalOf(span: number): Interval {
    return { from: this.starts[span], to: this.starts[span] + this.spans.dur[span] };
  }

  laneOf(span: number): Lane {
    return this.lanes[firstAtLeast(this.laneOffsets, span + 1) - 1];
  }

  /** The first of the lane that ends at `ts` or later; or `lane.last`. */
  firstReaching(lane: Lane, ts: number): number {
    const next = firstAtLeast(this.starts, ts, lane.first, lane.last);
    return next > lane.first && this.intervalOf(next - 1).to >= ts ? next - 1 : next;
  }

  /** The span of the lane that is nearest to `ts`, and how far it is. */
  nearest(lane: Lane, ts: number): { span: number; distance: number } {
    const next = this.firstReaching(lane, ts);
    const ahead = next < lane.last ? Math.max(0, this.starts[next] - ts) : Infinity;
    const behind = next > lane.first ? ts - this.intervalOf(next - 1).to : Infinity;
    return ahead <= behind ? { span: next, distance: ahead } : { span: next - 1, distance: behind };
  }

  argsOf(span: number): [string, string][] {
    const { key, isText, form, value } = this.tables.args;
    const { bits } = this.tables.wideArgs;
    const valueOf = (arg: number): string | number | bigint => {
      const own: ArgForm = form[arg];
      if (own === ArgForm.Plain) return isText[arg] ? this.text(value[arg]) : value[arg];
      const wide = (this.wideOffsets ??= offsetsOf(form.map(Math.sign)))[arg];
      return own === ArgForm.Real ? bits[wide] : new BigInt64Array(bits.buffer)[wide];
    };
    return range(this.argOffsets[span], this.argOffsets[span + 1]).map((arg) => [
      this.text(key[arg]),
      String(valueOf(arg)),
    ]);
  }

  /** The arrows that begin or end at the span. */
  flowsOf(span: number): { from: number; to: number }[] {
    const { from, to } = this.tables.flows;
    const flows = [];
    for (let i = 0; i < from.length; i++) {
      if (from[i] === span || to[i] === span) flows.push({ from: from[i], to: to[i] });
    }
    return flows;
  }

  statusOf(frame: number): Status {
    return this.frames.status[frame];
  }

  hasEnded(frame: number): boolean {
    return this.statusOf(frame) === Status.Ok || this.statusOf(frame) === Status.Late;
  }

  /** Or dropped, or hung. */
  isLate(frame: number): boolean {
    return this.statusOf(frame) !== Status.Ok && this.statusOf(frame) !== Status.Incomplete;
  }

  intervalOfFrame(frame: number): Interval {
    return { from: this.frames.ts[frame], to: this.frames.ts[frame] + this.frames.dur[frame] };
  }

  /** The greatest excess first. */
  causesOf(frame: number): Cause[] {
    const { kind, culprit, evidence, dur, excess, origin } = this.tables.causes;
    return range(this.causeOffsets[frame], this.causeOffsets[frame + 1]).map((i) => ({
      kind: this.text(kind[i]),
      culprit: this.text(culprit[i]),
      evidence: this.text(evidence[i]),
      dur: dur[i],
      excess: excess[i],
      origin: origin[i],
    }));
  }

  pathOf(frame: number): Step[] {
    const { dur, kind, culprit, row, cpuRow } = this.tables.steps;
    return range(this.stepOffsets[frame], this.stepOffsets[frame + 1]).map((i) => ({
      from: this.stepStarts[i],
      to: this.stepStarts[i] + dur[i],
      kind: this.text(kind[i]),
      culprit: this.text(culprit[i]),
      row: row[i],
      cpuRow: cpuRow[i],
    }));
  }
}
