const UNITS: [string, number][] = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

function unitFor(ns: number): [string, number] {
  return UNITS.find(([, size]) => Math.abs(ns) >= size * 0.9995) ?? UNITS[3];
}

/** Three significant digits, as in the terminal: "8.10 ms". */
export function duration(ns: number): string {
  const [unit, size] = unitFor(ns);
  const value = Math.abs(ns / size);
  const decimals = size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${ns < 0 ? "−" : ""}${value.toFixed(decimals)} ${unit}`;
}

export function excess(ns: number): string {
  return (ns < 0 ? "" : "+") + duration(ns);
}

/** For a tick of an axis: "2.5 ms", "0". */
export function roundDuration(ns: number): string {
  const [unit, size] = unitFor(ns);
  return ns === 0 ? "0" : `${+(ns / size).toPrecision(7)} ${unit}`;
}

/** A time since the origin, with the digits that tell steps of `resolution` apart. */
export function moment(ns: number, resolution = 1): string {
  const decimals = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(resolution))));
  const [whole, fraction = ""] = (ns / 1e9).toFixed(decimals).split(".");
  return `${whole}${fraction && "."}${fraction.replace(/(\d{3})(?=\d)/g, "$1\u202f")} s`;
}

export function count(value: number, noun?: string): string {
  const digits = value.toLocaleString("en-US");
  return noun === undefined ? digits : `${digits} ${noun}${value === 1 ? "" : "s"}`;
}

export function exactly(ns: number): string {
  return `${count(ns)} ns`;
}

export function percent(share: number, decimals = 0): string {
  return `${(100 * share).toFixed(decimals)}%`;
}

export function change(share: number): string {
  return (share < 0 ? "−" : "+") + percent(Math.abs(share), Math.abs(share) < 1 ? 1 : 0);
}

const compact = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export function quantity(value: number, unit: string): string {
  if (unit !== "bytes") return `${compact.format(value)} ${unit}`.trim();
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, Math.abs(value))) / 10));
  return `${+(value / 1024 ** power).toPrecision(3)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** "33ms" or "1.5 s"; undefined if it is neither. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d+\.?\d*|\.\d+)\s*([mµun]?s)$/.exec(text.trim().toLowerCase());
  const size = UNITS.find(([unit]) => unit === match?.[2].replace("u", "µ"))?.[1];
  return match && size ? Math.round(Number(match[1]) * size) : undefined;
}

/** A message for the terminal, as a sentence of its own. */
export function sentence(text: string): string {
  const trimmed = text.trim();
  const opened = trimmed.replace(
    /^(the|events|from|what|clock|thread|file|process|kernel) /,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
  return /[.!?]$/.test(opened) ? opened : `${opened}.`;
}

/** The terminal's sentences spell the unit "us". */
export function withMicroSign(text: string): string {
  return text.replace(/(\d) us\b/g, "$1 µs");
}
