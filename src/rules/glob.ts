import { limits } from '../model/limits.js';

/**
 * `*` matches within a segment and `**` across segments. It steps through every reachable place
 * in the glob at once, because a regular expression can backtrack for ever on a glob of many stars.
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

  const enter = (places: Uint8Array, at: number): void => {
    if (places[at] === 2) return;
    places[at] = 2;
    if (tokens[at]?.startsWith('*')) enter(places, at + 1);
    // `/a/**/b` also matches `/a/b`.
    if (isWholeSegment(at)) enter(places, at + 2);
  };

  return (path) => {
    if (!path.startsWith(prefix) || !path.endsWith(suffix)) return false;
    if (path.length > limits.globbedPathLength) return false;
    let places = new Uint8Array(tokens.length + 1);
    let next = new Uint8Array(tokens.length + 1);
    enter(places, 0);
    for (let offset = prefix.length; offset < path.length; offset++) {
      const character = path[offset];
      for (let at = 0; at < tokens.length; at++) {
        if (places[at] === 0) continue;
        const token = tokens[at];
        if (token === '**' || (token === '*' && character !== '/')) {
          // 1 is a star that goes on matching; 2 is a place entered afresh.
          next[at] ||= 1;
          enter(next, at + 1);
        } else if (token === character) enter(next, at + 1);
      }
      [places, next] = [next, places.fill(0)];
    }
    return places[tokens.length] !== 0;
  };
}
