/** Helpers for the faults that replace or edit a body. */
import { asBuffer, sizeOf, type Content } from '../wire/content.js';
import {
  bodyCoding,
  contentLength,
  headersForBody,
  headerValue,
  isJsonType,
} from '../wire/headers.js';
import { isSuccess, type ReplyHead } from '../wire/http.js';
import { mayStartDocument } from '../wire/json-text.js';
import {
  CannotApply,
  type ExchangeContext,
  type MessagePlan,
  type RealReply,
  type Reply,
} from './action.js';
import { editJson, type Edited, type JsonEdit } from './json-edits.js';

const AWS_JSON = /^application\/x-amz-json-/i;
const UNKNOWN_TYPE_WAIT_MS = 1000;
const SNIFFED_BYTES = 1024;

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
 * Whether it is safe to wait for the whole body. With no length and a type such as `text/plain`, a reply
 * could be one JSON document or an endless log, so we read on briefly while it looks like the former.
 */
export async function hasEnd(real: RealReply): Promise<boolean> {
  const { headers } = real.head;
  if (real.isStream) return false;
  const type = headerValue(headers, 'content-type');
  if (contentLength(headers) !== undefined || !type || isJsonType(type) || AWS_JSON.test(type))
    return true;
  const isCompressed = bodyCoding(headers) !== undefined;
  return real.endsWithin(UNKNOWN_TYPE_WAIT_MS, (chunks) => {
    const start = Buffer.concat(chunks, Math.min(sizeOf(chunks), SNIFFED_BYTES));
    return isCompressed || mayStartDocument(start.toString());
  });
}

function editedBytes(what: 'reply' | 'message', edited: Edited): Buffer {
  if ('problem' in edited) throw new CannotApply(`the ${what} ${edited.problem}`);
  return asBuffer(edited.bytes);
}

/** Fires, and returns the real reply with its JSON edited. The fault is skipped if it is not JSON. */
export async function rewriteJson(context: ExchangeContext, edit: JsonEdit): Promise<Reply> {
  const { status } = (await context.real()).head;
  if ('remove' in edit && !isSuccess(status))
    throw new CannotApply(`the reply's status is ${status}`);
  const real = await replyWithBody(context);
  if (status === 206) throw new CannotApply('the reply is only a range of its document');
  if (!(await hasEnd(real))) throw new CannotApply('the reply is a stream');
  const body = editedBytes('reply', await context.editedReply(edit));
  context.fire();
  return withBody(real.head, body);
}

export function rewriteMessage(message: Content, edit: JsonEdit): MessagePlan {
  return { send: [{ kind: 'changed', payload: editedBytes('message', editJson(message, edit)) }] };
}
