import { blocksOthers } from './blocks-others.js';
import { crash } from './crash.js';
import { earlyRetry } from './early-retry.js';
import { falseFailure } from './false-failure.js';
import type { Oracle } from './oracle.js';
import { poisoned } from './poisoned.js';
import { repeatedWrite } from './repeated-write.js';
import { retryStorm } from './retry-storm.js';
import { stuck } from './stuck.js';
import { wrongResult } from './wrong-result.js';

/**
 * Every kind of bug that `explore` recognises, with the worst first, which is how findings are
 * sorted. To add one, write a file in this folder and list it here. `oracle.ts` explains the fields,
 * and `retry-storm.ts` is a short example.
 */
export const oracles: readonly Oracle[] = [
  repeatedWrite,
  wrongResult,
  falseFailure,
  crash,
  blocksOthers,
  stuck,
  poisoned,
  retryStorm,
  earlyRetry,
];
