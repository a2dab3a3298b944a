import { z } from 'zod';

/** How a rule ends a stream or a body early. */
export const ending = z
  .enum(['close', 'reset', 'clean'])
  .describe('Close the connection, reset it, or end the reply with valid framing');
export type EarlyEnding = z.infer<typeof ending>;
