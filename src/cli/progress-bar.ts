import type { Progress } from '../explore/progress.js';
import { canShowStatus, say, showStatus } from './terminal.js';

const BAR_WIDTH = 24;
/** Away from a terminal, a line of progress is printed no more often than this. */
const PLAIN_INTERVAL_MS = 10_000;

function describe({ done, total, remainingMs }: Progress): string {
  const seconds = Math.ceil(remainingMs / 1000);
  const left = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  return `${done} of ${total} trials, ${done < total ? `about ${left} left` : 'finishing'}`;
}

/** Returns a function that shows a search's progress: as a bar on a terminal, or else as lines. */
export function progressView(): (progress: Progress) => void {
  let printedAt = -Infinity;
  return (progress) => {
    if (canShowStatus()) {
      const filled = Math.round((BAR_WIDTH * progress.done) / progress.total);
      showStatus(`[${'#'.repeat(filled).padEnd(BAR_WIDTH, '-')}] ${describe(progress)}`);
    } else if (performance.now() - printedAt >= PLAIN_INTERVAL_MS) {
      printedAt = performance.now();
      say(`Progress: ${describe(progress)}`);
    }
  };
}
