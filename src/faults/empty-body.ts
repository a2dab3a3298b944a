import { CannotApply, defineAction } from './action.js';
import { replyWithBody, withBody } from './rewrite.js';

/** Keeps the real status and headers, and sends a body of zero bytes. */
export const emptyBody = defineAction(
  'empty-body',
  {},
  {
    async onExchange(_rule, context) {
      const { head } = await replyWithBody(context);
      if (head.tunnel) throw new CannotApply('the reply is an upgrade');
      context.fire();
      return withBody(head, Buffer.alloc(0));
    },
  },
);
