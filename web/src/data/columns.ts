// Reads what src/report/columns.cc writes.

export interface ColumnLayout {
  coding: "plain" | "delta" | "link" | "real";
  offset: number;
  length: number;
  planes: number;
}

export type Column = Int8Array | Int32Array | Float64Array;

/** In a column of positions. */
export const NONE = -1;

function readReals(bytes: Uint8Array, { offset, length, planes }: ColumnLayout): Float64Array {
  const cells = new Uint8Array(8 * length);
  for (let plane = 0; plane < planes; plane++) {
    for (let i = 0; i < length; i++) cells[8 * i + plane] = bytes[offset + plane * length + i];
  }
  return new Float64Array(cells.buffer);
}

/** The narrowest that will do, since much of a page's start goes on touching fresh memory. */
function columnFor({ coding, length, planes }: ColumnLayout): Column {
  if (planes <= 1 && (coding === "plain" || planes === 0)) return new Int8Array(length);
  if (coding === "link" || (coding === "plain" && planes <= 4)) return new Int32Array(length);
  return new Float64Array(length);
}

export function readColumn(bytes: Uint8Array, layout: ColumnLayout): Column {
  if (layout.coding === "real") return readReals(bytes, layout);
  const { coding, offset, length, planes } = layout;
  const values = columnFor(layout);
  if (planes === 0) return coding === "link" ? values.fill(NONE) : values;

  const bias = coding === "link" ? 1 : 0;
  const isRelative = coding !== "plain";
  for (let i = 0, previous = 0; i < length; i++) {
    // The lowest byte holds the sign, and is kept apart, since a large sum would round it away.
    const low = bytes[offset + i] - bias;
    let high = 0;
    for (let plane = planes - 1; plane > 0; plane--)
      high = 256 * high + bytes[offset + plane * length + i];
    const half = 128 * high + (low >> 1);
    const value = half < 0 ? NONE : previous + (low & 1 ? -half - 1 : half);
    values[i] = value;
    if (isRelative && half >= 0) previous = value;
  }
  return values;
}

/** Where each one's rows begin, if they follow each other; and where the last one's end. */
export function offsetsOf(counts: ArrayLike<number>): Uint32Array {
  const offsets = new Uint32Array(counts.length + 1);
  for (let i = 0; i < counts.length; i++) offsets[i + 1] = offsets[i] + counts[i];
  return offsets;
}

/** The first position in [low, high) whose value is at least `value`; quickest if that is near. */
export function firstAtLeast(
  values: ArrayLike<number>,
  value: number,
  low = 0,
  high = values.length,
): number {
  let leap = 1;
  while (low + leap < high && values[low + leap] < value) {
    low += leap;
    leap *= 2;
  }
  high = Math.min(high, low + leap);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
