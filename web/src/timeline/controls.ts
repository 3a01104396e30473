import type { Focus } from "../data/focus";
import type { Scene } from "./scene";

/** What the mouse and the keyboard can reach of a timeline. */
export interface Controls {
  readonly element: HTMLElement;
  readonly canvas: HTMLCanvasElement;
  readonly scroller: HTMLElement;
  readonly searchBox: HTMLInputElement;
  readonly scene: Scene;
  readonly focus: Focus;
  /** Where zooming is anchored, while the pointer is over the canvas. */
  pointerX?: number;

  redraw(): void;
  select(span: number): void;
  goTo(span: number, mayZoom: boolean): void;
  zoomToSelection(): void;
}
