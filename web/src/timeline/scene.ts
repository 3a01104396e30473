import { NONE } from "../data/columns";
import type { Interval } from "../data/model";
import type { Run, Step } from "../data/run";
import type { Milestone } from "../data/task_life";
import type { Layout } from "./layout";
import type { Search } from "./search";
import type { Viewport } from "./viewport";

export const AXIS_HEIGHT = 26;
export const PATH_HEIGHT = 24;

/** All that a drawing of the timeline depends on. */
export class Scene {
  height = 0;
  scrollTop = 0;
  frame = NONE;
  path: Step[] = [];
  selected = NONE;
  life: Milestone[] = [];
  flows: { from: number; to: number }[] = [];
  /** What a drag is about to zoom to. */
  brush?: Interval;
  /** The axis, and the critical path if there are frames. They do not scroll. */
  readonly headHeight: number;

  constructor(
    readonly run: Run,
    readonly view: Viewport,
    readonly layout: Layout,
    readonly search: Search,
  ) {
    this.headHeight = AXIS_HEIGHT + (run.model.streams.length > 0 ? PATH_HEIGHT : 0);
  }

  /** From the layout to the canvas. */
  yOf(top: number): number {
    return top + this.headHeight - this.scrollTop;
  }

  get visible(): [number, number] {
    return [this.scrollTop, this.scrollTop + this.height - this.headHeight];
  }
}
