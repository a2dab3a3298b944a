import { readManifest } from '../capture/manifest.js';
import { readRecords, type CaptureFile } from '../capture/reader.js';
import type { AttemptLog } from '../verdicts/attempt-log.js';
import { Ledger } from '../verdicts/ledger.js';
import { summarise } from '../verdicts/summary.js';
import { FaultlineError } from '../model/errors.js';
import { digText, type JsonObject } from '../model/json.js';
import type { CaptureLine, RecordOf, RunFacts, RunFindings } from '../model/records.js';
import type { RecordedScenario } from '../model/scenario.js';
import type { Summary } from '../model/summary.js';
import type { Vocabulary } from '../model/vocabulary.js';
import { citedLines } from './citations.js';
import { expectationText } from './expectation-text.js';
import { LatePrompts } from '../verdicts/agent-sessions/late-prompts.js';
import { CompressedList } from './compressed-list.js';
import { EvidenceIndex, type EvidenceItem } from './evidence-index.js';
import { verifyCapture, type Verification } from './verify.js';

const MAX_DIRECTORIES = 1000;
const MAX_OUTCOME_LENGTH = 1000;

export interface JudgedAttempt extends Summary {
  /** `publish` left only its ID, scenario and verdict. */
  withheld?: true;
  /** From its start to its end, or to the end of the capture if it never ended. */
  durationMs: number;
  /** The duration of the step that the profile chooses to time, if the attempt has it. */
  timedMs: number | null;
  /** The lines that its verdict rests on. */
  lines: number[];
  /** What the scenario expects of this side, as text for a reader. */
  expected?: string;
  /** Names of the facts that the expected steps check. */
  askedFacts: string[];
  /** What the client reported to its user, from the `outcome` note. */
  outcome?: { status: string; text: string };
  /** Names of the evidence that the scenario asks for and that no file or note supplies. */
  owed: string[];
  /** The files attached to it, and the notes that supply evidence which its scenario asks for. */
  evidence: EvidenceItem[];
  /** Lines of prompts that arrived just after it ended. They do not affect its verdict. */
  latePrompts: number[];
}

/**
 * One capture, verified and read from start to end, with each attempt judged again from its
 * records.
 */
export class JudgedCapture {
  /** The fields of the `run.start` and `run.end` lines. */
  facts: Partial<RunFacts> & RunFindings & JsonObject = {};
  lines = 0;
  ended = false;
  /** The message of `faultline verify`, if the capture was altered. */
  alteration: string | undefined;
  /** A capture that only gained a BOM or CRLF line endings counts as whole. */
  state: Exclude<Verification['state'], 'resaved'> = 'whole';
  /** The hash in this run's manifest, if the manifest is present and complete. */
  sha256: string | null = null;
  readonly evidence = new EvidenceIndex();
  readonly directories = new Set<string>();
  readonly scenarios = new Map<string, RecordedScenario>();
  /** Each distinct version of a scenario, keyed by its JSON, with the first line that holds it. */
  readonly definitions = new Map<string, { scenario: RecordedScenario; line: number }>();

  #lastTime = 0;
  #ledger = new Ledger();
  #latePrompts = new LatePrompts();
  #attempts = new CompressedList<JudgedAttempt>();
  #outcomes = new WeakMap<AttemptLog, JudgedAttempt['outcome']>();
  #injection = { armed: false, fired: false };

  /** `name` is how citations refer to the file. */
  constructor(
    readonly source: CaptureFile,
    readonly name: string,
  ) {}

  get vocabulary(): Vocabulary {
    return this.#ledger.vocabulary;
  }

  async read(): Promise<this> {
    const { state, message } = await verifyCapture(this.source);
    if (state === 'altered') this.alteration = message;
    if (state !== 'resaved') this.state = state;
    try {
      for await (const records of readRecords(this.source))
        for (const record of records) this.#add(record);
    } catch (error) {
      if (!this.alteration || !(error instanceof FaultlineError)) throw error;
      throw new FaultlineError('failed', `altered, or unreadable: ${error.message}`);
    }
    for (const log of this.#ledger.open.values()) this.#judge(log, undefined);
    const manifest = readManifest(this.source.directory);
    const isThisRun = manifest?.run === this.facts.run;
    if (isThisRun && manifest?.complete) this.sha256 = manifest.sha256;
    for (const { key, learned } of this.vocabulary.about ?? [])
      if (isThisRun && learned) this.facts[key] ??= manifest?.[key];
    this.facts.injection ??= (this.facts.published && manifest?.injection) || this.#injection;
    return this;
  }

  /**
   * Evidence and late prompts can arrive after an attempt has ended, so they are added only here.
   */
  *attempts(): Generator<JudgedAttempt> {
    for (const attempt of this.#attempts) {
      const evidence = this.evidence.forAttempt(attempt.id, attempt.owed);
      yield {
        ...attempt,
        owed: attempt.owed.filter((name) => !evidence.some((each) => each.name === name)),
        evidence,
        latePrompts: this.#latePrompts.linesByAttempt.get(attempt.id) ?? attempt.latePrompts,
      };
    }
  }

  #add(record: CaptureLine): void {
    this.lines = record.seq;
    if (record.type !== 'withheld') this.#lastTime = record.t;
    const ended = this.#ledger.add(record);
    switch (record.type) {
      case 'run.start':
      case 'run.end':
        this.ended = record.type === 'run.end';
        this.facts = { ...record, ...this.facts };
        return;
      case 'rule.armed':
        this.#injection.armed = true;
        return;
      case 'fault':
        this.#injection.fired = true;
        return;
      case 'request':
        if (record.label) this.#addDirectory(record.directory);
        return this.#latePrompts.request(record, this.vocabulary);
      case 'note':
        return this.#addNote(record);
      case 'attempt.end':
        return ended && this.#judge(ended, record);
      default:
    }
  }

  #addNote(note: RecordOf<'note'>): void {
    const log = this.#ledger.open.get(note.attempt ?? '');
    this.evidence.add(note, log);
    const status = note.name === 'outcome' && digText(note.data, 'status');
    const text = digText(note.data, 'text')?.slice(0, MAX_OUTCOME_LENGTH) ?? '';
    if (log && status) this.#outcomes.set(log, { status, text });
  }

  #addDirectory(directory: string | undefined): void {
    if (directory && this.directories.size < MAX_DIRECTORIES) this.directories.add(directory);
  }

  #addScenario(scenario: RecordedScenario, line: number): void {
    const text = JSON.stringify(scenario);
    this.scenarios.set(scenario.id, scenario);
    if (!this.definitions.has(text)) this.definitions.set(text, { scenario, line });
  }

  #judge(log: AttemptLog, end: RecordOf<'attempt.end'> | undefined): void {
    const { scenario, withheld } = log.start;
    const summary = summarise(log, this.name, end);
    const recorded = end?.summary?.verdict?.result ?? 'PASS';
    // A newer release may rightly pass what an older one failed. Without a hash, though, the
    // difference could also come from edited lines, so it must not become a PASS.
    if (this.state === 'incomplete' && summary.verdict?.result === 'PASS' && recorded !== 'PASS') {
      const reason = `L${end?.seq} says ${recorded}, and no hash shows that the lines are unchanged`;
      summary.verdict = { ...summary.verdict, result: 'INSUFFICIENT', reasons: [reason] };
    }
    const applies = summary.verdict?.result !== 'N/A';
    if (scenario) this.#addScenario(scenario, log.start.seq);
    if (end) this.#latePrompts.ended(log, end.t);
    this.#addDirectory(summary.directory);
    const pending = withheld?.scenario
      ? ({ result: 'PENDING', reasons: [] } satisfies Summary['verdict'])
      : null;
    this.#attempts.push({
      ...summary,
      ...(withheld && {
        withheld: true,
        scenario: withheld.scenario,
        verdict: end?.withheld?.verdict ?? pending,
        sequence: [],
        notation: '',
        steps: [],
        events: [],
      }),
      durationMs: Math.max(0, this.#lastTime - log.start.t),
      timedMs:
        summary.steps.find(({ label }) => label === log.vocabulary.timed?.label)?.durationMs ??
        null,
      lines: citedLines(log, summary.verdict),
      expected: log.expected && expectationText(log.expected),
      askedFacts: (log.expected?.steps ?? []).flatMap(({ facts = {} }) => Object.keys(facts)),
      outcome: this.#outcomes.get(log),
      owed: (applies && scenario?.owed) || [],
      evidence: [],
      latePrompts: end?.latePrompts ?? [],
    });
  }
}
