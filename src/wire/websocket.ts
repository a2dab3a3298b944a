import { randomBytes } from 'node:crypto';
import zlib from 'node:zlib';
import { limits } from '../model/limits.js';
import { Collector, tooLarge, type Content } from './content.js';
import type { Framer, Piece, WireMessage } from './framing.js';
import { readMessage } from './large-content.js';

const EMPTY: Buffer = Buffer.alloc(0);
const FIN = 0x80;
const COMPRESSED = 0x40;
const MASKED = 0x80;
const opcodes = { continuation: 0, text: 1, binary: 2, close: 8, ping: 9 } as const;
const DEFLATE_TAIL = Buffer.from([0, 0, 0xff, 0xff]);
const DEFLATE_WINDOW = 32 * 1024;
const MAX_CONTROL_PAYLOAD = 125;

interface Frame {
  flags: number;
  opcode: number;
  headerLength: number;
  length: number;
  mask: Buffer | undefined;
  /** Payload bytes read so far. */
  read: number;
}

function readHeader(bytes: Buffer): Frame | undefined {
  if (bytes.length < 2) return undefined;
  const [flags, second] = [bytes.readUInt8(0), bytes.readUInt8(1)];
  let length = second & 0x7f;
  const maskAt = length === 127 ? 10 : length === 126 ? 4 : 2;
  const headerLength = maskAt + (second & MASKED ? 4 : 0);
  if (bytes.length < headerLength) return undefined;
  if (length === 127) length = Number(bytes.readBigUInt64BE(2));
  else if (length === 126) length = bytes.readUInt16BE(2);
  const mask = second & MASKED ? bytes.subarray(maskAt, headerLength) : undefined;
  return { flags, opcode: flags & 0x0f, headerLength, length, mask, read: 0 };
}

function applyMask(bytes: Buffer, mask: Buffer | undefined, offset: number): Buffer {
  if (!mask) return bytes;
  const result = Buffer.allocUnsafe(bytes.length);
  for (let at = 0; at < bytes.length; at++) {
    result[at] = (bytes[at] as number) ^ (mask[(offset + at) % 4] as number);
  }
  return result;
}

function encodeFrame(opcode: number, payload: Buffer, mask?: Buffer): Buffer {
  const { length } = payload;
  const header = Buffer.alloc(length > 0xffff ? 10 : length > 125 ? 4 : 2);
  header[0] = FIN | opcode;
  header[1] = (mask ? MASKED : 0) | (length > 0xffff ? 127 : Math.min(length, 126));
  if (length > 0xffff) header.writeBigUInt64BE(BigInt(length), 2);
  else if (length > 125) header.writeUInt16BE(length, 2);
  return Buffer.concat([header, mask ?? EMPTY, applyMask(payload, mask, 0)]);
}

const readPlain = (payload: Buffer | undefined): Content =>
  payload ? readMessage(payload) : tooLarge(limits.messageBytes);

type Side = 'client' | 'server';

function maskFor(sender: Side): Buffer | undefined {
  return sender === 'client' ? randomBytes(4) : undefined;
}

export interface Close {
  code: number;
  reason?: string;
}

/**
 * RFC 6455 reserves these codes for a Close frame that has no code, and for a missing Close frame.
 */
const NO_CODE = 1005;
export const NO_CLOSE_FRAME = 1006;
export const NORMAL_CLOSURE: Close = { code: 1000 };

function readClose(payload: Buffer): Close {
  if (payload.length < 2) return { code: NO_CODE };
  return { code: payload.readUInt16BE(0), reason: payload.toString('utf8', 2) || undefined };
}

/** Encodes a Close frame. A reason that is too long is truncated. */
export function closeFrame(
  { code, reason = '' }: Close,
  sender: Side = 'server',
): Buffer | undefined {
  if (code === NO_CLOSE_FRAME) return undefined;
  const payload = Buffer.alloc(MAX_CONTROL_PAYLOAD);
  const length = payload.writeUInt16BE(code) + payload.write(reason, 2);
  return encodeFrame(
    opcodes.close,
    payload.subarray(0, code === NO_CODE ? 0 : length),
    maskFor(sender),
  );
}

/**
 * Finds the messages in one direction of a WebSocket (RFC 6455, RFC 7692). It only observes the
 * frames: the connection stays between the client and the server.
 */
export class WebSocketFramer implements Framer {
  sawClose = false;
  /** An unfinished frame header or control frame. */
  #carried = EMPTY;
  #frame: Frame | undefined;
  #firstFlags = 0;
  #payload = new Collector(limits.messageBytes);
  /**
   * The recent output that compressed messages may refer to. Undefined after one failed to decode.
   */
  #window: Buffer | undefined = EMPTY;

  constructor(
    private readonly sender: Side,
    private readonly onClose?: (close: Close) => void,
  ) {}

  split(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let bytes = this.#carried.length > 0 ? Buffer.concat([this.#carried, chunk]) : chunk;
    while (bytes.length > 0) {
      const piece = this.#next(bytes);
      if (!piece) break;
      pieces.push(piece);
      bytes = bytes.subarray(piece.bytes.length);
    }
    this.#carried = bytes;
    return pieces;
  }

  rest(): Buffer {
    return this.#carried;
  }

  encode(payload: Buffer, model?: Omit<WireMessage, 'content'>): Buffer {
    return encodeFrame(
      model?.binary ? opcodes.binary : opcodes.text,
      payload,
      maskFor(this.sender),
    );
  }

  heartbeat(): Buffer {
    return encodeFrame(opcodes.ping, EMPTY, maskFor(this.sender));
  }

  #next(bytes: Buffer): Piece | undefined {
    if (this.#frame) return this.#readPayload(this.#frame, bytes, 0);
    const frame = readHeader(bytes);
    if (!frame) return undefined;
    if (frame.opcode >= opcodes.close && frame.length <= MAX_CONTROL_PAYLOAD) {
      const end = frame.headerLength + frame.length;
      if (bytes.length < end) return undefined;
      if (frame.opcode === opcodes.close && !this.sawClose)
        this.onClose?.(
          readClose(applyMask(bytes.subarray(frame.headerLength, end), frame.mask, 0)),
        );
      this.sawClose ||= frame.opcode === opcodes.close;
      const kind = frame.opcode === opcodes.close ? 'last' : 'ping';
      return { kind, bytes: bytes.subarray(0, end) };
    }
    if (frame.opcode !== opcodes.continuation) this.#firstFlags = frame.flags;
    return this.#readPayload(frame, bytes, frame.headerLength);
  }

  #readPayload(frame: Frame, available: Buffer, from: number): Piece {
    const bytes = available.subarray(0, from + frame.length - frame.read);
    const payload = bytes.subarray(from);
    if (!this.#payload.overflowed) this.#payload.add(applyMask(payload, frame.mask, frame.read));
    frame.read += payload.length;
    this.#frame = frame.read < frame.length ? frame : undefined;
    if (this.#frame || !(frame.flags & FIN)) return { kind: 'part', bytes };

    const compressed = (this.#firstFlags & COMPRESSED) !== 0;
    const binary = (this.#firstFlags & 0x0f) === opcodes.binary;
    const whole = this.#payload.bytes();
    const content = compressed ? this.#inflate(whole) : readPlain(whole);
    this.#payload = new Collector(limits.messageBytes);
    return { kind: 'message', bytes, message: { content, binary, compressed } };
  }

  #inflate(deflated: Buffer | undefined): Content {
    const window = this.#window;
    this.#window = undefined;
    if (!deflated) return tooLarge(limits.messageBytes);
    try {
      const bytes = zlib.inflateRawSync(Buffer.concat([deflated, DEFLATE_TAIL]), {
        dictionary: window?.length ? window : undefined,
        finishFlush: zlib.constants.Z_SYNC_FLUSH,
        maxOutputLength: limits.messageBytes,
      });
      const recent = bytes.subarray(-DEFLATE_WINDOW);
      this.#window = Buffer.concat([window ?? EMPTY, recent]).subarray(-DEFLATE_WINDOW);
      return readMessage(bytes);
    } catch {
      return { uninspected: 'compressed, and past the limit or not valid deflate' };
    }
  }
}
