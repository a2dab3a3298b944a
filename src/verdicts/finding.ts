import type { LoggedStep } from './logged-step.js';

/** A reason not to pass. The client's doing is a FAIL; anything else leaves the question open. */
export interface Finding {
  result: 'FAIL' | 'INSUFFICIENT';
  reason: string;
}

/** Says whose doing a difference is. */
export type Blame = (reason: string) => Finding;

export function fail(reason: string): Finding {
  return { result: 'FAIL', reason };
}

export function insufficient(reason: string): Finding {
  return { result: 'INSUFFICIENT', reason };
}

export function requested(step: LoggedStep): string {
  return `${step.label} (L${step.requestLine})`;
}

export function answered(step: LoggedStep): string {
  return `${step.label} (L${step.responseLine ?? step.requestLine})`;
}

export function listed(ids: string[]): string {
  const more = ids.length > 8 ? `, and ${ids.length - 8} more` : '';
  return `[${ids.slice(0, 8).join(', ')}${more}]`;
}
