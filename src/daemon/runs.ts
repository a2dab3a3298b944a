import type { Logger } from 'pino';
import { Capture } from '../capture/capture.js';
import type { RecordListener } from '../capture/journal.js';
import type { Controlled } from './control/route.js';
import { Run } from '../engine/run.js';
import { errorFacts, FaultlineError } from '../model/errors.js';
import type { Secrets } from '../redaction/secrets.js';
import type { Dialect } from '../rules/dialect.js';
import { loadRuleFiles, type RuleSet } from '../rules/files.js';
import { withOrigin, type PlannedEndpoints } from './endpoints.js';
import { logRecords } from './log.js';
import { STDIO, type ServiceOptions } from './options.js';

export interface RunHooks {
  onRecord?: RecordListener;
  log?: Logger;
  onFailure: (error: FaultlineError) => void;
  warn: (message: string) => void;
}

/** Holds the current run, and what outlives one: the rule files and the remembered secrets. */
export class Runs implements Controlled {
  run: Run;
  url?: string;
  upstreams?: Record<string, string>;
  readonly warn: (message: string) => void;
  readonly #certificateErrors = new Set<string>();

  constructor(
    private readonly options: ServiceOptions,
    readonly endpoints: PlannedEndpoints,
    readonly dialect: Dialect,
    private rules: RuleSet,
    private readonly secrets: Secrets,
    private readonly hooks: RunHooks,
  ) {
    this.warn = hooks.warn;
    this.run = this.#open(options.name, {});
  }

  reloadRules(): RuleSet {
    const rules = loadRuleFiles(this.dialect, this.options.rules);
    this.run.reload(rules);
    rules.warnings.forEach(this.warn);
    return (this.rules = rules);
  }

  nextRun(name: string, meta: Record<string, string>): void {
    const [open] = this.run.attempts.open.keys();
    if (open) throw new FaultlineError('conflict', `attempt ${open} is open; end it first`);
    if (this.run.journal.closed) throw new FaultlineError('conflict', 'the proxy is stopping');
    // Open the next capture first, so that this run can go on if that fails.
    const next = this.#open(name, meta);
    this.run.finish();
    this.run = next;
  }

  /** The client sees only a broken connection, so nothing else would tell the user the cause. */
  #warnOfCertificate: RecordListener = (record) => {
    const code = record.type === 'response' ? record.error?.code : undefined;
    if (!code || !/CERT|UNABLE_TO_VERIFY/.test(code) || this.#certificateErrors.has(code)) return;
    this.#certificateErrors.add(code);
    this.warn(
      `an upstream's certificate was rejected (${code}, L${record.seq}). If it comes from a private authority, name that authority's file in NODE_EXTRA_CA_CERTS`,
    );
  };

  /** Calls `onRecord`. If that throws, we warn, and the exchange and the capture go on. */
  #notify: RecordListener = (record) => {
    const complain = (error: unknown): void =>
      this.warn(
        `onRecord threw at line ${record.seq}: ${this.secrets.scrub(errorFacts(error).message)}`,
      );
    try {
      const result: unknown = this.hooks.onRecord?.(record);
      if (result instanceof Promise) result.catch(complain);
    } catch (error) {
      complain(error);
    }
  };

  #open(name: string, meta: Record<string, string>): Run {
    const { options, endpoints, secrets, hooks } = this;
    const named = endpoints.flatMap(({ name, url, profile }) =>
      name
        ? { name, url: url === STDIO ? url : withOrigin(url), profile: profile.vocabulary.name }
        : [],
    );
    const settings = {
      ...options,
      name,
      meta: { ...options.meta, ...meta },
      upstream: endpoints[0].upstream.name,
      upstreams: named.length > 0 ? named : undefined,
      replay: endpoints.some(({ upstream }) => upstream.isReplay),
      vocabulary: this.dialect.vocabulary,
    };
    const run = new Run(
      Capture.create(settings, secrets, hooks.onFailure),
      endpoints,
      secrets,
      this.rules,
    );
    this.#notify(run.capture.start);
    if (hooks.onRecord) run.journal.listeners.add(this.#notify);
    run.journal.listeners.add(this.#warnOfCertificate);
    if (hooks.log) logRecords(hooks.log, run.journal, run.capture.facts.name);
    run.armMarkedRules();
    run.journal.write();
    return run;
  }
}
