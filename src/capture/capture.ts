/**
 * A capture is the record of one run: a directory with an NDJSON file, a manifest and any attached
 * files. docs/capture.md describes the format.
 *
 * Writing: `Capture` creates the directory and keeps the manifest up to date. Every line goes
 * through its `Journal` (journal.ts), which redacts, numbers and writes it. A line must be in the
 * file before anyone can act on what it describes, so callers do this:
 *
 *     journal.append({ type: 'request', ... });
 *     journal.whenWritten(() => forwardTheRequest());
 *
 * Reading: tail.ts follows the running capture for the control API. reader.ts validates and streams
 * a saved one, and exchanges.ts groups its lines by exchange.
 */
import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { errorFacts, FaultlineError } from '../model/errors.js';
import { digText } from '../model/json.js';
import { limits } from '../model/limits.js';
import { version } from '../model/package.js';
import {
  FORMAT,
  type BodyMode,
  type CaptureRecord,
  type RecordOf,
  type RunFacts,
  type RunFindings,
  type UnusedExchange,
} from '../model/records.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { redactObject } from '../redaction/entries.js';
import type { Secrets } from '../redaction/secrets.js';
import { redactText } from '../redaction/index.js';
import { fileEntry, filePath, writeKeptFile, type FileEntry } from './files.js';
import { makeFolders } from './folders.js';
import { Journal } from './journal.js';
import { writeManifest } from './manifest.js';

export interface CaptureSettings {
  captures: string;
  name: string;
  upstream: string;
  upstreams?: RunFacts['upstreams'];
  replay: boolean;
  bodies: BodyMode;
  seed: number;
  meta: Record<string, string>;
  vocabulary: Vocabulary;
}

function makeNewDirectory(parent: string, name: string): string {
  makeFolders(resolve(parent));
  for (let ms = Date.now(); ; ms++) {
    const directory = resolve(
      parent,
      `${new Date(ms).toISOString().replace(/[:.]/g, '-')}-${name}`,
    );
    try {
      mkdirSync(directory);
      return directory;
    } catch (error) {
      if (errorFacts(error).code !== 'EEXIST') throw error;
    }
  }
}

function unwritable(folder: string, error: unknown): FaultlineError {
  const { code, message } = errorFacts(error);
  const advice =
    code === 'EACCES' && process.getuid
      ? `. Let uid ${process.getuid()} write there, or choose another folder with --captures; ` +
        'with docker run, create the folder first and add --user "$(id -u):$(id -g)"'
      : '';
  return new FaultlineError('failed', `cannot write captures in ${folder} (${message})${advice}`);
}

/**
 * One run's directory. The manifest is rewritten on every change, so it is accurate even after a
 * crash.
 */
export class Capture {
  readonly facts: Required<Omit<RunFacts, 'published' | 'replay' | 'upstreams'>> & RunFacts;
  readonly journal: Journal;
  readonly start: RecordOf<'run.start'>;
  #files: FileEntry[] = [];
  #findings: Required<RunFindings> & Record<string, unknown>;

  /** Creates the directory, and removes it again if the capture cannot be started. */
  static create(
    settings: CaptureSettings,
    secrets: Secrets,
    onFailure: (error: FaultlineError) => void,
  ): Capture {
    let directory: string | undefined;
    let capture: Capture | undefined;
    try {
      directory = makeNewDirectory(settings.captures, settings.name);
      capture = new Capture(directory, settings, secrets, (error) => capture && onFailure(error));
      return capture;
    } catch (error) {
      if (directory) rmSync(directory, { recursive: true, force: true });
      throw error instanceof FaultlineError ? error : unwritable(settings.captures, error);
    }
  }

  private constructor(
    readonly directory: string,
    { name, upstream, upstreams, replay, bodies, seed, meta, vocabulary }: CaptureSettings,
    secrets: Secrets,
    onFailure: (error: FaultlineError) => void,
  ) {
    this.facts = {
      format: FORMAT,
      run: randomUUID(),
      name,
      profile: vocabulary.name,
      version,
      upstream: redactText(upstream, secrets),
      upstreams: upstreams?.map((each) => ({ ...each, url: redactText(each.url, secrets) })),
      replay: replay || undefined,
      bodies,
      seed,
      meta: redactObject(meta, secrets),
    };
    this.#findings = { injection: { armed: false, fired: false } };
    for (const { key, learned } of vocabulary.about ?? [])
      if (learned) this.#findings[key] = digText(this.facts.meta, key) ?? null;
    this.journal = new Journal(join(directory, `${name}.ndjson`), secrets, onFailure);
    this.start = this.journal.append({ type: 'run.start', ...this.facts, vocabulary });
    this.journal.write();
    this.#save();
    if (this.journal.failure) throw this.journal.failure;
    this.journal.listeners.add((record) => this.#observe(record));
  }

  /**
   * Records a fact that the server reported, such as its version. It overrides a `--meta` value.
   */
  learn(key: string, value: string | number): void {
    if (value === this.#findings[key]) return;
    this.#findings[key] = value;
    this.#save();
  }

  /**
   * Attaches a file, which must already be redacted. It is written before the note that refers to
   * it.
   */
  keepFile(name: string, attempt: string | undefined, bytes: Buffer): FileEntry {
    if (this.#files.length >= limits.files)
      throw new FaultlineError('conflict', `the limit of ${limits.files} files is reached`);
    const file = writeKeptFile(this.directory, filePath(this.journal.seq + 1, name), bytes);
    const data = { file: file.path, bytes: file.bytes };
    const entry = fileEntry(this.journal.append({ type: 'note', attempt, name, data, file }), file);
    this.#files.push(entry);
    this.#save();
    return entry;
  }

  /** Deletes the capture of a run that failed before it started listening. */
  discard(): void {
    this.journal.close();
    rmSync(this.directory, { recursive: true, force: true });
  }

  finish(unused?: UnusedExchange[]): void {
    if (this.journal.closed) return;
    const { format, run } = this.facts;
    const end = this.journal.append({ type: 'run.end', format, run, ...this.#findings, unused });
    const sha256 = this.journal.close();
    this.#save({ endedAt: end.time, complete: true, lines: end.seq, sha256 });
  }

  #observe({ type }: CaptureRecord): void {
    const flag = type === 'fault' ? 'fired' : type === 'rule.armed' ? 'armed' : undefined;
    if (!flag || this.#findings.injection[flag]) return;
    this.#findings.injection[flag] = true;
    this.#save();
  }

  #save(ending?: { endedAt: string; complete: true; lines: number; sha256: string }): void {
    if (this.journal.failure) return;
    try {
      writeManifest(this.directory, {
        ...this.facts,
        ...this.#findings,
        files: this.#files.length > 0 ? this.#files : undefined,
        startedAt: this.start.time,
        ...(ending ?? { endedAt: null, complete: false, lines: null, sha256: null }),
      });
    } catch (error) {
      this.journal.fail(error);
    }
  }
}
