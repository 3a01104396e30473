// Where groups, rows and lanes lie, in CSS pixels from the top of the first group.
import { Band, type Group } from "../data/model";
import type { Curve, Lane, Run } from "../data/run";

export const GROUP_HEIGHT = 24;
const CURVE_HEIGHT = 34;
const LEAST_ROW_HEIGHT = 22;
const PADDING = 3;
const LANE_HEIGHTS = { [Band.Strip]: 5, [Band.Turns]: 5, [Band.Spans]: 18, [Band.Marks]: 13 };
/** A band with more lanes than the first shows only the second, until it is unfolded. */
const MOST_LANES = 8;
const FOLDED_LANES = 4;

export interface Box {
  top: number;
  height: number;
}

export interface LaneBox extends Box {
  lane: Lane;
}

export interface RowBox extends Box {
  row: number;
  lanes: LaneBox[];
  curve?: Curve;
  /** How many lanes a fold hides, or would hide. */
  foldable: number;
}

export interface GroupBox extends Box {
  group: Group;
  /** Empty while it is closed. */
  rows: RowBox[];
}

export class Layout {
  groups: GroupBox[] = [];
  rows: RowBox[] = [];
  height = 0;
  readonly unfolded = new Set<number>();
  private readonly boxOfRow = new Map<number, RowBox>();
  private readonly groupOfRow = new Map<number, Group>();

  constructor(private readonly run: Run) {
    for (const group of run.model.groups) {
      for (const row of group.rows) this.groupOfRow.set(row, group);
    }
    this.update();
  }

  update(): void {
    this.height = 0;
    this.boxOfRow.clear();
    this.groups = this.run.model.groups.map((group) => {
      const top = this.height;
      this.height += GROUP_HEIGHT;
      const rows = group.open ? group.rows.map((row) => this.place(row)) : [];
      return { group, top, height: GROUP_HEIGHT, rows };
    });
    this.rows = this.groups.flatMap((group) => group.rows);
  }

  private place(row: number): RowBox {
    const all = this.run.lanesOfRow[row];
    const curve = this.run.curveOfRow.get(row);
    const box: RowBox = { row, top: this.height, height: 0, lanes: [], curve, foldable: 0 };
    let bottom = box.top + PADDING;
    for (const band of [Band.Strip, Band.Turns, Band.Spans, Band.Marks]) {
      const lanes = all.filter((lane) => lane.band === band);
      const kept = lanes.length > MOST_LANES ? FOLDED_LANES : lanes.length;
      box.foldable += lanes.length - kept;
      for (const lane of this.unfolded.has(row) ? lanes : lanes.slice(0, kept)) {
        box.lanes.push({ lane, top: bottom, height: LANE_HEIGHTS[band] - 1 });
        bottom += LANE_HEIGHTS[band];
      }
    }
    box.height = curve ? CURVE_HEIGHT : Math.max(LEAST_ROW_HEIGHT, bottom + PADDING - box.top);
    this.height += box.height;
    this.boxOfRow.set(row, box);
    return box;
  }

  /** Opens whatever hides those rows and that lane. */
  reveal(rows: Iterable<number>, lane?: Lane): void {
    for (const row of rows) {
      const group = this.groupOfRow.get(row);
      if (group) group.open = true;
    }
    this.update();
    if (!lane || this.laneBox(lane)) return;
    this.unfolded.add(lane.row);
    this.update();
  }

  rowBox(row: number): RowBox | undefined {
    return this.boxOfRow.get(row);
  }

  laneBox(lane: Lane): LaneBox | undefined {
    return this.rowBox(lane.row)?.lanes.find((box) => box.lane === lane);
  }

  /** The row, or the heading of the closed group that holds it. */
  standIn(row: number): Box | undefined {
    return this.rowBox(row) ?? this.groups.find((box) => box.group === this.groupOfRow.get(row));
  }
}

/** Those of `boxes`, which are in order, that reach into [top, bottom). */
export function within<Some extends Box>(boxes: Some[], top: number, bottom: number): Some[] {
  return boxes.filter((box) => box.top < bottom && box.top + box.height > top);
}
