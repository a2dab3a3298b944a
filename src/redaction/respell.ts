// Puts a walk's changes into the JSON that it read, so that all else keeps its digits, spacing and comments.
import { parseTree, visit, type Node } from 'jsonc-parser';
import { blankBom, isList, isObject } from '../model/json.js';
import { applyEdits, type Edit } from './edits.js';

/** Each child with what is shown for it. Undefined if they do not pair off, as when a key is repeated. */
function childrenOf({ type, children = [] }: Node, shown: unknown): [Node, unknown][] | undefined {
  if (type === 'array' && isList(shown) && shown.length === children.length)
    return children.map((item, at) => [item, shown[at]]);
  if (type !== 'object' || !isObject(shown)) return undefined;
  const members = children.map((member) => member.children as [Node, Node]);
  const isSame = members.every(([key]) => Object.hasOwn(shown, String(key.value)));
  return isSame && members.length === Object.keys(shown).length
    ? members.map(([key, value]) => [value, shown[String(key.value)]])
    : undefined;
}

function addEdits(node: Node, shown: unknown, edits: Edit[]): void {
  const children = childrenOf(node, shown);
  for (const [child, value] of children ?? []) addEdits(child, value, edits);
  if (!children && node.value !== shown)
    edits.push([node.offset, node.offset + node.length, JSON.stringify(shown)]);
}

/** Is given a comment's text, and the name of the object that it is in. */
type MapComment = (text: string, parent: string) => string;

function addCommentEdits(json: string, mapComment: MapComment, edits: Edit[]): void {
  const names: string[] = [];
  let name = '';
  visit(json, {
    onComment(offset, length) {
      const [start, end] = [offset + 2, offset + length - (json[offset + 1] === '*' ? 2 : 0)];
      edits.push([start, end, mapComment(json.slice(start, end), names.at(-1) ?? '')]);
    },
    onObjectProperty: (key) => void (name = key),
    onObjectBegin: () => void names.push(name),
    onObjectEnd: () => void names.pop(),
  });
}

/** `source` must be JSON, or JSON with comments. */
export function respell(source: string, shown: unknown, mapComment?: MapComment): string {
  const json = blankBom(source);
  const edits: Edit[] = [];
  addEdits(parseTree(json) as Node, shown, edits);
  if (mapComment) addCommentEdits(json, mapComment, edits);
  return applyEdits(source, edits);
}
