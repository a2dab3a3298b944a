import { Readable } from 'node:stream';
import { z } from 'zod';
import { planAttempt } from '../../engine/attempts/plan.js';
import type { Run } from '../../engine/run.js';
import { attemptStarted, hold, holdFilter } from '../../model/control.js';
import { FaultlineError } from '../../model/errors.js';
import { formatProblem } from '../../model/issues.js';
import { summary } from '../../model/summary.js';
import { checkScenario } from '../../rules/dialect.js';
import { schemasOf, warningsFor } from '../../rules/schema.js';
import { requireWords, route, type ControlRoute } from './route.js';
import { armState, setArmed } from './rule-routes.js';

/** Streamed, because a long run has more summaries than should be in memory at once. */
async function* listAttempts({ attempts, journal }: Run): AsyncGenerator<string> {
  const open = [...attempts.open.values()].map((attempt) => attempts.summaryOf(attempt));
  const ended = attempts.finished.upTo(journal.seq);
  let separator = '';
  yield '{"attempts":[';
  for (const summaries of [ended, open]) {
    for await (const each of summaries) {
      yield separator + JSON.stringify(each);
      separator = ',';
    }
  }
  yield ']}\n';
}

export async function requireAttempt({ attempts }: Run, id: string | undefined): Promise<void> {
  if (id !== undefined && !attempts.open.has(id)) await attempts.summary(id, 'invalid');
}

export const attemptRoutes: ControlRoute[] = [
  route({
    method: 'POST',
    path: '/attempts',
    summary: 'Open an attempt, and arm its rules',
    status: 201,
    body: (dialect) => schemasOf(dialect).attempt,
    reply: attemptStarted,
    async handle({ proxy, run, body }) {
      const { id, log, rules } = await run.attempts.start(planAttempt(body, run.library), body.id);
      const written = typeof body.scenario === 'object' ? body.scenario : undefined;
      const warnings = [
        ...[...rules.values()].flatMap(warningsFor),
        ...(written ? [...checkScenario(proxy.dialect, written)].map(formatProblem) : []),
      ];
      for (const warning of warnings) proxy.warn(warning);
      return { id, seq: log.start.seq, warnings: warnings.length > 0 ? warnings : undefined };
    },
  }),
  ...(['arm', 'disarm'] as const).map((verb) =>
    route({
      method: 'POST',
      path: `/attempts/{id}/rules/{rule}/${verb}`,
      summary: `${verb === 'arm' ? 'Arm' : 'Disarm'} a rule inside an open attempt`,
      reply: armState,
      async handle({ run, param }) {
        const attempt = run.attempts.open.get(param('id'));
        if (!attempt || attempt.ending) {
          const { id } = await run.attempts.summary(param('id'), 'not-found');
          throw new FaultlineError('conflict', `attempt ${id} has ended`);
        }
        const rule =
          attempt.rules.get(param('rule')) ?? run.library.rule(param('rule'), 'not-found');
        if (verb === 'arm') attempt.rules.set(rule.id, rule);
        return setArmed(run, rule, verb === 'arm', attempt.id);
      },
    }),
  ),
  route({
    method: 'GET',
    path: '/attempts',
    summary: "List every attempt's summary: the ended ones, then the open ones",
    reply: z.object({ attempts: z.array(summary) }),
    handle: ({ run }) => Readable.from(listAttempts(run)),
  }),
  route({
    method: 'GET',
    path: '/attempts/{id}',
    summary: "An attempt's summary",
    reply: summary,
    handle: ({ run, param }) => run.attempts.summary(param('id'), 'not-found'),
  }),
  route({
    method: 'POST',
    path: '/attempts/{id}/end',
    summary: 'End an attempt, and freeze its summary',
    reply: summary,
    handle: ({ run, param }) => run.attempts.end(param('id')),
  }),
  route({
    method: 'GET',
    path: '/holds',
    summary: 'List what can be released',
    reply: z.object({ holds: z.array(hold) }),
    handle: ({ run }) => ({ holds: run.holds.list() }),
  }),
  route({
    method: 'POST',
    path: '/holds/release',
    summary: 'Release all holds, or those that match',
    body: () => holdFilter,
    reply: z.object({ released: z.int() }),
    async handle({ proxy, run, body }) {
      requireWords(proxy.dialect, body);
      const released = run.holds.release(body);
      if (released > 0) return { released };
      await requireAttempt(run, body.attempt);
      const { rule } = body;
      const isInUse = rule === undefined || run.arming.all.some((armed) => armed.rule.id === rule);
      if (!isInUse && body.attempt === undefined) run.library.rule(rule, 'invalid');
      return { released };
    },
  }),
];
