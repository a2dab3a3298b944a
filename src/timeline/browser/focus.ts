import { byId } from './dom.js';

/**
 * A browser drops the focus when the focused element is hidden or removed, as the token form and
 * the Dismiss button are. A keyboard user would then have to start from the top of the page, so
 * this moves the focus to the timeline.
 */
export function keepFocusOnPage(): void {
  let focused: Element | undefined;
  document.addEventListener('focusin', ({ target }) => (focused = target as Element));
  const observer = new MutationObserver(() => {
    if (!focused || focused.checkVisibility()) return;
    byId(byId('grid').hidden ? 'empty' : 'grid').focus({ preventScroll: true });
  });
  observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ['hidden'] });
}
