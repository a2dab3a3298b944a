import { defineAction } from './action.js';

export const drop = defineAction('drop', {}, { onMessage: () => ({ send: [] }) });
