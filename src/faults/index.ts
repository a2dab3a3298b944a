import { cut } from './cut.js';
import { delay } from './delay.js';
import { drop } from './drop.js';
import { duplicate } from './duplicate.js';
import { emptyBody } from './empty-body.js';
import { emptyList } from './empty-list.js';
import { fail } from './fail.js';
import { holdUntilReleased } from './hold-until-released.js';
import { holdUntilTimeout } from './hold-until-timeout.js';
import { inject } from './inject.js';
import { patch } from './patch.js';
import { removeItems } from './remove-items.js';
import { reset } from './reset.js';
import { stall } from './stall.js';
import { throttle } from './throttle.js';
import { truncate } from './truncate.js';

/** A new fault is a file in this folder and an entry here. */
export const actions = [
  fail,
  reset,
  holdUntilTimeout,
  holdUntilReleased,
  emptyList,
  emptyBody,
  removeItems,
  delay,
  patch,
  truncate,
  throttle,
  drop,
  duplicate,
  inject,
  stall,
  cut,
] as const;
