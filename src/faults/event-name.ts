import { z } from 'zod';

export const eventName = z
  .string()
  .regex(/^[^\0\n\r]+$/, 'an event name is one line of text')
  .describe('Sets the SSE `event:` line');
