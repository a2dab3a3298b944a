/** Reads a saved capture. The file may have been edited or damaged, so every line is validated. */
import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { FaultlineError } from '../model/errors.js';
import { firstIssue } from '../model/issues.js';
import { isObject, isTooDeep, parseJson } from '../model/json.js';
import { limits } from '../model/limits.js';
import { captureLine, FORMAT, lineTypes, type CaptureLine } from '../model/records.js';
import { utf16Order } from '../model/text.js';
import type { Vocabulary } from '../model/vocabulary.js';
import type { CaptureHash } from './hash.js';
import { readLines, type Line } from './lines.js';

export interface CaptureFile {
  directory: string;
  file: string;
  /** The file's base name, as used in citations such as `run.ndjson:L12`. */
  name: string;
  /** The vocabulary to use if the `run.start` line has none. */
  assumed: Vocabulary;
}

const knownTypes = new Set<string>(lineTypes);

function refuseOtherEncodings(file: string): void {
  const start = Buffer.alloc(4);
  const fd = openSync(file, 'r');
  const length = readSync(fd, start);
  closeSync(fd);
  let problem: string | undefined;
  if (length === 0) problem = 'the file is empty';
  else if (utf16Order(start.subarray(0, length))) problem = 'saved as UTF-16; a capture is UTF-8';
  else if (start.readUInt16BE(0) === 0x1f8b) problem = 'compressed with gzip; unpack it first';
  if (problem) throw new FaultlineError('failed', `${file}: ${problem}`);
}

/** Finds a capture from the path of its directory or of its `.ndjson` file. */
export function locateCapture(path: string, assumed: Vocabulary): CaptureFile {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new FaultlineError('invalid', `${path}: no such file or directory`);
  let file = path;
  if (stats.isDirectory()) {
    const found = readdirSync(path).filter((name) => /^[^.].*\.ndjson$/i.test(name));
    if (found.length !== 1 || found[0] === undefined) {
      const problem = `holds ${found.length} .ndjson files; name one capture's directory or file`;
      throw new FaultlineError('invalid', `${path}: ${problem}`);
    }
    file = join(path, found[0]);
  }
  refuseOtherEncodings(file);
  return { directory: dirname(file), file, name: basename(file), assumed };
}

export type ParsedLine =
  | { kind: 'known'; record: CaptureLine }
  /** A line of a type that this version does not know. Readers skip it. */
  | { kind: 'unknown'; seq: unknown }
  | { kind: 'blank' }
  /** A last line that was only partly written. */
  | { kind: 'cut' }
  | { kind: 'damaged'; problem: string };

export function parseLine({ text, finished }: Line): ParsedLine {
  const json = parseJson(text);
  if (!isObject(json) || typeof json['type'] !== 'string') {
    if (text.trim() === '') return { kind: 'blank' };
    if (!finished && /^\{[^\r]*$/.test(text)) return { kind: 'cut' };
    const hint = /\r./.test(text) ? ' (its lines end in CR alone; a capture uses LF)' : '';
    return { kind: 'damaged', problem: `not a JSON record${hint}` };
  }
  if (!knownTypes.has(json['type'])) return { kind: 'unknown', seq: json['seq'] };
  if (json['type'] === 'run.start' && Number(json['format']) > FORMAT) {
    const problem = `format ${Number(json['format'])} needs a later faultline; this one reads ${FORMAT}`;
    return { kind: 'damaged', problem };
  }
  if (isTooDeep(json, 2 * limits.jsonDepth)) return { kind: 'damaged', problem: 'nested too deep' };
  const parsed = captureLine.safeParse(json);
  // Keep the fields that this version does not know.
  if (parsed.success) return { kind: 'known', record: Object.assign(json, parsed.data) };
  return { kind: 'damaged', problem: firstIssue(parsed.error) };
}

/** Streams a capture's records in order, in batches. A partly written last line is left out. */
export async function* readRecords(
  { file, assumed }: CaptureFile,
  hash?: CaptureHash,
  revise?: (record: CaptureLine, text: string) => CaptureLine,
): AsyncGenerator<CaptureLine[]> {
  const damaged = (line: number, problem: string): FaultlineError =>
    new FaultlineError('failed', `${file}:${line}: ${problem}`);
  let isEmpty = true;
  for await (const lines of readLines(file, { onChunk: (chunk) => hash?.add(chunk) })) {
    const records: CaptureLine[] = [];
    for (const line of lines) {
      const parsed = parseLine(line);
      if (parsed.kind === 'damaged') throw damaged(line.number, parsed.problem);
      if (parsed.kind === 'blank' || parsed.kind === 'cut') continue;
      const misplaced = seqProblem(parsed, line);
      if (misplaced) throw damaged(line.number, misplaced);
      const record: CaptureLine =
        parsed.kind === 'known' ? parsed.record : { seq: line.number, type: 'withheld' };
      if (record.type === 'run.start') record.vocabulary ??= assumed;
      records.push(revise?.(record, line.text) ?? record);
      isEmpty = false;
    }
    yield records;
  }
  if (isEmpty) throw damaged(1, 'it holds no record');
}

export function seqProblem(
  parsed: Extract<ParsedLine, { kind: 'known' | 'unknown' }>,
  { number }: Line,
): string | undefined {
  const seq = parsed.kind === 'known' ? parsed.record.seq : parsed.seq;
  if (seq === number) return undefined;
  return `seq is ${JSON.stringify(seq)} on line ${number}, so lines were added, removed or moved`;
}
