import { dig, digText, isList, isObject } from '../../model/json.js';
import type { RecordOf } from '../../model/records.js';
import type { Content } from '../../wire/content.js';
import type { Piece, WireMessage } from '../../wire/framing.js';
import { fieldText } from '../../wire/json-text.js';
import { LineFramer } from '../../wire/lines.js';

export const INTERNAL_ERROR = -32603;
const LONGEST_TEXT = 1000;

const OPEN_BRACE = 0x7b;

const isCallOrReply = (json: unknown): boolean =>
  isObject(json) && (typeof json['method'] === 'string' || 'result' in json || 'error' in json);

/** The ID of a call or reply, as JSON text. Any other line has none. */
export function idOf(content: Content): string | undefined {
  const { json } = content;
  if (!isObject(json)) return undefined;
  const { id } = json;
  const isId = typeof id === 'string' || typeof id === 'number' || id === null;
  if (!isId || !isCallOrReply(json)) return undefined;
  return typeof id !== 'number' || Number.isSafeInteger(id)
    ? JSON.stringify(id)
    : fieldText(content.text ?? '', 'id');
}

export function methodOf({ json }: Content): string | undefined {
  return digText(json, 'method')?.slice(0, LONGEST_TEXT);
}

/** `null`, and a number that JavaScript would round, are recorded as text. */
export function recordedId(id: string): string | number {
  const value = JSON.parse(id) as string | number | null;
  return typeof value === 'string' || Number.isSafeInteger(value) ? (value ?? id) : id;
}

export function errorOf({ json }: Content): RecordOf<'response'>['rpcError'] {
  const error = dig(json, 'error');
  if (error === undefined || error === null) return undefined;
  const code = dig(error, 'code');
  const message = digText(error, 'message')?.slice(0, LONGEST_TEXT);
  return { code: typeof code === 'number' ? code : undefined, message };
}

/**
 * Why a line is marked as uninspected. The receiver may act on calls in such a line although they get no
 * `request` line, so a verdict must not conclude that they were never made.
 */
function whyUnread(content: Content): string | undefined {
  const { bytes, json } = content;
  if (isList(json) && json.some(isCallOrReply)) return 'a JSON-RPC batch';
  const isBrokenObject = json === undefined && bytes?.[0] === OPEN_BRACE;
  return isBrokenObject && content.text === undefined ? 'not UTF-8' : undefined;
}

/** Splits a stream into lines, and names each message after its JSON-RPC method. */
export class RpcFramer extends LineFramer {
  /** A blank line is not a heartbeat on stdio, so it must not overtake a held message. */
  override split(chunk: Buffer): Piece[] {
    return super
      .split(chunk)
      .map((piece) => (piece.kind === 'heartbeat' ? { ...piece, kind: 'ordered' } : piece));
  }

  interpret(message: WireMessage): WireMessage {
    const uninspected = whyUnread(message.content);
    return uninspected
      ? { ...message, content: { uninspected } }
      : { ...message, name: methodOf(message.content) };
  }
}
