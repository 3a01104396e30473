import { NONE } from "../data/columns";
import type { Focus } from "../data/focus";
import { Status, type Interval } from "../data/model";
import { fill, h, iconButton } from "../ui/dom";
import { DurationPlot } from "../ui/duration_plot";
import { count } from "../ui/format";
import { describeFrame } from "./causes";
import { histogram } from "./histogram";

/** Frame time against the deadline, and the causes of the chosen frame. */
export class FramesPanel {
  readonly element: HTMLElement;
  private readonly plot = new DurationPlot("Frame times", 236, (point) =>
    this.focus.chooseFrame(this.plotted[point]),
  );
  private readonly spread = h("div");
  private readonly caption = h("span.note");
  private readonly causes = h("div.card.cause-card", { "aria-live": "polite" });
  private readonly menu: HTMLSelectElement;
  private stream = NONE;
  private plotted: number[] = [];

  /** `topOf` gives the least height of a stream's plot. */
  constructor(
    private readonly focus: Focus,
    private readonly topOf: (stream: string) => number = () => 0,
  ) {
    const { run } = focus;
    this.menu = h(
      "select",
      { "aria-label": "Stream", onchange: () => this.showStream(this.menu.selectedIndex) },
      ...run.model.streams.map((stream) => h("option", {}, stream.name)),
    );
    const hasLate = run.lateFrames.length > 0;
    const toolbar = h(
      "div.toolbar",
      {},
      run.model.streams.length > 1 ? this.menu : h("h3", {}, run.model.streams[0].name),
      this.caption,
      hasLate && h("span.note.pushed", {}, "Late frames"),
      hasLate && iconButton("‹", "Previous late frame ([)", () => focus.stepLateFrame(-1)),
      hasLate && iconButton("›", "Next late frame (])", () => focus.stepLateFrame(1)),
    );
    this.element = h(
      "div.frames",
      {},
      h("div.card", {}, toolbar, this.plot.element, this.spread),
      this.causes,
    );

    this.showStream(0);
    fill(this.causes, describeFrame(focus, NONE));
    focus.frameChosen.listen(({ frame }) => {
      this.showStream(run.frames.stream[frame]);
      this.plot.mark(this.plotted.indexOf(frame));
      fill(this.causes, describeFrame(focus, frame));
    });
  }

  private showStream(index: number): void {
    if (index === this.stream) return;
    const { run } = this.focus;
    const { number, ts, dur } = run.frames;
    const stream = run.model.streams[index];
    this.menu.selectedIndex = this.stream = index;
    const frames = (this.plotted = run.framesOfStream[index]);
    // Numbers that start again would fold the plot.
    const xIsTime = frames.some((frame, i) => i > 0 && number[frame] <= number[frames[i - 1]]);
    this.plot.show({
      xs: frames.map((frame) => (xIsTime ? ts : number)[frame]),
      durations: frames.map((frame) => (run.hasEnded(frame) ? dur[frame] : null)),
      xIsTime,
      isLate: (point) => run.isLate(frames[point]),
      nameOf: (point) =>
        `Frame ${number[frames[point]]}${run.statusOf(frames[point]) === Status.Dropped ? ", dropped" : ""}`,
      limit: stream.deadline === null ? undefined : { name: "deadline", ns: stream.deadline },
      top: this.topOf(stream.name),
    });
    this.caption.textContent =
      frames.length < stream.frames
        ? `The extremes: ${count(frames.length)} of ${count(stream.frames, "frame")}`
        : "Click a frame; drag to zoom";
    fill(this.spread, [
      stream.histogram?.all.slice(1).some(Boolean) &&
        histogram(stream.histogram, (bin) => this.pickIn(bin)),
    ]);
  }

  /** Each click gives the bin's next frame. */
  private pickIn({ from, to }: Interval): void {
    const { run } = this.focus;
    const { dur } = run.frames;
    const inside = this.plotted.filter(
      (frame) => run.hasEnded(frame) && dur[frame] >= from && dur[frame] < to,
    );
    this.focus.chooseFrame(
      inside.find((frame) => frame > this.focus.frame) ?? inside.at(0) ?? NONE,
    );
  }
}
