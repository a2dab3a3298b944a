/**
 * A flush point is a place in a compressed stream where the sender has flushed. From there the proxy can
 * continue the stream with blocks of its own, and the client's decoder accepts them. This file
 * writes those blocks, and the checksum that must end the stream.
 */
import zlib from 'node:zlib';

/** A point from which a compressed stream can be continued with other content. */
export interface FlushPoint {
  /** Returns the compressed bytes that append `plain` to the stream, and the flush point after them. */
  add(plain: Buffer): { coded: Buffer; flushPoint: FlushPoint };
  /** Returns the bytes that end the stream validly. */
  end(): Buffer;
}

/** The checksum and length of the content so far, which the stream's trailer must state. */
interface Position {
  checksum?: number;
  length: number;
}

/** The header and trailer around a stream of deflate blocks. */
export interface Wrapper {
  header: Buffer;
  /** A new header may follow the trailer, as in a gzip stream with several members. */
  repeats?: boolean;
  advance(position: Position, plain: Buffer): Position;
  trailer(position: Position): Buffer;
}

export const START: Position = { length: 0 };

const EMPTY: Buffer = Buffer.alloc(0);
const ADLER_MODULUS = 65_521;
const LAST_DEFLATE_BLOCK = Buffer.from([0x03, 0]);
const BROTLI_HEADER = Buffer.from([0x0c]);
const LAST_BROTLI_BLOCK = Buffer.from([0x03]);
const LONGEST_BROTLI_BLOCK = 1 << 16;
const BROTLI_UNCOMPRESSED = 1 << 19;

function adler32(bytes: Buffer, before: number): number {
  let [low, high] = [before & 0xffff, before >>> 16];
  for (const byte of bytes) {
    low = (low + byte) % ADLER_MODULUS;
    high = (high + low) % ADLER_MODULUS;
  }
  return high * 0x1_0000 + low;
}

/** gzip is RFC 1952, zlib is RFC 1950, and `none` is raw deflate. */
export const wrappers: Record<'gzip' | 'zlib' | 'none', Wrapper> = {
  gzip: {
    header: Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]),
    repeats: true,
    advance: ({ checksum = 0, length }, plain) => ({
      checksum: plain.length > 0 ? zlib.crc32(plain, checksum) : checksum,
      length: (length + plain.length) >>> 0,
    }),
    trailer({ checksum = 0, length }) {
      const bytes = Buffer.alloc(8);
      bytes.writeUInt32LE(length, bytes.writeUInt32LE(checksum));
      return bytes;
    },
  },
  zlib: {
    header: Buffer.from([0x78, 0x9c]),
    advance: ({ checksum = 1 }, plain) => ({ checksum: adler32(plain, checksum), length: 0 }),
    trailer({ checksum = 1 }) {
      const bytes = Buffer.alloc(4);
      bytes.writeUInt32BE(checksum);
      return bytes;
    },
  },
  none: { header: EMPTY, advance: () => START, trailer: () => EMPTY },
};

export function deflateFlushPoint(
  wrapper: Wrapper,
  position: Position,
  hasHeader: boolean,
): FlushPoint {
  const header = hasHeader ? EMPTY : wrapper.header;
  const finishFlush = zlib.constants.Z_SYNC_FLUSH;
  return {
    add: (plain) => ({
      coded: Buffer.concat([header, zlib.deflateRawSync(plain, { finishFlush, level: 1 })]),
      flushPoint: deflateFlushPoint(wrapper, wrapper.advance(position, plain), true),
    }),
    end: () => Buffer.concat([header, LAST_DEFLATE_BLOCK, wrapper.trailer(position)]),
  };
}

/**
 * Writes uncompressed brotli blocks (RFC 7932), since compressed ones depend on earlier content.
 */
export function brotliFlushPoint(hasHeader: boolean): FlushPoint {
  const header = hasHeader ? EMPTY : BROTLI_HEADER;
  return {
    add(plain) {
      const parts = [header];
      for (let at = 0; at < plain.length; at += LONGEST_BROTLI_BLOCK) {
        const block = plain.subarray(at, at + LONGEST_BROTLI_BLOCK);
        const head = Buffer.alloc(3);
        head.writeUIntLE(BROTLI_UNCOMPRESSED | ((block.length - 1) << 3), 0, head.length);
        parts.push(head, block);
      }
      return { coded: Buffer.concat(parts), flushPoint: brotliFlushPoint(true) };
    },
    end: () => Buffer.concat([header, LAST_BROTLI_BLOCK]),
  };
}
