import { defineAction } from './action.js';

/** Breaks the stream instead of delivering the message. */
export const cut = defineAction('cut', {}, { onMessage: () => ({ send: [], cut: true }) });
