import type { Readable } from 'node:stream';
import type { z } from 'zod';
import type { Run } from '../engine/run.js';
import type { RuleSet } from '../rules/files.js';

/** The proxy, as the control API sees it. */
export interface Controlled {
  readonly run: Run;
  warn(message: string): void;
  reloadRules(): RuleSet;
  nextRun(name: string, meta: Record<string, string>): void;
}

export interface Call<Body, Query> {
  proxy: Controlled;
  run: Run;
  body: Body;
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
  body?: z.ZodType<Body>;
  query?: z.ZodType<Query>;
  reply: z.ZodType;
  contentType?: string;
  handle(call: Call<Body, Query>): Answer | Promise<Answer>;
}

export function route<Body, Query>(definition: ControlRoute<Body, Query>): ControlRoute {
  return definition;
}
