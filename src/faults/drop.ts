import { defineAction } from './action.js';

/** Leaves a message out of its stream. */
export const drop = defineAction('drop', {}, { onMessage: () => ({ send: [] }) });
