import { duration } from '../model/duration.js';
import { contentLength } from '../wire/headers.js';
import {
  CannotApply,
  defineAction,
  EITHER_STAGE,
  type ExchangeContext,
  type Reply,
} from './action.js';
import { replyWithBody } from './rewrite.js';

/** Jitter is only ever added, so the wait is never shorter than `duration`. */
function waitMs(rule: { duration: number; jitter?: number }, chance: number): number {
  return rule.duration + (rule.jitter ?? 0) * chance;
}

async function* after(wait: Promise<void>, body: Reply['body']): AsyncGenerator<Buffer> {
  await wait;
  yield* body;
}

async function withLateBody(ms: number, context: ExchangeContext): Promise<Reply> {
  context.requireHttp('stage: body');
  const { head, body } = await replyWithBody(context);
  if (contentLength(head.headers) === 0) throw new CannotApply('the reply has no body');
  return { head, body: after(context.delay(ms), body) };
}

/** Delivers the real reply or message late. */
export const delay = defineAction(
  'delay',
  { duration, jitter: duration.optional() },
  {
    stages: [...EITHER_STAGE, 'body'],
    canBeOvertaken: true,
    async onExchange(rule, context) {
      const ms = waitMs(rule, context.chance);
      if (rule.stage === 'body') return withLateBody(ms, context);
      await context.delay(ms);
      return context.real();
    },
    onMessage: (rule, _message, chance) => ({
      wait: waitMs(rule, chance),
      send: [{ kind: 'original' }],
    }),
  },
);
