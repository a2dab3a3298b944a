import { limits } from '../model/limits.js';

/**
 * `*` matches within a segment and `**` across segments. The matcher tracks every position in the
 * glob that the path so far could have reached, because a regular expression can take exponential
 * time on a glob with many stars.
 */
export function compileGlob(glob: string): (path: string) => boolean {
  const firstStar = glob.indexOf('*');
  if (firstStar < 0) return (path) => path === glob;
  const prefix = glob.slice(0, firstStar);
  const suffix = glob.slice(glob.lastIndexOf('*') + 1);
  const tokens =
    glob
      .slice(firstStar)
      .replace(/\*{3,}/g, '**')
      .match(/\*\*|[^]/g) ?? [];
  const isWholeSegment = (at: number): boolean =>
    tokens[at] === '**' && tokens[at + 1] === '/' && (tokens[at - 1] ?? prefix.at(-1)) === '/';

  const enter = (states: Uint8Array, at: number): void => {
    if (states[at] === 2) return;
    states[at] = 2;
    if (tokens[at]?.startsWith('*')) enter(states, at + 1);
    // `/a/**/b` also matches `/a/b`.
    if (isWholeSegment(at)) enter(states, at + 2);
  };

  return (path) => {
    if (!path.startsWith(prefix) || !path.endsWith(suffix)) return false;
    if (path.length > limits.globbedPathLength) return false;
    let states = new Uint8Array(tokens.length + 1);
    let next = new Uint8Array(tokens.length + 1);
    enter(states, 0);
    for (let offset = prefix.length; offset < path.length; offset++) {
      const character = path[offset];
      for (let at = 0; at < tokens.length; at++) {
        if (states[at] === 0) continue;
        const token = tokens[at];
        if (token === '**' || (token === '*' && character !== '/')) {
          // 0 is an unreached position, 1 a star that is still matching, and 2 a position just
          // entered.
          next[at] ||= 1;
          enter(next, at + 1);
        } else if (token === character) enter(next, at + 1);
      }
      [states, next] = [next, states.fill(0)];
    }
    return states[tokens.length] !== 0;
  };
}
