import type { Histogram, Interval } from "../data/model";
import { h } from "../ui/dom";
import { count, duration } from "../ui/format";
import { hideTooltip, showTooltip } from "../ui/tooltip";

/** Heights follow the square root, so that a single late frame still shows. */
export function histogram(
  { from, step, all, late }: Histogram,
  onPick: (bin: Interval) => void,
): HTMLElement {
  const most = Math.max(...all);
  const bins = all.map((frames, i) => {
    if (frames === 0) return h("div");
    const bin = { from: from + i * step, to: from + (i + 1) * step };
    const onmousemove = (event: MouseEvent): void =>
      showTooltip(event, count(frames, "frame"), `${duration(bin.from)} to ${duration(bin.to)}`);
    const style = `height: ${100 * Math.sqrt(frames / most)}%; --late-share: ${(100 * late[i]) / frames}%`;
    return h(
      "div.bin",
      { onmousemove, onmouseleave: hideTooltip, onclick: () => onPick(bin) },
      h("span", { style }),
    );
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => duration(from + part * all.length * step));
  return h(
    "figure.histogram",
    { role: "img", "aria-label": `Histogram of frame times, from ${ticks[0]} to ${ticks[4]}` },
    h("div.bins", {}, ...bins),
    h("div.ticks", {}, ...ticks.map((tick) => h("span", {}, tick))),
  );
}
