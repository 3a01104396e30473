import { Signal } from "../data/focus";
import { iconButton } from "./dom";

export const themeChanged = new Signal<void>();

const root = document.documentElement;

function apply(isDark: boolean): void {
  root.dataset.theme = isDark ? "dark" : "light";
  themeChanged.send();
}

export function followSystemTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
}

export function themeButton(): HTMLElement {
  return iconButton("◐", "Switch between light and dark", () =>
    apply(root.dataset.theme !== "dark"),
  );
}

let known = new Map<string, string>();
themeChanged.listen(() => (known = new Map<string, string>()));

/** A variable of styles/theme.css, for a canvas. */
export function token(name: string): string {
  let value = known.get(name);
  if (value === undefined) {
    value = getComputedStyle(root).getPropertyValue(`--${name}`).trim();
    known.set(name, value);
  }
  return value;
}

const FAMILIES: Record<string, string[]> = {
  host: ["compute", "slice", "page_fault", "reclaim"],
  cpu: ["preempted", "interrupt", "wakeup", "steal", "throttled", "quota", "slow_core", "tracer"],
  asleep: ["sleep", "io"],
  device: ["device", "transfer", "stall"],
  queue: ["queue", "dispatch", "completion"],
};

/** The variable with the colour of a kind of cause. Kinds with one remedy share a colour. */
export function tokenOfCause(kind: string): string {
  return `cause-${Object.keys(FAMILIES).find((name) => FAMILIES[name].includes(kind)) ?? "unknown"}`;
}
