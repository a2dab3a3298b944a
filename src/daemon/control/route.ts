import type { Readable } from 'node:stream';
import type { z } from 'zod';
import type { Endpoints } from '../../engine/endpoint.js';
import type { Run } from '../../engine/run.js';
import { formatProblem } from '../../model/issues.js';
import { checkEvent, checkLabel, type Dialect } from '../../rules/dialect.js';
import { refuse } from '../../rules/document.js';
import type { RuleSet } from '../../rules/files.js';

/** The proxy, as the control API sees it. */
export interface Controlled {
  readonly run: Run;
  readonly endpoints: Endpoints;
  /** The labels and message kinds that rules and queries may use. */
  readonly dialect: Dialect;
  /** Where clients reach it, once it listens. */
  readonly url?: string;
  warn(message: string): void;
  reloadRules(): RuleSet;
  nextRun(name: string, meta: Record<string, string>): void;
}

export interface Call<Body, Query> {
  proxy: Controlled;
  run: Run;
  body: Body;
  /** The body as it came. */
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
  /** What a body may say depends on the profile. */
  body?: (dialect: Dialect) => z.ZodType<Body>;
  /** It takes any bytes, up to this many. */
  rawBody?: number;
  query?: z.ZodType<Query>;
  reply: z.ZodType;
  contentType?: string;
  handle(call: Call<Body, Query>): Answer | Promise<Answer>;
}

/** Refuses a label or kind that no profile has. */
export function requireWords(
  dialect: Dialect,
  { label, event }: { label?: string; event?: string },
): void {
  const slips = dialect.predatesKinds ? [] : checkEvent(dialect, event, ['event']);
  const problems = [...checkLabel(dialect, label, ['label']), ...slips];
  if (problems.length > 0) refuse(problems, formatProblem);
}

export function route<Body, Query>(definition: ControlRoute<Body, Query>): ControlRoute {
  return definition;
}
