import { z } from 'zod';

const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h)?$/i;
const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const LONGEST_MS = 24 * 3_600_000;
const HINT = 'expected a duration of at most 24h, such as 250ms, 5s or a number of milliseconds';

function toMilliseconds(value: string | number): number {
  if (typeof value === 'number') return value;
  const [, amount, unit = 'ms'] = DURATION.exec(value.trim()) ?? [];
  return Number(amount) * (unitMs[unit.toLowerCase()] ?? NaN);
}

export const duration = z
  .union([z.number(), z.string()], HINT)
  .transform(toMilliseconds)
  .pipe(z.number(HINT).min(0, HINT).max(LONGEST_MS, HINT))
  .describe('250ms, 5s, 2m, or a number of milliseconds');

export function formatDuration(ms: number): string {
  return ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

export function roundMs(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}
