/** Makes an element. Strings become text nodes, so nothing that a user names is read as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function byId<Kind extends Element = HTMLElement>(id: string): Kind {
  const found = document.querySelector<Kind>(`#${id}`);
  if (!found) throw new Error(`The page has no element with the id "${id}"`);
  return found;
}

/** Shows a message, which screen readers speak too. */
export function announce(message: string): void {
  byId("message").textContent = message;
}

export const describeFailure = (what: string, error: unknown): string =>
  `${what}: ${error instanceof Error ? error.message : String(error)}`;

export const announceFailure = (what: string, error: unknown): void => announce(describeFailure(what, error));

export function onSwitch(id: string, change: (isOn: boolean) => void): void {
  const input = byId<HTMLInputElement>(id);
  input.addEventListener("change", () => change(input.checked));
}

/** Clears a canvas at the screen's resolution, and scales it to be `width` by `height` units. */
export function clearCanvas(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("This browser can't draw on a canvas");
  pen.scale(canvas.width / width, canvas.height / height);
  return pen;
}

export const clamp = (value: number, min: number, max: number): number => Math.min(max, Math.max(min, value));
