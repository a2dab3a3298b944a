/** Helpers for the faults that replace or edit a body. */
import { contentLength, headersForBody, headerValue, isJsonType } from '../wire/headers.js';
import type { ReplyHead } from '../wire/http.js';
import { CannotApply, type ExchangeContext, type RealReply, type Reply } from './action.js';

/** A string is sent as it is, and any other value as JSON. */
export function toPayload(value: unknown): Buffer {
  return Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
}

/** A reply with this body, and with headers corrected to match it. */
export function withBody(head: ReplyHead, body: Buffer): Reply {
  return { head: { ...head, headers: headersForBody(head.headers, body.length) }, body: [body] };
}

/** The upstream's reply. The fault is skipped if that can have no body, as after HEAD. */
export async function replyWithBody(context: ExchangeContext): Promise<RealReply> {
  const real = await context.real();
  if (real.isBodyless) throw new CannotApply('the reply has no body');
  return real;
}

/**
 * Fires, and returns the real reply with its JSON text edited. The fault is skipped if it is not
 * JSON.
 */
export async function rewriteJson(
  context: ExchangeContext,
  edit: (text: string, json: unknown) => string,
): Promise<Reply> {
  const real = await replyWithBody(context);
  const { status, headers } = real.head;
  if (status === 206) throw new CannotApply('the reply is only a range of its document');
  const type = headerValue(headers, 'content-type');
  const mayNeverEnd = contentLength(headers) === undefined && type && !isJsonType(type);
  if (real.isStream || mayNeverEnd) throw new CannotApply('the reply is a stream');
  const { json, text = '', uninspected } = await real.content();
  if (json === undefined) throw new CannotApply(`the reply is ${uninspected ?? 'not JSON'}`);
  const edited = edit(text, json);
  context.fire();
  return withBody(real.head, Buffer.from(edited));
}
