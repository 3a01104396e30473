import { fill, h } from "./dom";

const element = h("div.tooltip", { hidden: "", "aria-hidden": "true" });
const LONGEST = 300;

export function showTooltip(at: MouseEvent, title: string, note = ""): void {
  const shown = title.length > LONGEST ? `${title.slice(0, LONGEST)}…` : title;
  fill(element, [h("strong", {}, shown), note && h("span", {}, note)]);
  if (!element.isConnected) document.body.append(element);
  element.hidden = false;
  const { offsetWidth, offsetHeight } = element;
  const left = Math.min(at.clientX + 14, innerWidth - offsetWidth - 20);
  const below = at.clientY + 18;
  const top = below + offsetHeight < innerHeight ? below : at.clientY - offsetHeight - 10;
  element.style.translate = `${Math.max(0, left)}px ${top}px`;
}

export function hideTooltip(): void {
  element.hidden = true;
}
