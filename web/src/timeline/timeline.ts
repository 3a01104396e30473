import { NONE } from "../data/columns";
import type { Focus } from "../data/focus";
import { Kind } from "../data/model";
import { lifeOf } from "../data/task_life";
import { summaryNote } from "../sections/trust";
import { button, fill, h, iconButton } from "../ui/dom";
import { count, duration, moment } from "../ui/format";
import type { Controls } from "./controls";
import { describeSelection } from "./details";
import { followKeyboard, KEY_HELP } from "./keyboard";
import { Labels } from "./labels";
import { Layout, type Box } from "./layout";
import { followMouse } from "./mouse";
import { Painter } from "./painter";
import { Scene } from "./scene";
import { Search } from "./search";
import { Viewport } from "./viewport";

/** A taller row would push the frame's other rows off the screen. */
const MOST_UNFOLDED = 16;

/** The timeline's parts, and the changes to its scene that the reader can ask for. */
export class Timeline implements Controls {
  readonly element: HTMLElement;
  readonly scene: Scene;
  readonly canvas = h("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline. Arrow keys select; W and S zoom; A and D pan.",
  });
  readonly scroller: HTMLElement;
  readonly searchBox = h("input", {
    type: "search",
    placeholder: "Search names, or frame 12",
    "aria-label": "Search the timeline",
    oninput: () => this.search(),
    onkeydown: (event) => this.onSearchKey(event),
  });
  pointerX?: number;

  private rowsVisited = 0;
  private readonly painter: Painter;
  private readonly labels: Labels;
  private readonly matches = h("output.note.matches");
  private readonly details = h("div.details", { "aria-live": "polite" });

  constructor(readonly focus: Focus) {
    const { run } = focus;
    const view = new Viewport(run.bounds, () => this.onViewChange());
    this.scene = new Scene(run, view, new Layout(run), new Search(run));
    this.painter = new Painter(this.canvas, this.scene);
    this.labels = new Labels(this.scene, () => this.relayout());
    this.scroller = h(
      "div.scroller",
      { tabindex: -1, onscroll: () => this.onScroll() },
      this.labels.element,
      this.canvas,
    );
    this.element = h(
      "div.card.timeline",
      {},
      this.toolbar(),
      run.model.detail && h("p.banner", {}, summaryNote(run.model)),
      this.scroller,
      this.details,
      h(
        "p.keys",
        {},
        ...KEY_HELP.map(([keys, effect]) =>
          h("span", {}, ...keys.split(" ").map((key) => h("kbd", {}, key)), effect),
        ),
      ),
    );

    new ResizeObserver(() => this.resize()).observe(this.scroller);
    followMouse(this);
    followKeyboard(this);
    focus.frameChosen.listen(({ frame, movesTimeline }) => this.showFrame(frame, movesTimeline));
    focus.timelineWanted.listen(({ span, interval }) => {
      if (span !== undefined) this.goTo(span, true);
      if (interval) view.show(interval, 1);
      this.element.scrollIntoView({ block: "nearest" });
      this.canvas.focus({ preventScroll: true });
    });
    this.relayout();
    this.select(NONE);
    view.showAll();
  }

  private toolbar(): HTMLElement {
    const { view } = this.scene;
    return h(
      "div.toolbar",
      {},
      this.searchBox,
      iconButton("‹", "Previous match (Shift + Enter)", () => this.stepMatch(-1)),
      iconButton("›", "Next match (Enter)", () => this.stepMatch(1)),
      this.matches,
      h("span.pushed"),
      iconButton("−", "Zoom out (S)", () => view.zoom(2)),
      iconButton("+", "Zoom in (W)", () => view.zoom(0.5)),
      button("Fit all", "Show the whole trace (0)", () => view.showAll()),
    );
  }

  redraw(): void {
    this.painter.request();
  }

  private onViewChange(): void {
    const { from, to, span } = this.scene.view;
    this.labels.showRange(`${duration(span)} in view`, `${moment(from)} to ${moment(to)}`);
    this.redraw();
  }

  private onScroll(): void {
    this.scene.scrollTop = this.scroller.scrollTop;
    this.labels.followScroll();
    this.redraw();
  }

  private resize(): void {
    const { scene, scroller, canvas } = this;
    scene.view.width = Math.max(1, scroller.clientWidth - this.labels.element.offsetWidth);
    scene.height = scroller.clientHeight;
    canvas.style.width = `${scene.view.width}px`;
    canvas.style.height = `${scene.height}px`;
    this.painter.restart();
  }

  private relayout(): void {
    this.scene.layout.update();
    this.labels.render();
    this.redraw();
  }

  private scrollTo({ top, height }: Box): void {
    const { scroller } = this;
    const room = scroller.clientHeight - this.scene.headHeight;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + height - room));
    this.onScroll();
  }

  private showFrame(frame: number, movesTimeline: boolean): void {
    const { scene } = this;
    const { run, layout } = scene;
    scene.frame = frame;
    scene.path = run.pathOf(frame);
    if (!movesTimeline) return this.relayout();

    // The main cause's longest step is what the reader came for.
    const cause = run.causesOf(frame).at(0);
    const steps = scene.path.filter(
      ({ kind, culprit }) => kind === cause?.kind && culprit === cause.culprit,
    );
    const longest = steps.sort((a, b) => b.to - b.from - (a.to - a.from)).at(0);
    if (longest && run.lanesOfRow[longest.row]?.length <= MOST_UNFOLDED)
      layout.unfolded.add(longest.row);
    layout.reveal(longest ? [longest.row, longest.cpuRow] : []);
    this.relayout();
    const interval = run.intervalOfFrame(frame);
    const typical = run.model.streams[run.frames.stream[frame]].typical ?? 0;
    scene.view.show(
      interval.to > interval.from
        ? interval
        : { from: interval.from - typical, to: interval.to + typical },
      0.15,
    );
    const box = longest && layout.rowBox(longest.row);
    if (box) this.scrollTo(box);
  }

  select(span: number): void {
    const { scene } = this;
    const { run } = scene;
    const task = span === NONE ? NONE : run.spans.task[span];
    scene.selected = span;
    scene.life = task === NONE ? [] : lifeOf(run, task);
    scene.flows = span === NONE ? [] : run.flowsOf(span);
    if (span !== NONE && run.kindOf(span) === Kind.Frame)
      this.focus.chooseFrame(run.spans.frame[span], false);
    fill(this.details, describeSelection(scene, this.focus));
    this.redraw();
  }

  /** Selects it, and brings it into view; `mayZoom` lets that change the scale. */
  goTo(span: number, mayZoom: boolean): void {
    if (span === NONE) return;
    const { run, layout, view } = this.scene;
    const lane = run.laneOf(span);
    layout.reveal([lane.row], lane);
    this.relayout();
    this.select(span);
    const box = layout.laneBox(lane);
    if (box) this.scrollTo({ top: box.top - 24, height: box.height + 48 });
    const interval = run.intervalOf(span);
    const share = (interval.to - interval.from) / view.span;
    if (mayZoom && share > 0 && (share < 0.02 || share > 1))
      view.show(interval, share > 1 ? 0.15 : 3);
    else view.include(interval);
  }

  /** To the selected task's whole life, the selected span, or else the chosen frame. */
  zoomToSelection(): void {
    const { run, view, selected, life, frame } = this.scene;
    if (selected === NONE)
      return frame === NONE ? undefined : view.show(run.intervalOfFrame(frame), 0.15);
    const { from, to } = run.intervalOf(selected);
    const times = run.kindOf(selected) === Kind.Operator ? [] : life.map(({ ts }) => ts);
    const whole = { from: Math.min(from, ...times), to: Math.max(to, ...times) };
    if (whole.to > whole.from) view.show(whole, 0.15);
    else view.zoom(0.1, view.xOf(from));
  }

  private search(): void {
    const { search } = this.scene;
    search.find(this.searchBox.value);
    const { total, rows, isActive } = search;
    const events = total === 1 ? "1 match" : `${total ? count(total) : "No"} matches`;
    this.matches.textContent = [rows.length > 0 && count(rows.length, "row"), isActive && events]
      .filter(Boolean)
      .join(", ");
    this.rowsVisited = 0;
    this.relayout();
  }

  private onSearchKey(event: KeyboardEvent): void {
    if (event.key === "Enter") this.stepMatch(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    this.searchBox.value = "";
    this.search();
    this.canvas.focus();
  }

  /** Rows that match come first. */
  private stepMatch(direction: 1 | -1): void {
    const { search, run, view, selected, layout } = this.scene;
    const { rows } = search;
    if (rows.length > 0 && (this.rowsVisited < rows.length || search.total === 0)) {
      const turn = this.rowsVisited++ % rows.length;
      layout.reveal([rows[turn]]);
      this.relayout();
      this.scrollTo(layout.rowBox(rows[turn]) ?? { top: 0, height: 0 });
      this.matches.textContent = `row ${count(turn + 1)} of ${count(rows.length)}`;
      return this.element.scrollIntoView({ block: "nearest" });
    }
    const isOnMatch = selected !== NONE && search.firstIn(selected, selected + 1) !== NONE;
    const ts = isOnMatch ? run.starts[selected] : direction > 0 ? view.from : view.to;
    const match = search.step({ ts, span: isOnMatch ? selected : NONE }, direction);
    if (!match) return;
    this.matches.textContent = `${count(match.rank)} of ${count(search.total)}`;
    this.goTo(match.span, true);
    this.element.scrollIntoView({ block: "nearest" });
  }
}
