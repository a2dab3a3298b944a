import zlib from 'node:zlib';

/** A point from which a compressed stream can be carried on with other content. */
export interface Seam {
  /** The bytes that add `plain` to the stream, and the seam after them. */
  add(plain: Buffer): { coded: Buffer; seam: Seam };
  /** The bytes that end the stream well. */
  end(): Buffer;
}

/** What a trailer must say of the content so far. */
interface Position {
  checksum?: number;
  length: number;
}

/** What surrounds deflate's blocks. */
export interface Wrapper {
  header: Buffer;
  /** Another header may follow its trailer. */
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

/** RFC 1952 and RFC 1950. */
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

export function deflateSeam(wrapper: Wrapper, position: Position, hasHeader: boolean): Seam {
  const header = hasHeader ? EMPTY : wrapper.header;
  const finishFlush = zlib.constants.Z_SYNC_FLUSH;
  return {
    add: (plain) => ({
      coded: Buffer.concat([header, zlib.deflateRawSync(plain, { finishFlush, level: 1 })]),
      seam: deflateSeam(wrapper, wrapper.advance(position, plain), true),
    }),
    end: () => Buffer.concat([header, LAST_DEFLATE_BLOCK, wrapper.trailer(position)]),
  };
}

/** RFC 7932. Only uncompressed blocks mean the same whatever came before them. */
export function brotliSeam(hasHeader: boolean): Seam {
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
      return { coded: Buffer.concat(parts), seam: brotliSeam(true) };
    },
    end: () => Buffer.concat([header, LAST_BROTLI_BLOCK]),
  };
}
