import type { LoggedStep } from './logged-step.js';

/**
 * A reason not to pass. It is a FAIL if the program under test is at fault, and else INSUFFICIENT.
 */
export interface Objection {
  result: 'FAIL' | 'INSUFFICIENT';
  reason: string;
  /** For a difference in steps: how many of the expected steps the client had sent by then. */
  stepsSent?: number;
}

/** Turns a difference into a FAIL or an INSUFFICIENT, according to who caused it. */
export type Blame = (reason: string) => Objection;

export function fail(reason: string): Objection {
  return { result: 'FAIL', reason };
}

export function insufficient(reason: string): Objection {
  return { result: 'INSUFFICIENT', reason };
}

export function citeRequest(step: LoggedStep): string {
  return `${step.name} (L${step.requestLine})`;
}

export function citeReply(step: LoggedStep): string {
  return `${step.name} (L${step.responseLine ?? step.requestLine})`;
}

export function formatIds(ids: string[]): string {
  const more = ids.length > 8 ? `, and ${ids.length - 8} more` : '';
  return `[${ids.slice(0, 8).join(', ')}${more}]`;
}
