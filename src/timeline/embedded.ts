import type { CaptureLine } from '../model/records.js';
import type { Summary } from '../model/summary.js';

export interface Order {
  scenarios: string[];
  sides: string[];
}

export type Judged = Pick<Summary, 'id'> &
  Partial<Pick<Summary, 'scenario' | 'side' | 'notation' | 'cite' | 'verdict'>> & {
    withheld?: true;
    remarks?: string[];
  };

/** One line of the data that a report carries inside it. */
export type Embedded =
  | { order: Order }
  | { capture: string }
  | { record: CaptureLine }
  | { judged: Judged }
  | { notice: string };
