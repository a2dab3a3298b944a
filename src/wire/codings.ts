/**
 * Decodes a copy of a compressed stream (gzip, deflate or brotli) as it arrives.
 *
 * The client gets the server's compressed bytes, so a fault cannot insert its own just anywhere. It
 * must wait for a point where the server flushed its compressor, so that the next block starts on a
 * byte boundary. The decoders report each such point as a `FlushPoint` (see flush-points.ts).
 */
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { formatBytes, limits } from '../model/limits.js';
import { Collector, hasZlibHeader } from './content.js';
import {
  brotliFlushPoint,
  deflateFlushPoint,
  START,
  wrappers,
  type FlushPoint,
  type Wrapper,
} from './flush-points.js';

/** A chunk as it arrived, its decoded bytes, and the flush point at its end if there is one. */
export interface DecodedChunk {
  coded: Buffer;
  plain: Buffer;
  flushPoint?: FlushPoint;
}

export interface StreamDecoder {
  /** The flush point before the first byte. */
  readonly start: FlushPoint;
  /** Rejects with the reason if the stream cannot be decoded. */
  decode(coded: Buffer): Promise<DecodedChunk>;
  close(): void;
}

const EMPTY: Buffer = Buffer.alloc(0);
const SYNC_FLUSH = Buffer.from([0, 0, 0xff, 0xff]);
const GZIP_TRAILER_LENGTH = 8;
const BROTLI_HEADER_LENGTH = 2;
/**
 * A brotli metadata block. It decodes to nothing at a flush point, and to garbage or an error elsewhere.
 */
const BROTLI_PROBE = Buffer.concat([Buffer.from([0xd6, 0x0f]), Buffer.alloc(64, 0xa7)]);

/** Writes a chunk to a zlib stream, and returns all the output that the chunk produces. */
function feed(stream: Transform, coded: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const output = new Collector(limits.bodyBytes);
    const fail = (): void => reject(new Error('its compressed bytes are not valid'));
    const take = (chunk: Buffer): void => {
      output.add(chunk);
      if (!output.overflowed) return;
      reject(new Error(`one chunk decodes past the limit of ${formatBytes(limits.bodyBytes)}`));
      stream.destroy();
    };
    stream.on('data', take).on('error', fail).resume();
    stream.write(coded, (error) => {
      if (error) return fail();
      while (stream.read() !== null);
      stream.pause().off('data', take).off('error', fail);
      resolve(output.bytes() ?? EMPTY);
    });
  });
}

class DeflateDecoder implements StreamDecoder {
  readonly start: FlushPoint;
  #stream: Transform | undefined;
  /** The checksum and length of the content so far. */
  #position = START;
  #tail = EMPTY;
  #length = 0;

  constructor(private wrapper: Wrapper) {
    this.start = deflateFlushPoint(wrapper, START, false);
  }

  async decode(coded: Buffer): Promise<DecodedChunk> {
    const plain = await feed((this.#stream ??= this.#open(coded)), coded);
    const { wrapper } = this;
    const tail = Buffer.concat([this.#tail, coded.subarray(-GZIP_TRAILER_LENGTH)]);
    this.#tail = tail.subarray(-GZIP_TRAILER_LENGTH);
    this.#length += coded.length;
    this.#position = wrapper.advance(this.#position, plain);
    // A gzip member has ended, so the stream is as it was before its first byte.
    if (wrapper.repeats && this.#tail.equals(wrapper.trailer(this.#position))) {
      this.#position = START;
      return { coded, plain, flushPoint: this.start };
    }
    // Only the header has arrived. A gzip header is longer than ours if its flags byte is set.
    const isBareHeader =
      this.#length === wrapper.header.length && !(wrapper.repeats && tail.at(-7));
    const isFlushPoint = isBareHeader || tail.subarray(-SYNC_FLUSH.length).equals(SYNC_FLUSH);
    return {
      coded,
      plain,
      flushPoint: isFlushPoint ? deflateFlushPoint(wrapper, this.#position, true) : undefined,
    };
  }

  close(): void {
    this.#stream?.destroy();
  }

  #open(first: Buffer): Transform {
    if (this.wrapper === wrappers.gzip) return zlib.createGunzip();
    // Some servers send `deflate` without its zlib wrapper.
    if (first.length > 1 ? hasZlibHeader(first) : first[0] === 0x78) return zlib.createInflate();
    this.wrapper = wrappers.none;
    return zlib.createInflateRaw();
  }
}

/**
 * A brotli flush has no marker. So where a chunk looks like the end of a message, we feed
 * `BROTLI_PROBE` to a second decoder. A wrong guess corrupts that decoder, and no more flush points are
 * found.
 */
class BrotliDecoder implements StreamDecoder {
  readonly start = brotliFlushPoint(false);
  #stream = zlib.createBrotliDecompress();
  #probeDecoder = zlib.createBrotliDecompress();
  #length = 0;

  async decode(coded: Buffer): Promise<DecodedChunk> {
    const plain = await feed(this.#stream, coded);
    this.#length += coded.length;
    const last = plain.at(-1);
    const isLikely = last === 0x0a || last === 0x0d || this.#length === BROTLI_HEADER_LENGTH;
    if (this.#probeDecoder.destroyed) return { coded, plain };
    await feed(this.#probeDecoder, coded);
    if (!isLikely) return { coded, plain };
    const probeOutput = await feed(this.#probeDecoder, BROTLI_PROBE).catch(() => undefined);
    if (probeOutput?.length === 0) return { coded, plain, flushPoint: brotliFlushPoint(true) };
    this.#probeDecoder.destroy();
    return { coded, plain };
  }

  close(): void {
    this.#stream.destroy();
    this.#probeDecoder.destroy();
  }
}

export const streamDecoders = new Map<string, () => StreamDecoder>([
  ['gzip', () => new DeflateDecoder(wrappers.gzip)],
  ['x-gzip', () => new DeflateDecoder(wrappers.gzip)],
  ['deflate', () => new DeflateDecoder(wrappers.zlib)],
  ['br', () => new BrotliDecoder()],
]);
