/** Text goes in as text nodes. Nothing on the page is ever built from markup. */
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

export function list(title: string, items: (Node | string)[][], whenEmpty: string): HTMLElement[] {
  const rows = items.map((item) => element('li', '', ...item));
  return [
    element('h2', '', title),
    rows.length > 0 ? element('ul', '', ...rows) : element('p', 'note', whenEmpty),
  ];
}
