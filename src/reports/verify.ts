/**
 * `faultline verify` checks that a capture is as the proxy wrote it.
 *
 * A capture is altered if its lines contradict each other (consistency.ts), its manifest or its
 * attached files. It is incomplete if nothing contradicts it but the run did not finish, so that
 * there is no hash to check. Otherwise it is whole.
 */
import { isDeepStrictEqual } from 'node:util';
import { fileEntry, readKeptFile, type FileEntry } from '../capture/files.js';
import { CaptureHash } from '../capture/hash.js';
import { readLines } from '../capture/lines.js';
import { MANIFEST, readManifest } from '../capture/manifest.js';
import { parseLine, seqProblem, type CaptureFile } from '../capture/reader.js';
import { runFacts, runFindings, type Manifest } from '../model/records.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { Consistency } from './consistency.js';

export interface Verification {
  /** `resaved` means that the only change is a BOM or CRLF line endings, as an editor may add. */
  state: 'whole' | 'resaved' | 'incomplete' | 'altered';
  message: string;
}

function manifestProblem(
  manifest: Manifest,
  { start, end }: Consistency,
  assumed: Vocabulary,
): string | undefined {
  const recorded: Record<string, unknown> = { ...start, startedAt: start?.time };
  const keys = [...Object.keys(runFacts.shape), 'startedAt'];
  if (end && manifest.complete) {
    const { format: _format, run: _run, ...findings } = end;
    Object.assign(recorded, findings, { endedAt: end.time });
    const learned = (start?.vocabulary ?? assumed).about?.filter((each) => each.learned) ?? [];
    keys.push(...Object.keys(runFindings.shape), ...learned.map(({ key }) => key), 'endedAt');
  }
  const differing = keys.find(
    (key) => !isDeepStrictEqual(Reflect.get(manifest, key), recorded[key]),
  );
  return differing && `"${differing}" in ${MANIFEST} differs from the capture's own lines`;
}

function missingParts(
  { open, end }: Consistency,
  cutLine: number | undefined,
  manifest: Manifest | undefined,
): string[] {
  const [first] = open.values();
  return [
    cutLine && `line ${cutLine} was cut in mid-write`,
    !end && 'there is no run.end, so the proxy was killed, could not write, or is still running',
    first && `${open.size} request(s) have no response, the first at line ${first.request.seq}`,
    !manifest && `${MANIFEST} is missing, so there is no hash to check`,
    manifest?.complete === false &&
      `${MANIFEST} is not marked complete, so there is no hash to check`,
  ].filter((gap) => typeof gap === 'string');
}

export async function verifyCapture({
  directory,
  file,
  assumed,
}: CaptureFile): Promise<Verification> {
  const altered = (line: number | undefined, problem: string): Verification => ({
    state: 'altered',
    message: `${file}${line ? `:${line}` : ''}: altered${line ? ` at line ${line}` : ''}: ${problem}`,
  });
  const hash = new CaptureHash();
  const consistency = new Consistency();
  const files: FileEntry[] = [];
  let lastLine = 0;
  let cutLine: number | undefined;
  for await (const lines of readLines(file, { onChunk: (chunk) => hash.add(chunk) })) {
    for (const line of lines) {
      const parsed = parseLine(line);
      if (parsed.kind === 'damaged') return altered(line.number, parsed.problem);
      if (parsed.kind === 'blank') return altered(line.number, 'a blank line');
      if (parsed.kind === 'cut') {
        cutLine = line.number;
        break;
      }
      const problem =
        seqProblem(parsed, line) ?? (parsed.kind === 'known' && consistency.check(parsed.record));
      if (problem) return altered(line.number, problem);
      lastLine = line.number;
      const record = parsed.kind === 'known' ? parsed.record : undefined;
      if (record?.type === 'note' && record.file) files.push(fileEntry(record, record.file));
    }
  }

  const [unanswered] = consistency.open.values();
  if (consistency.end && unanswered)
    return altered(unanswered.request.seq, 'this request has no response');
  const manifest = readManifest(directory);
  if (manifest?.complete && manifest.lines !== lastLine) {
    const firstDifferingLine = Math.min(lastLine, manifest.lines ?? 0) + 1;
    return altered(
      firstDifferingLine,
      `it has ${lastLine} whole lines, and ${MANIFEST} says ${manifest.lines}`,
    );
  }
  const hasHash = manifest?.complete || (manifest?.sha256 && consistency.end);
  if (hasHash && manifest.sha256 !== hash.digest()) {
    const cause = 'a value changed somewhere, though the lines still agree with each other';
    return altered(undefined, `its SHA-256 hash is not the one in ${MANIFEST}: ${cause}`);
  }
  const mismatch = manifest && manifestProblem(manifest, consistency, assumed);
  if (mismatch) return altered(undefined, mismatch);
  const changed = files.find((each) => !readKeptFile(directory, each));
  if (changed)
    return altered(
      changed.line,
      `${changed.path} is missing, or its hash is not the one on this line`,
    );
  if (manifest?.complete && !isDeepStrictEqual(manifest.files ?? [], files))
    return altered(undefined, `"files" in ${MANIFEST} differs from the capture's own lines`);
  const missing = missingParts(consistency, cutLine, manifest);
  if (missing.length > 0) {
    return {
      state: 'incomplete',
      message: `${file}: incomplete after line ${lastLine}: ${missing.join('; ')}`,
    };
  }
  if (hash.resaved) {
    const message = `${file}:1: altered: it was saved again with ${hash.resaved}, and is otherwise whole`;
    return { state: 'resaved', message };
  }
  return {
    state: 'whole',
    message: `${file}: whole, ${lastLine} lines, SHA-256 ${manifest?.sha256}`,
  };
}
