/** Strings become text nodes. The page never parses markup, so captured text cannot inject any. */
export function element(
  tag: string,
  className: string,
  ...children: (Node | string)[]
): HTMLElement {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function byId<Found extends HTMLElement = HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

export function button(name: string, onPress: () => void): HTMLElement {
  const made = element('button', '', name);
  made.onclick = onPress;
  return made;
}

/**
 * Skips unchanged text, since rewriting it would clear the user's selection and make a screen
 * reader repeat it.
 */
export function setText(target: Element, text: string): void {
  if (target.textContent !== text) target.textContent = text;
}

/** Like `setText`, but for child elements. */
export function setChildren(target: Element, children: Node[]): void {
  const old = target.childNodes;
  if (
    old.length !== children.length ||
    children.some((child, at) => !child.isEqualNode(old.item(at)))
  )
    target.replaceChildren(...children);
}

/** Shows a banner above the timeline. Call it with no text to hide the banner. */
export function notify(text = ''): void {
  byId('notice').hidden = !text;
  byId('notice-text').textContent = text;
}
