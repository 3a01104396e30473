import { NONE } from "../data/columns";
import { fill, h } from "../ui/dom";
import { GROUP_HEIGHT, within, type GroupBox, type RowBox } from "./layout";
import { AXIS_HEIGHT, PATH_HEIGHT, type Scene } from "./scene";

/** How far beyond the screen names are made. A trace may have tens of thousands of rows. */
const MARGIN = 1500;

/** The names beside the canvas, and the buttons that open and close groups. */
export class Labels {
  private readonly range = h("output.range", {
    style: `height: ${AXIS_HEIGHT}px`,
    "aria-live": "off",
  });
  private readonly pathName = h("div.path-name", { style: `height: ${PATH_HEIGHT}px` });
  private readonly list = h("div.label-list");
  readonly element: HTMLElement;
  private madeAt = 0;

  constructor(
    private readonly scene: Scene,
    private readonly onChange: () => void,
  ) {
    const hasPath = scene.headHeight > AXIS_HEIGHT;
    this.element = h(
      "div.labels",
      {},
      h("div.labels-head", {}, this.range, hasPath && this.pathName),
      this.list,
    );
  }

  showRange(text: string, hint: string): void {
    this.range.textContent = text;
    this.range.title = hint;
  }

  followScroll(): void {
    if (Math.abs(this.scene.scrollTop - this.madeAt) > MARGIN / 2) this.render();
  }

  render(): void {
    const { layout, run, frame } = this.scene;
    const top = (this.madeAt = this.scene.scrollTop);
    const near = [top - MARGIN, top + 2 * MARGIN] as const;
    this.pathName.textContent =
      frame === NONE
        ? "Critical path: pick a frame"
        : `Critical path of frame ${run.frames.number[frame]}`;
    this.list.style.height = `${layout.height}px`;

    const focused = this.list.querySelector<HTMLElement>(":focus")?.dataset.key;
    const items = layout.groups.flatMap((group) => [
      within([group], ...near).length > 0 && this.groupButton(group),
      ...within(group.rows, ...near).map((row) => this.rowLabel(row)),
    ]);
    fill(this.list, items);
    if (focused)
      this.list
        .querySelector<HTMLElement>(`[data-key="${focused}"]`)
        ?.focus({ preventScroll: true });
  }

  private groupButton({ group, top }: GroupBox): HTMLElement {
    const onclick = (): void => {
      group.open = !group.open;
      this.onChange();
    };
    return h(
      "button.group",
      {
        type: "button",
        "aria-expanded": group.open,
        "data-key": `group ${group.rows[0]}`,
        title: `${group.name} ${group.note}`.trim(),
        style: `top: ${top}px; height: ${GROUP_HEIGHT}px`,
        onclick,
      },
      h("span", {}, group.name),
      h("small", {}, group.open ? group.note : String(group.rows.length)),
    );
  }

  private rowLabel({ row, top, height, foldable }: RowBox): HTMLElement {
    const { name, note } = this.scene.run.model.rows[row];
    const { unfolded } = this.scene.layout;
    const onclick = (): void => {
      if (!unfolded.delete(row)) unfolded.add(row);
      this.onChange();
    };
    const fold = (): HTMLElement =>
      h(
        "button.link",
        { type: "button", "data-key": `row ${row}`, onclick },
        unfolded.has(row) ? "fewer lanes" : `${foldable} more lanes`,
      );
    return h(
      this.scene.search.rows.includes(row) ? "div.row.found" : "div.row",
      { style: `top: ${top}px; height: ${height}px`, title: `${name} ${note}`.trim() },
      h("div", {}, h("span", {}, name), h("small", {}, note)),
      foldable > 0 && fold(),
    );
  }
}
