import type { Readable } from 'node:stream';
import type { z } from 'zod';
import type { Endpoints } from '../../engine/endpoint.js';
import type { Run } from '../../engine/run.js';
import { formatProblem } from '../../model/issues.js';
import { checkEvent, checkFor, checkLabel, type Dialect } from '../../rules/dialect.js';
import { refuse } from '../../rules/document.js';
import type { RuleSet } from '../../rules/files.js';

/** The proxy, as the control API sees it. */
export interface Controlled {
  readonly run: Run;
  readonly endpoints: Endpoints;
  /** The labels and message kinds that rules and queries may use. */
  readonly dialect: Dialect;
  /** The first endpoint's URL for clients, once its port is open. */
  readonly url?: string;
  /** The address for clients of each named upstream. */
  readonly upstreams?: Record<string, string>;
  warn(message: string): void;
  reloadRules(): RuleSet;
  nextRun(name: string, meta: Record<string, string>): void;
}

export interface ControlRequest<Body, Query> {
  proxy: Controlled;
  run: Run;
  body: Body;
  /** The raw body. */
  bytes: Buffer;
  query: Query;
  /** The value of `{name}` in the path. */
  param: (name: string) => string;
  /** Aborts when the caller hangs up. */
  gone: AbortSignal;
}

type Answer = object | string | Readable;

/** One route: the server mounts it, and `/openapi.json` describes it, from these same schemas. */
export interface ControlRoute<Body = unknown, Query = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  summary: string;
  status?: 201;
  /** The body's schema, which depends on the labels and kinds that the profile has. */
  body?: (dialect: Dialect) => z.ZodType<Body>;
  /** Set for a route that takes a raw body: the limit on its size. */
  rawBody?: number;
  query?: z.ZodType<Query>;
  reply: z.ZodType;
  contentType?: string;
  handle(call: ControlRequest<Body, Query>): Answer | Promise<Answer>;
}

/** Refuses an unknown upstream, or a label or kind that no profile has. */
export function requireWords(
  dialect: Dialect,
  words: { upstream?: string; label?: string; event?: string },
): void {
  const [...problems] = checkFor(dialect, words, [], function* (own) {
    yield* checkLabel(own, words.label, ['label']);
    if (!own.predatesKinds) yield* checkEvent(own, words.event, ['event']);
  });
  if (problems.length > 0) refuse(problems, formatProblem);
}

export function route<Body, Query>(definition: ControlRoute<Body, Query>): ControlRoute {
  return definition;
}
