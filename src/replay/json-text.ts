/** JSON is handled here as text, because parsing it and writing it again changes 1.10 into 1.1. */
import { visit, type JSONPath } from 'jsonc-parser';
import { blankBom } from '../model/json.js';
import { applyEdits, type Edit } from '../redaction/edits.js';

export interface Leaf {
  path: JSONPath;
  /** As written. An object or a list is its opening bracket. */
  source: string;
  value: unknown;
  offset: number;
}

export function eachLeaf(json: string, onLeaf: (leaf: Leaf) => void): void {
  const report = (value: unknown, offset: number, length: number, path: JSONPath): void =>
    onLeaf({ path, source: json.slice(offset, offset + length), value, offset });
  const onOpen = (at: number, size: number, _l: number, _c: number, path: () => JSONPath): void =>
    report(undefined, at, size, path());
  visit(blankBom(json), {
    onObjectBegin: onOpen,
    onArrayBegin: onOpen,
    onLiteralValue: (value, at, size, _line, _column, path) => report(value, at, size, path()),
  });
}

/** Replaces the leaves for which `change` gives new source, and leaves every other byte. */
export function changeLeaves(json: string, change: (leaf: Leaf) => string | undefined): string {
  const edits: Edit[] = [];
  eachLeaf(json, (leaf) => {
    const source = change(leaf);
    if (source !== undefined) edits.push([leaf.offset, leaf.offset + leaf.source.length, source]);
  });
  return applyEdits(json, edits);
}

/** Passes every text and key through `map`, and leaves every other byte. */
export function changeTexts(json: string, map: (text: string) => string): string {
  const edits: Edit[] = [];
  const onText = (text: unknown, offset: number, length: number): void => {
    const mapped = typeof text === 'string' ? map(text) : text;
    if (mapped !== text) edits.push([offset, offset + length, JSON.stringify(mapped)]);
  };
  visit(json, { onObjectProperty: onText, onLiteralValue: onText });
  return applyEdits(json, edits);
}
