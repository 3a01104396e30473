import type { Interval } from "../data/model";
import { themeChanged } from "../ui/theme";
import { drawHead } from "./head";
import { drawCaptions, drawFrame, drawLosses, drawSummaryMarks, summarised } from "./overlays";
import { Palette } from "./palette";
import { Pen } from "./pen";
import { Raster } from "./raster";
import type { Scene } from "./scene";
import { drawSelection } from "./selection";

/** Draws the scene, at most once to a refresh of the screen. */
export class Painter {
  private readonly gaps: Interval[];
  private tools?: { raster: Raster; pen: Pen };
  private isDue = false;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly scene: Scene,
  ) {
    this.gaps = summarised(scene.run);
    themeChanged.listen(() => this.restart());
  }

  /** After a change of size or theme. */
  restart(): void {
    this.tools = undefined;
    this.request();
  }

  request(): void {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.paint();
    });
  }

  private prepare(): { raster: Raster; pen: Pen } {
    const { canvas, scene } = this;
    const raster = new Raster(scene, new Palette(scene.run), devicePixelRatio);
    canvas.width = raster.image.width;
    canvas.height = raster.image.height;
    const ctx = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
    return { raster, pen: new Pen(ctx, scene.view, raster.ratio) };
  }

  private paint(): void {
    const { scene } = this;
    if (this.tools?.raster.ratio !== devicePixelRatio) this.tools = this.prepare();
    const { raster, pen } = this.tools;
    raster.draw();
    pen.ctx.putImageData(raster.image, 0, 0);
    drawCaptions(scene, pen, raster.captions);
    drawSummaryMarks(scene, pen, this.gaps);
    drawFrame(scene, pen);
    drawLosses(scene, pen);
    drawSelection(scene, pen);
    drawHead(scene, pen);
  }
}
