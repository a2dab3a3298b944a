import { defineAction } from './action.js';

export const cut = defineAction('cut', {}, { onMessage: () => ({ send: [], cut: true }) });
