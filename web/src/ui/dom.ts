export type Child = Node | string | false | null | undefined;

type Listeners = {
  [Name in keyof HTMLElementEventMap as `on${Name}`]?: (event: HTMLElementEventMap[Name]) => void;
};
type Attributes = Listeners & {
  [name: string]: string | number | boolean | undefined | ((event: never) => void);
};

/** `h("p.note", {title}, "text")`. Strings become text, never markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  selector: Tag | `${Tag}.${string}`,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag as Tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function")
      element.addEventListener(name.slice(2), value as EventListener);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

export function fill(element: HTMLElement, children: Child[]): void {
  const fragment = new DocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  element.replaceChildren(fragment);
}

export function button(text: Child, title: string, onclick: () => void): HTMLButtonElement {
  return h("button.button", { type: "button", title, onclick }, text);
}

/** One whose text is a symbol, and so needs a name for screen readers. */
export function iconButton(symbol: string, title: string, onclick: () => void): HTMLButtonElement {
  return h("button.button.icon", { type: "button", title, "aria-label": title, onclick }, symbol);
}

export function link(text: string, onclick: () => void): HTMLButtonElement {
  return h("button.link", { type: "button", onclick }, text);
}

/** Buttons of which one is pressed. */
export function choices(
  label: string,
  names: string[],
  onChoose: (index: number) => void,
): { element: HTMLElement; press: (index: number) => void } {
  const press = (index: number): void =>
    buttons.forEach((one, i) => one.setAttribute("aria-pressed", String(i === index)));
  const buttons = names.map((name, i) => {
    const onclick = (): void => {
      press(i);
      onChoose(i);
    };
    return h("button", { type: "button", title: name, onclick }, name);
  });
  press(0);
  return { element: h("div.choices", { role: "group", "aria-label": label }, ...buttons), press };
}

export function facts(pairs: [string, Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    ...known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

export function isTyping(event: KeyboardEvent): boolean {
  return event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
}

export function hasModifier(event: KeyboardEvent): boolean {
  return event.ctrlKey || event.metaKey || event.altKey;
}
