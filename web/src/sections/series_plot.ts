import { firstAtLeast, NONE } from "../data/columns";
import type { Focus } from "../data/focus";
import type { Series } from "../data/model";
import { instancesOf, type Instance } from "../data/series";
import { h } from "../ui/dom";
import { DurationPlot } from "../ui/duration_plot";
import { count, moment } from "../ui/format";

/** The few others, such as those of a warm-up, are then left out. */
const MOSTLY = 0.9;

/** The runs of one frame stand side by side, between its number and the next. */
function spreadOut(numbers: number[]): number[] {
  let [first, last] = [0, 0];
  return numbers.map((number, i) => {
    if (i === last) [first, last] = [i, firstAtLeast(numbers, number + 1, i + 1)];
    return number + (i - first) / (last - first);
  });
}

/** The duration of each run of one name, by frame; or by time, where runs have no frames. */
export class SeriesPlot {
  private readonly title = h("h3");
  private readonly caption = h("span.note");
  private readonly plot = new DurationPlot("Durations", 184, (point) => this.onPick(point));
  private readonly toTimeline = h("button.button.pushed", {
    type: "button",
    hidden: "",
    onclick: () => this.reveal(),
  });
  readonly element = h(
    "div.series-plot",
    {},
    h("div.toolbar", {}, this.title, this.caption, this.toTimeline),
    this.plot.element,
  );
  private instances: Instance[] = [];
  private picked?: Instance;

  constructor(private readonly focus: Focus) {}

  show(series: Series | undefined, threshold?: number, top?: number): void {
    const { run } = this.focus;
    const { stream, number } = run.frames;
    const known = series ? instancesOf(run, series) : [];
    const framed = known.filter(({ frame }) => frame !== NONE);
    const byFrame =
      framed.length > MOSTLY * known.length &&
      framed.every(({ frame }) => stream[frame] === stream[framed[0].frame]);
    const all = byFrame ? framed : known;
    if (byFrame) all.sort((a, b) => number[a.frame] - number[b.frame]);
    this.instances = all;
    this.toTimeline.hidden = true;
    this.title.textContent = this.title.title = series ? run.label(series.label).name : "";
    const some = series && all.length < series.count ? `${count(all.length)} of ` : "";
    this.caption.textContent = series
      ? `${some}${count(series.count, "run")}, by ${byFrame ? "frame" : "time"}`
      : "This run has no such durations";
    this.plot.show({
      xs: byFrame ? spreadOut(all.map(({ frame }) => number[frame])) : all.map(({ ts }) => ts),
      durations: all.map(({ dur }) => dur),
      xIsTime: !byFrame,
      isLate: (point) => all[point].dur > (threshold ?? Infinity),
      nameOf: (point) => this.placeOf(all[point]),
      limit: threshold === undefined ? undefined : { name: "threshold", ns: threshold },
      top,
    });
  }

  private placeOf({ frame, ts }: Instance): string {
    return frame === NONE
      ? `At ${moment(ts, 1e3)}`
      : `In frame ${this.focus.run.frames.number[frame]}`;
  }

  private onPick(point: number): void {
    this.picked = this.instances[point];
    this.toTimeline.hidden = false;
    this.toTimeline.textContent = `${this.placeOf(this.picked)}: show on the timeline ↑`;
  }

  private reveal(): void {
    if (!this.picked) return;
    const { ts, dur, frame, span } = this.picked;
    this.focus.chooseFrame(frame, false);
    this.focus.timelineWanted.send(
      span === NONE ? { interval: { from: ts, to: ts + dur } } : { span },
    );
  }
}
