import { fieldText } from '../../faults/json-text.js';
import { dig, digText, isObject } from '../../model/json.js';
import type { RecordOf } from '../../model/records.js';
import type { Content } from '../../wire/content.js';
import type { Piece, WireMessage } from '../../wire/framing.js';
import { LineFramer } from '../../wire/lines.js';

export const INTERNAL_ERROR = -32603;
const LONGEST_TEXT = 1000;

/** The ID of a call or reply, as JSON. Anything else on the line has none. */
export function idOf({ json, text = '' }: Content): string | undefined {
  if (!isObject(json)) return undefined;
  const { id } = json;
  const isCallOrReply = typeof json['method'] === 'string' || 'result' in json || 'error' in json;
  if (!isCallOrReply || (typeof id !== 'string' && typeof id !== 'number')) return undefined;
  return typeof id === 'string' || Number.isSafeInteger(id)
    ? JSON.stringify(id)
    : fieldText(text, 'id');
}

export function methodOf({ json }: Content): string | undefined {
  return digText(json, 'method')?.slice(0, LONGEST_TEXT);
}

/** A number that JavaScript would round is recorded as text. */
export function recordedId(id: string): string | number {
  const value = JSON.parse(id) as string | number;
  return typeof value === 'string' || Number.isSafeInteger(value) ? value : id;
}

export function errorOf({ json }: Content): RecordOf<'response'>['rpcError'] {
  const error = dig(json, 'error');
  if (error === undefined || error === null) return undefined;
  const code = dig(error, 'code');
  const message = digText(error, 'message')?.slice(0, LONGEST_TEXT);
  return { code: typeof code === 'number' ? code : undefined, message };
}

export function errorReply(id: string, code: number, message: string): string {
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code, message })}}`;
}

function named<T extends WireMessage | undefined>(message: T): T {
  return message && { ...message, name: methodOf(message.content) };
}

/** Lines, each named by its method. */
export class RpcFramer extends LineFramer {
  override split(chunk: Buffer): Piece[] {
    return super.split(chunk).map((piece) => {
      if (piece.kind === 'message') return { ...piece, message: named(piece.message) };
      // A blank line keeps nothing alive here, so it keeps its place.
      return piece.kind === 'heartbeat' ? { ...piece, kind: 'ordered' } : piece;
    });
  }

  override lastMessage(): WireMessage | undefined {
    return named(super.lastMessage());
  }
}
