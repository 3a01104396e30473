import { NONE } from "./columns";
import type { Interval } from "./model";
import type { Run } from "./run";

export class Signal<Value> {
  private readonly listeners: ((value: Value) => void)[] = [];

  listen(listener: (value: Value) => void): void {
    this.listeners.push(listener);
  }

  send(value: Value): void {
    for (const listener of this.listeners) listener(value);
  }
}

/** What the reader is looking at in one run. The parts of the page know each other only by this. */
export class Focus {
  frame = NONE;
  readonly frameChosen = new Signal<{ frame: number; movesTimeline: boolean }>();
  /** Asks the timeline to come on screen, and to show that if it is given. */
  readonly timelineWanted = new Signal<{ span?: number; interval?: Interval }>();

  constructor(readonly run: Run) {}

  chooseFrame(frame: number, movesTimeline = true): void {
    if (frame === NONE) return;
    this.frame = frame;
    this.frameChosen.send({ frame, movesTimeline });
  }

  /** The next late frame in that direction, round the ends. */
  stepLateFrame(direction: 1 | -1): void {
    const late = direction > 0 ? this.run.lateFrames : [...this.run.lateFrames].reverse();
    this.chooseFrame(
      late.find((frame) => (frame - this.frame) * direction > 0) ?? late.at(0) ?? NONE,
    );
  }

  /** The frame of the finding that made the most frames late. */
  chooseFirstFinding(): void {
    const findings = this.run.model.streams.flatMap((stream) => stream.findings.slice(0, 1));
    this.chooseFrame(findings.sort((a, b) => b.frames - a.frames).at(0)?.frame ?? NONE);
  }
}
