/** Edits JSON as text, so that whatever an edit leaves alone keeps its digits, escapes and order. */
import { parseTree, type Node } from 'jsonc-parser';
import { blankBom, isObject, mergePatch } from '../model/json.js';

/** The new text of a value, given its place in the document. */
type Edit = (value: Node) => string;

const endOf = ({ offset, length }: Node): number => offset + length;
const textOf = (text: string, node: Node): string => text.slice(node.offset, endOf(node));
const nameOf = (member: Node): string => String(member.children?.[0]?.value);
const valueOf = (member: Node): Node => member.children?.[1] as Node;

/** Of repeated names the last counts, as in `JSON.parse`. */
function field(object: Node, name: string): Node | undefined {
  const members = object.type === 'object' ? object.children : undefined;
  const member = members?.findLast((each) => nameOf(each) === name);
  return member && valueOf(member);
}

function rootOf(text: string): Node {
  return parseTree(blankBom(text)) as Node;
}

function replaced(text: string, node: Node, edit: Edit): string {
  return text.slice(0, node.offset) + edit(node) + text.slice(endOf(node));
}

/** A list or object whose children are edited, or left out where the edit gives nothing. */
function rebuilt(
  text: string,
  parent: Node,
  edit: (child: Node) => string | undefined,
  added: string[] = [],
): string {
  const children = parent.children ?? [];
  let inner = '';
  let end = parent.offset + 1;
  const opening = text.slice(parent.offset, children[0]?.offset ?? end);
  for (const child of children) {
    const edited = edit(child);
    if (edited !== undefined) inner += (inner && text.slice(end, child.offset)) + edited;
    end = endOf(child);
  }
  inner = [inner, added.join(',')].filter(Boolean).join(',');
  return (inner ? opening : opening.trimEnd()) + inner + text.slice(end, endOf(parent));
}

function merged(text: string, target: Node | undefined, patch: unknown): string {
  if (target?.type !== 'object' || !isObject(patch)) return JSON.stringify(mergePatch({}, patch));
  const added = Object.entries(patch)
    .filter(([name, value]) => value !== null && !field(target, name))
    .map(([name, value]) => `${JSON.stringify(name)}:${merged(text, undefined, value)}`);
  const edit = (member: Node): string | undefined => {
    const [name, value] = [nameOf(member), valueOf(member)];
    if (!Object.hasOwn(patch, name)) return textOf(text, member);
    if (patch[name] === null) return undefined;
    return text.slice(member.offset, value.offset) + merged(text, value, patch[name]);
  };
  return rebuilt(text, target, edit, added);
}

/** A top-level field of valid JSON, as it is written. */
export function fieldText(text: string, name: string): string | undefined {
  const value = field(rootOf(text), name);
  return value && textOf(text, value);
}

/** JSON Merge Patch, RFC 7396, on valid JSON. */
export function patchText(text: string, patch: unknown): string {
  return replaced(text, rootOf(text), (root) => merged(text, root, patch));
}

/** The ways to write an item's `id`. A number too long for a double has only its own digits. */
function idsOf(text: string, item: Node): string[] {
  const id = field(item, 'id');
  if (id?.type === 'string') return [String(id.value)];
  if (id?.type !== 'number') return [];
  const isExact = Math.abs(Number(id.value)) <= Number.MAX_SAFE_INTEGER;
  return isExact ? [textOf(text, id), String(id.value)] : [textOf(text, id)];
}

/** Filters a list, or the `data` list of an envelope. */
export function filterText(text: string, keeps: (ids: string[]) => boolean): string {
  const root = rootOf(text);
  const list = root.type === 'array' ? root : (field(root, 'data') as Node);
  const edit = (item: Node): string | undefined =>
    keeps(idsOf(text, item)) ? textOf(text, item) : undefined;
  return replaced(text, list, () => rebuilt(text, list, edit));
}
