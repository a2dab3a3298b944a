import type { RuleInput } from '../rules/schema.js';
import type { Seen } from './sightings.js';
import type { Target } from './targets.js';

const LONGEST_DELAY_MS = 1000;

/** What can really happen to a step or an event, in the order of a report's columns, and how to say it. */
export const faultWords = {
  error: 'gets an error',
  errors: 'keeps getting errors',
  reset: 'is reset',
  'no-answer': 'gets no answer',
  'lost-reply': 'loses its reply after the upstream has acted',
  'empty-list': 'gets an empty list',
  cut: 'is cut',
  stall: 'stalls',
  delay: 'is late',
  lost: 'is lost',
  doubled: 'comes twice',
} as const;
export type FaultName = keyof typeof faultWords;

export interface Fault {
  name: FaultName;
  target: Target;
  /** It is on the client's second try, and not its first. */
  isRetry?: boolean;
  /** Which of several alike it is on, if not the first. */
  nth?: number;
  rule: Omit<RuleInput, 'id'>;
  /** Lower is tried first. */
  rank: number;
}

/** Faults that are armed together. The last is the one being tried, and the others lead the client to it. */
export type Chain = Fault[];

export interface Scale {
  patienceMs: number;
  /** More requests than this are a storm. */
  stormBound: number;
}

export const lastOf = (chain: Chain): Fault => chain.at(-1) as Fault;

/** A held request can hold up a client's other work, so such trials run apart from the rest. */
export function isHold(chain: Chain): boolean {
  return lastOf(chain).rule.action === 'hold-until-timeout';
}

/** A connection that stays intact never loses or doubles one of its messages. */
export function isUnnatural({ name }: Fault): boolean {
  return name === 'lost' || name === 'doubled';
}

const nameOf = ({ target, nth }: Fault): string =>
  nth ? `${target.name} no. ${nth}` : target.name;

export function rowOf(chain: Chain): string {
  const fault = lastOf(chain);
  const after = chain.length > 1 ? `, once ${describe(chain.slice(0, -1))}` : '';
  return `${fault.isRetry ? 'the retry of ' : ''}${nameOf(fault)}${after}`;
}

export function describe(chain: Chain): string {
  const words = chain.map((fault) => {
    const { name, target, isRetry } = fault;
    if (name === 'cut' || name === 'stall')
      return `the stream ${faultWords[name]} at the event ${target.name}`;
    const subject = isRetry
      ? 'its retry'
      : target.sort === 'event'
        ? `the event ${target.name}`
        : nameOf(fault);
    return `${subject} ${faultWords[name]}`;
  });
  return words.join(' and then ');
}

export function rulesOf(chain: Chain): RuleInput[] {
  return chain.map(({ name, rule }, at) => ({ id: `${name}-${at + 1}`, ...rule }) as RuleInput);
}

function stepFaults({ target, mayBeList }: Seen, { stormBound }: Scale): Fault[] {
  if (target.sort !== 'step') return [];
  const { match, acts, isWrite, isStdio } = target;
  const fault = (name: FaultName, rank: number, rule: object): Fault => ({
    name,
    target,
    rank,
    rule: { match, times: 1, ...rule } as Fault['rule'],
  });
  const hold = { action: 'hold-until-timeout' };
  // On stdio a reset ends the agent, and a reply is lost by never coming.
  const lostReply = { ...(isStdio ? hold : { action: 'reset' }), stage: 'response' };
  return [
    // For a read, a lost reply is the same as a reset.
    ...(acts ? [fault('lost-reply', isWrite ? 0 : 5, lostReply)] : []),
    fault('no-answer', acts ? 1 : 2, { ...hold, ...(acts && !isStdio && { stage: 'response' }) }),
    // It lets up in the end, so that a storm does not fill the capture.
    fault('errors', 3, { action: 'fail', status: 503, times: 2 * stormBound }),
    fault('error', 4, { action: 'fail', status: 500 }),
    fault('reset', 6, { action: 'reset' }),
    ...(mayBeList && !acts ? [fault('empty-list', 10, { action: 'empty-list' })] : []),
  ];
}

/** Requests that look alike may be different code, as on a GraphQL endpoint: the second and last are tried too. */
function laterFaults(seen: Seen, scale: Scale): Fault[] {
  const places = seen.isSteady && seen.count > 1 ? new Set([2, seen.count]) : [];
  return [...places].flatMap((nth) =>
    stepFaults(seen, scale)
      .filter(({ name }) => name !== 'reset' && name !== 'empty-list')
      .map((fault) => ({
        ...fault,
        nth,
        rank: fault.rank + 4,
        rule: { ...fault.rule, skip: nth - 1 },
      })),
  );
}

function eventFaults({ target, count }: Seen, stalls: boolean, { patienceMs }: Scale): Fault[] {
  if (target.sort !== 'event') return [];
  // Of many alike, one in the middle: the client has begun, and has not finished.
  const skip = Math.floor(count / 2);
  const fault = (name: FaultName, rank: number, rule: object): Fault => ({
    name,
    target,
    rank: target.hasKind ? rank : rank + 3.5,
    rule: { match: target.match, ...(skip > 0 && { skip }), times: 1, ...rule } as Fault['rule'],
  });
  return [
    fault('cut', count > 1 ? 1.4 : 1.5, { action: 'cut' }),
    fault('lost', 2.5, { action: 'drop' }),
    ...(stalls ? [fault('stall', 3.5, { action: 'stall' })] : []),
    fault('doubled', 4.5, { action: 'duplicate' }),
    fault('delay', 5.5, {
      action: 'delay',
      duration: Math.ceil(Math.min(LONGEST_DELAY_MS, patienceMs / 4)),
    }),
  ];
}

/** To a client, silence is silence wherever it falls: each stream stalls at its start, and at its busiest. */
function stallPoints(seen: Seen[]): Set<Seen | undefined> {
  const streams = new Map<string, Seen[]>();
  for (const each of seen) {
    if (each.target.sort === 'event')
      streams.set(each.target.stream, [...(streams.get(each.target.stream) ?? []), each]);
  }
  const weight = ({ target, count }: Seen): number =>
    count + (target.sort === 'event' && target.hasKind ? 1e6 : 0);
  return new Set(
    [...streams.values()].flatMap((events) => [
      events[0],
      events.toSorted((a, b) => weight(b) - weight(a) || byName(a, b))[0],
    ]),
  );
}

const byName = (left: { target: Target }, right: { target: Target }): number =>
  left.target.name < right.target.name ? -1 : Number(left.target.name > right.target.name);

/** Every fault worth trying on what was seen. The order does not depend on the order of arrival. */
export function faultsFor(seen: Seen[], scale: Scale): Fault[] {
  const stalls = stallPoints(seen);
  return seen
    .flatMap((each) => [
      ...stepFaults(each, scale),
      ...laterFaults(each, scale),
      ...eventFaults(each, stalls.has(each), scale),
    ])
    .sort((left, right) => left.rank - right.rank || byName(left, right));
}

/** A retry is recovery code too. Further errors on it are what `errors` has tried. */
export function retryFaults(seen: Seen, scale: Scale): Fault[] {
  return stepFaults(seen, scale)
    .filter(({ name }) => name === 'no-answer' || name === 'lost-reply')
    .map((fault) => ({
      ...fault,
      isRetry: true,
      rank: fault.rank + 7,
      rule: { ...fault.rule, skip: 1 },
    }));
}
