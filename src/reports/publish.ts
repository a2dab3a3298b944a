/**
 * `faultline publish` writes a copy of a capture that is fit to share.
 *
 * It reads the capture twice. The first pass (publish-selection.ts) decides which lines to keep and
 * learns which names to mask (masks.ts). The second writes the copy. A line that is left out
 * becomes a placeholder, so line numbers and citations are the same in the copy as in the original.
 */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  fileEntry,
  filePath,
  readKeptFile,
  writeKeptFile,
  type FileEntry,
} from '../capture/files.js';
import { makeFolders } from '../capture/folders.js';
import { toFileBytes } from '../capture/line-text.js';
import { readManifest, writeManifest } from '../capture/manifest.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import { Ledger } from '../verdicts/ledger.js';
import { summarise } from '../verdicts/summary.js';
import { FaultlineError } from '../model/errors.js';
import type { CaptureLine, CaptureRecord, KeptFile, RecordOf } from '../model/records.js';
import { Selection } from './publish-selection.js';
import { verifyCapture } from './verify.js';

export interface Published {
  file: string;
  lines: number;
  withheld: number;
  complete: boolean;
}

/**
 * The placeholder for a line outside the chosen attempts. A withheld attempt keeps its ID, scenario
 * and verdict.
 */
function withhold(record: CaptureRecord, selection: Selection): CaptureLine {
  const { seq, time, t } = record;
  if (record.type === 'attempt.start') {
    const { type, attempt, side, scenario, withheld } = record;
    return { seq, time, t, type, attempt, side, withheld: withheld ?? { scenario: scenario?.id } };
  }
  if (record.type !== 'attempt.end') return { seq, type: 'withheld' };
  const { type, attempt } = record;
  const verdict = selection.verdicts.get(attempt) ?? null;
  // The reasons for the verdict quote the withheld lines, so they are dropped too.
  return {
    seq,
    time,
    t,
    type,
    attempt,
    withheld: { verdict: verdict && { ...verdict, reasons: [] } },
  };
}

function requireSameVerdict(
  { attempt, summary }: RecordOf<'attempt.end'>,
  selection: Selection,
): void {
  const [original, masked] = [selection.verdicts.get(attempt)?.result, summary?.verdict?.result];
  if (original === masked) return;
  const problem = `masking would turn the ${original} of attempt ${attempt} into ${masked}`;
  throw new FaultlineError('failed', `not published: ${problem}; choose others with --attempt`);
}

async function* publishedLines(
  capture: CaptureFile,
  selection: Selection,
  copyFile: (note: RecordOf<'note'>, file: KeptFile) => void,
): AsyncGenerator<CaptureLine[]> {
  const ledger = new Ledger();
  const publish = (original: CaptureLine): CaptureLine => {
    if (original.type === 'withheld') return original;
    if (!selection.keeps(original)) return withhold(original, selection);
    const record = selection.masks.mask(original);
    if (record.type === 'run.start') record.published = true;
    if (record.type === 'note' && original.type === 'note' && original.file)
      copyFile(record, original.file);
    const ended = ledger.add(record);
    if (record.type === 'attempt.end' && ended && !record.withheld) {
      record.doubts = selection.evidenceGaps.get(record.attempt);
      // Summarise the masked lines again, or the stored summary would reveal what they hide.
      record.summary = summarise(ended, capture.name, record);
      requireSameVerdict(record, selection);
      record.latePrompts ??= selection.latePrompts.linesByAttempt.get(record.attempt);
    }
    return record;
  };
  for await (const records of readRecords(capture)) yield records.map(publish);
}

export async function publishCapture(
  capture: CaptureFile,
  out: string,
  attempts: string[],
): Promise<Published> {
  if (existsSync(out) && (!statSync(out).isDirectory() || readdirSync(out).length > 0)) {
    throw new FaultlineError('invalid', `--out: ${out} exists and is not an empty directory`);
  }
  // The copy gets a new hash, which would make an altered original look whole.
  const { state, message } = await verifyCapture(capture);
  if (state === 'altered') throw new FaultlineError('failed', `not published: ${message}`);
  const manifest = readManifest(capture.directory);
  const selection = await new Selection(attempts).scan(capture);

  const file = join(out, capture.name);
  const result = { file, lines: 0, withheld: 0, complete: state !== 'incomplete' };
  const files: FileEntry[] = [];
  const copyFile = (note: RecordOf<'note'>, original: KeptFile): void => {
    const bytes = readKeptFile(capture.directory, original);
    if (!bytes) throw new FaultlineError('failed', `not published: ${original.path} has changed`);
    const masked = isUtf8(bytes) ? Buffer.from(selection.masks.maskText(bytes.toString())) : bytes;
    note.file = writeKeptFile(out, filePath(note.seq, note.name), masked);
    note.data = { file: note.file.path, bytes: note.file.bytes };
    files.push(fileEntry(note, note.file));
  };
  const hash = createHash('sha256');
  async function* bytes(): AsyncGenerator<Buffer> {
    for await (const records of publishedLines(capture, selection, copyFile)) {
      result.lines += records.length;
      result.withheld += records.filter(({ type }) => type === 'withheld').length;
      const chunk = toFileBytes(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
      hash.update(chunk);
      yield chunk;
    }
  }
  makeFolders(out);
  try {
    await pipeline(bytes(), createWriteStream(file));
    const sha256 = result.complete ? hash.digest('hex') : null;
    if (manifest)
      writeManifest(out, {
        ...selection.masks.maskHomes(manifest),
        published: true,
        sha256,
        files: files.length > 0 ? files : undefined,
      });
  } catch (error) {
    for (const made of [file, join(out, 'files')]) rmSync(made, { force: true, recursive: true });
    throw error;
  }
  return result;
}
