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
import { Supplies, type Supplied } from './supplies.js';
import { verifyCapture, type Verification } from './verify.js';

const MOST_DIRECTORIES = 1000;
const LONGEST_OUTCOME = 1000;

export interface JudgedAttempt extends Summary {
  /** `publish` left only its ID, scenario and verdict. */
  withheld?: true;
  /** How long the vocabulary's timed step took. */
  timedMs: number | null;
  /** The lines that its verdict rests on. */
  lines: number[];
  /** What its side expects, for people. */
  expected?: string;
  /** The facts that its side asks about. */
  askedFacts: string[];
  /** As the runner noted it. */
  outcome?: { status: string; text: string };
  /** Evidence that its scenario asks for, and that no file or note with data supplies. */
  owed: string[];
  /** Its files, and whatever else supplies evidence that it owes. */
  evidence: Supplied[];
  /** Lines of prompts that came just after it ended, and so count for nothing. */
  latePrompts: number[];
}

/** One capture, read from first line to last and judged afresh. */
export class Reading {
  facts: Partial<RunFacts> & RunFindings & JsonObject = {};
  lines = 0;
  ended = false;
  /** What `verify` says, if it finds the capture altered. */
  alteration: string | undefined;
  /** A capture that was only saved again counts as whole. */
  state: Exclude<Verification['state'], 'resaved'> = 'whole';
  /** From the finished manifest of this run, if one lies beside it. */
  sha256: string | null = null;
  readonly supplies = new Supplies();
  readonly directories = new Set<string>();
  readonly scenarios = new Map<string, RecordedScenario>();
  /** Each scenario that differs from all before it, by its JSON, and the line that first has it. */
  readonly definitions = new Map<string, { scenario: RecordedScenario; line: number }>();

  #ledger = new Ledger();
  #late = new LatePrompts();
  #attempts = new CompressedList<JudgedAttempt>();
  #outcomes = new WeakMap<AttemptLog, JudgedAttempt['outcome']>();
  #injection = { armed: false, fired: false };

  /** `name` is the file as its citations give it. */
  constructor(
    readonly capture: CaptureFile,
    readonly name: string,
  ) {}

  get vocabulary(): Vocabulary {
    return this.#ledger.vocabulary;
  }

  async read(): Promise<this> {
    const { state, message } = await verifyCapture(this.capture);
    if (state === 'altered') this.alteration = message;
    if (state !== 'resaved') this.state = state;
    try {
      for await (const records of readRecords(this.capture))
        for (const record of records) this.#add(record);
    } catch (error) {
      if (!this.alteration || !(error instanceof FaultlineError)) throw error;
      throw new FaultlineError('failed', `altered, or unreadable: ${error.message}`);
    }
    for (const log of this.#ledger.open.values()) this.#judge(log, undefined);
    const manifest = readManifest(this.capture.directory);
    const isOwn = manifest?.run === this.facts.run;
    if (isOwn && manifest?.complete) this.sha256 = manifest.sha256;
    for (const { key, learned } of this.vocabulary.about ?? [])
      if (isOwn && learned) this.facts[key] ??= manifest?.[key];
    this.facts.injection ??= (this.facts.published && manifest?.injection) || this.#injection;
    return this;
  }

  *attempts(): Generator<JudgedAttempt> {
    for (const attempt of this.#attempts) {
      const evidence = this.supplies.of(attempt.id, attempt.owed);
      yield {
        ...attempt,
        owed: attempt.owed.filter((name) => !evidence.some((each) => each.name === name)),
        evidence,
        latePrompts: this.#late.linesByAttempt.get(attempt.id) ?? attempt.latePrompts,
      };
    }
  }

  #add(record: CaptureLine): void {
    this.lines = record.seq;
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
        if (record.label) this.#sawDirectory(record.directory);
        return this.#late.request(record, this.vocabulary);
      case 'note':
        return this.#addNote(record);
      case 'attempt.end':
        return ended && this.#judge(ended, record);
      default:
    }
  }

  #addNote(note: RecordOf<'note'>): void {
    const log = this.#ledger.open.get(note.attempt ?? '');
    this.supplies.add(note, log);
    const status = note.name === 'outcome' && digText(note.data, 'status');
    const text = digText(note.data, 'text')?.slice(0, LONGEST_OUTCOME) ?? '';
    if (log && status) this.#outcomes.set(log, { status, text });
  }

  #sawDirectory(directory: string | undefined): void {
    if (directory && this.directories.size < MOST_DIRECTORIES) this.directories.add(directory);
  }

  #sawScenario(scenario: RecordedScenario, line: number): void {
    const text = JSON.stringify(scenario);
    this.scenarios.set(scenario.id, scenario);
    if (!this.definitions.has(text)) this.definitions.set(text, { scenario, line });
  }

  #judge(log: AttemptLog, end: RecordOf<'attempt.end'> | undefined): void {
    const { scenario, withheld } = log.start;
    const summary = summarise(log, this.name, end);
    const recorded = end?.summary?.verdict?.result ?? 'PASS';
    // A later release may judge better, but only a hash shows that it judges the same lines.
    if (this.state === 'incomplete' && summary.verdict?.result === 'PASS' && recorded !== 'PASS') {
      const reason = `L${end?.seq} says ${recorded}, and no hash shows that the lines are unchanged`;
      summary.verdict = { ...summary.verdict, result: 'INSUFFICIENT', reasons: [reason] };
    }
    const applies = summary.verdict?.result !== 'N/A';
    if (scenario) this.#sawScenario(scenario, log.start.seq);
    if (end) this.#late.ended(log, end.t);
    this.#sawDirectory(summary.directory);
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
