// The data that an HTML report embeds for its script, as one JSON object on each line.
import type { CaptureLine } from '../model/records.js';
import type { Summary } from '../model/summary.js';

/** The order of the report's rows and columns. */
export interface Order {
  scenarios: string[];
  sides: string[];
}

/** What the page shows about an attempt as a whole. */
export type AttemptSummary = Pick<Summary, 'id'> &
  Partial<Pick<Summary, 'scenario' | 'side' | 'notation' | 'cite' | 'verdict'>> & {
    withheld?: true;
    remarks?: string[];
    /** What an attempt with no scenario was for, and what came of it. */
    description?: string;
  };

/** A `capture` line names the file that the `record` and `judged` lines after it belong to. */
export type Embedded =
  | { order: Order }
  | { change: { scenario: string; text: string } }
  | { capture: string }
  | { record: CaptureLine }
  | { judged: AttemptSummary }
  | { notice: string };
