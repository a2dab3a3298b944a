import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from './proxy.js';

/**
 * Asserts that a text equals its copy under test/pinned. With UPDATE_PINS=1 the copy is rewritten
 * first, so that a change to something released shows up as a diff to review.
 */
export function matchesPin(t, name, text) {
  const file = join(root, 'test/pinned', name);
  if (process.env.UPDATE_PINS) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  t.equal(text, readFileSync(file, 'utf8'), `${name} is unchanged (UPDATE_PINS=1 rewrites it)`);
}

const LONGEST_LINE = 120;

/**
 * JSON that is short enough to review: a small value stays on one line, and a large one that has
 * appeared before is replaced by the path of its first appearance.
 */
export function reviewableJson(document) {
  const firstPaths = new Map();
  const print = (value, path) => {
    const text = JSON.stringify(value);
    if (text.length <= LONGEST_LINE || typeof value !== 'object') return text;
    if (firstPaths.has(text)) return JSON.stringify(`the same as ${firstPaths.get(text)}`);
    firstPaths.set(text, path);
    const isList = Array.isArray(value);
    const members = Object.entries(value).map(
      ([key, member]) =>
        (isList ? '' : `${JSON.stringify(key)}: `) + print(member, `${path}/${key}`),
    );
    const body = members.join(',\n').replace(/^/gm, ' ');
    return isList ? `[\n${body}\n]` : `{\n${body}\n}`;
  };
  return `${print(document, '#')}\n`;
}
