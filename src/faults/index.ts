/**
 * The faults that a rule can name as its `action`. Each is one file that calls `defineAction` with
 * a name, a zod schema for its settings, and one or both of these handlers:
 * - `onExchange` acts on a whole request, and returns the reply that the client gets.
 * - `onMessage` acts on one message of a stream, and returns what to send in its place.
 *
 * To add an action, write a file like this one, and add its export to the list below:
 *
 *     export const setStatus = defineAction('set-status', { status: z.int() }, {
 *       async onExchange({ status }, context) {
 *         const { head, body } = await context.real();
 *         if (head.status === status) throw new CannotApply('the reply already has that status');
 *         context.fire(); // Records the fault. Call it before changing anything.
 *         return { head: { ...head, status }, body };
 *       },
 *     });
 *
 * Rule validation, the JSON Schema and the OpenAPI document are all built from the list. Describe
 * the fault in docs/faults.md, and update the pinned schemas with `UPDATE_PINS=1 node
 * test/pinned.test.js`. action.ts explains `context`, and rewrite.ts has helpers for editing a
 * body. The faults that `explore` tries are made of these actions, and are in explore/faults.
 */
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

/** Every action that a rule can use. */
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
