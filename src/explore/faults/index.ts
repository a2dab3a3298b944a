import { cut } from './cut.js';
import { delay } from './delay.js';
import { doubled } from './doubled.js';
import { emptyList } from './empty-list.js';
import { error } from './error.js';
import { errors } from './errors.js';
import type { Fault } from './fault.js';
import { lostReply } from './lost-reply.js';
import { lost } from './lost.js';
import { noAnswer } from './no-answer.js';
import { reset } from './reset.js';
import { stall } from './stall.js';

/**
 * Every fault that `explore` tries, in the order of the report's columns. To add one, write a file
 * in this folder and list it here. `fault.ts` explains the fields, and `error.ts` is a short example.
 */
export const faults: readonly Fault[] = [
  error,
  errors,
  reset,
  noAnswer,
  lostReply,
  emptyList,
  cut,
  stall,
  delay,
  lost,
  doubled,
];
