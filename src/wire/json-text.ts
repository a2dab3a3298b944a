/**
 * Reads and edits JSON as text. `JSON.parse` followed by `JSON.stringify` would turn 1.10 into 1.1,
 * round long integers and drop spacing. These functions replace only the ranges that must change:
 *
 *     patchText('{ "price": 1.10, "ok": true }', { ok: false }) // { "price": 1.10, "ok": false }
 *
 * The text to edit must be valid JSON, though it may have comments and a byte order mark.
 */
import { parseTree, visit, type JSONPath, type Node, type ParseError } from 'jsonc-parser';
import { blankBom, isList, isObject, mergePatch } from '../model/json.js';
import { applyEdits, type Edit } from './text-edits.js';

const rootOf = (json: string): Node => parseTree(blankBom(json)) as Node;
const endOf = ({ offset, length }: Node): number => offset + length;
const sourceOf = (json: string, node: Node): string => json.slice(node.offset, endOf(node));
const replace = (node: Node, text: string): Edit => [node.offset, endOf(node), text];
const nameOf = (property: Node): string => String(property.children?.[0]?.value);
const valueOf = (property: Node): Node => property.children?.[1] as Node;

/** When a name is repeated, the last one counts, as in `JSON.parse`. */
function childAt(parent: Node | undefined, step: string | number): Node | undefined {
  if (typeof step === 'number')
    return parent?.type === 'array' ? parent.children?.[step] : undefined;
  const properties = parent?.type === 'object' ? parent.children : undefined;
  const property = properties?.findLast((each) => nameOf(each) === step);
  return property && valueOf(property);
}

/** The source text of a top-level field's value. */
export function fieldText(json: string, name: string): string | undefined {
  const value = childAt(rootOf(json), name);
  return value && sourceOf(json, value);
}

/**
 * The new text of an array or object. `edit` gives each child's new text, or undefined to remove the
 * child. The children that stay keep the commas and spacing between them.
 */
function editChildren(
  json: string,
  parent: Node,
  edit: (child: Node) => string | undefined,
  added: string[] = [],
): string {
  const children = parent.children ?? [];
  let inner = '';
  let end = parent.offset + 1;
  const opening = json.slice(parent.offset, children[0]?.offset ?? end);
  for (const child of children) {
    const edited = edit(child);
    if (edited !== undefined) inner += (inner && json.slice(end, child.offset)) + edited;
    end = endOf(child);
  }
  inner = [inner, added.join(',')].filter(Boolean).join(',');
  return (inner ? opening : opening.trimEnd()) + inner + json.slice(end, endOf(parent));
}

/** Removes items from the arrays at `paths`. `keeps` is given the source text of each item. */
export function filterLists(
  json: string,
  paths: JSONPath[],
  keeps: (item: string) => boolean,
): string {
  const root = rootOf(json);
  const editItem = (item: Node): string | undefined =>
    keeps(sourceOf(json, item)) ? sourceOf(json, item) : undefined;
  const edits = paths.flatMap((path) => {
    const list = path.reduce(childAt, root);
    return list?.type === 'array' ? [replace(list, editChildren(json, list, editItem))] : [];
  });
  return applyEdits(json, edits);
}

function patchNode(json: string, target: Node | undefined, patch: unknown): string {
  if (target?.type !== 'object' || !isObject(patch)) return JSON.stringify(mergePatch({}, patch));
  const added = Object.entries(patch)
    .filter(([name, value]) => value !== null && !childAt(target, name))
    .map(([name, value]) => `${JSON.stringify(name)}:${patchNode(json, undefined, value)}`);
  const editProperty = (property: Node): string | undefined => {
    const [name, value] = [nameOf(property), valueOf(property)];
    if (!Object.hasOwn(patch, name)) return sourceOf(json, property);
    if (patch[name] === null) return undefined;
    return json.slice(property.offset, value.offset) + patchNode(json, value, patch[name]);
  };
  return editChildren(json, target, editProperty, added);
}

/** Applies a JSON Merge Patch (RFC 7396). */
export function patchText(json: string, patch: unknown): string {
  const root = rootOf(json);
  return applyEdits(json, [replace(root, patchNode(json, root, patch))]);
}

/** Pairs each child with its new value. Undefined if the shapes differ, as when a key is repeated. */
function pairChildren(
  { type, children = [] }: Node,
  value: unknown,
): [Node, unknown][] | undefined {
  if (type === 'array' && isList(value) && value.length === children.length)
    return children.map((item, at) => [item, value[at]]);
  if (type !== 'object' || !isObject(value)) return undefined;
  const hasSameKeys =
    children.length === Object.keys(value).length &&
    children.every((property) => Object.hasOwn(value, nameOf(property)));
  return hasSameKeys
    ? children.map((property) => [valueOf(property), value[nameOf(property)]])
    : undefined;
}

function addValueEdits(node: Node, value: unknown, edits: Edit[]): void {
  const pairs = pairChildren(node, value);
  for (const [child, childValue] of pairs ?? []) addValueEdits(child, childValue, edits);
  if (!pairs && node.value !== value) edits.push(replace(node, JSON.stringify(value)));
}

/** Gives a comment's new text. `parent` is the name of the object that the comment is in. */
type MapComment = (text: string, parent: string) => string;

function addCommentEdits(json: string, mapComment: MapComment, edits: Edit[]): void {
  const parents: string[] = [];
  let name = '';
  visit(blankBom(json), {
    onComment(offset, length) {
      const [start, end] = [offset + 2, offset + length - (json[offset + 1] === '*' ? 2 : 0)];
      edits.push([start, end, mapComment(json.slice(start, end), parents.at(-1) ?? '')]);
    },
    onObjectProperty: (key) => void (name = key),
    onObjectBegin: () => void parents.push(name),
    onObjectEnd: () => void parents.pop(),
  });
}

/** Edits the text so that it parses to `value`, rewriting only the parts that differ. */
export function updateText(json: string, value: unknown, mapComment?: MapComment): string {
  const edits: Edit[] = [];
  addValueEdits(rootOf(json), value, edits);
  if (mapComment) addCommentEdits(json, mapComment, edits);
  return applyEdits(json, edits);
}

/** A string, number, boolean or null, or the opening bracket of an object or array. */
export interface Token {
  path: JSONPath;
  source: string;
  /** Undefined for a bracket. */
  value: unknown;
  offset: number;
}

export function eachToken(json: string, onToken: (token: Token) => void): void {
  const report = (value: unknown, offset: number, length: number, path: JSONPath): void =>
    onToken({ path, source: json.slice(offset, offset + length), value, offset });
  const onOpen = (at: number, size: number, _l: number, _c: number, path: () => JSONPath): void =>
    report(undefined, at, size, path());
  visit(blankBom(json), {
    onObjectBegin: onOpen,
    onArrayBegin: onOpen,
    onLiteralValue: (value, at, size, _line, _column, path) => report(value, at, size, path()),
  });
}

/** Replaces each token for which `change` returns new source text. */
export function replaceTokens(json: string, change: (token: Token) => string | undefined): string {
  const edits: Edit[] = [];
  eachToken(json, (token) => {
    const text = change(token);
    if (text !== undefined) edits.push([token.offset, token.offset + token.source.length, text]);
  });
  return applyEdits(json, edits);
}

/** Passes every string, keys included, through `map`. */
export function mapStrings(json: string, map: (text: string) => string): string {
  const edits: Edit[] = [];
  const onValue = (value: unknown, offset: number, length: number): void => {
    const mapped = typeof value === 'string' ? map(value) : value;
    if (mapped !== value) edits.push([offset, offset + length, JSON.stringify(mapped)]);
  };
  visit(blankBom(json), { onObjectProperty: onValue, onLiteralValue: onValue });
  return applyEdits(json, edits);
}

/** Whether a text could be the start of a single JSON object or array. */
export function mayStartDocument(text: string): boolean {
  const start = blankBom(text).trim();
  if (!/^([[{]|$)/.test(start)) return false;
  const errors: ParseError[] = [];
  parseTree(start, errors);
  // The text may stop in the middle of a token, so errors in the last word do not count.
  const lastWord = start.search(/[\w.+\\-]*$/);
  return errors.every(({ offset, length }) => offset + length >= lastWord);
}
