/**
 * Content codings on a stream. A copy of the stream is decoded as it comes. Its receiver is in the
 * middle of the sender's compressed bytes, so a proxy can put in bytes of its own only at a seam:
 * a point where the sender flushed, and a new block starts on a whole byte.
 */
import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { formatBytes, limits } from '../model/limits.js';
import { Collector, hasZlibHeader } from './content.js';
import { brotliSeam, deflateSeam, START, wrappers, type Seam, type Wrapper } from './seams.js';

/** Bytes as they came, what they decode to, and the seam that follows them, if one does. */
export interface Stretch {
  coded: Buffer;
  plain: Buffer;
  seam?: Seam;
}

export interface StreamDecoder {
  /** The seam before the first byte. */
  readonly start: Seam;
  /** Rejects, with the reason, once the stream cannot be read. */
  decode(coded: Buffer): Promise<Stretch>;
  close(): void;
}

const EMPTY: Buffer = Buffer.alloc(0);
const SYNC_FLUSH = Buffer.from([0, 0, 0xff, 0xff]);
const GZIP_TRAILER_LENGTH = 8;
const BROTLI_HEADER_LENGTH = 2;
/** A metadata block. At a seam it decodes to nothing; anywhere else, to noise or an error. */
const BROTLI_PROBE = Buffer.concat([Buffer.from([0xd6, 0x0f]), Buffer.alloc(64, 0xa7)]);

/** All that these bytes add to a zlib stream's output. */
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
  readonly start: Seam;
  #stream: Transform | undefined;
  /** Where the stream would stand if a seam came now. */
  #position = START;
  #tail = EMPTY;
  #length = 0;

  constructor(private wrapper: Wrapper) {
    this.start = deflateSeam(wrapper, START, false);
  }

  async decode(coded: Buffer): Promise<Stretch> {
    const plain = await feed((this.#stream ??= this.#open(coded)), coded);
    const { wrapper } = this;
    const tail = Buffer.concat([this.#tail, coded.subarray(-GZIP_TRAILER_LENGTH)]);
    this.#tail = tail.subarray(-GZIP_TRAILER_LENGTH);
    this.#length += coded.length;
    this.#position = wrapper.advance(this.#position, plain);
    if (wrapper.repeats && this.#tail.equals(wrapper.trailer(this.#position))) {
      this.#position = START;
      return { coded, plain, seam: this.start };
    }
    const isBareHeader =
      this.#length === wrapper.header.length && !(wrapper.repeats && tail.at(-7));
    const isSeam = isBareHeader || tail.subarray(-SYNC_FLUSH.length).equals(SYNC_FLUSH);
    return { coded, plain, seam: isSeam ? deflateSeam(wrapper, this.#position, true) : undefined };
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

/** A brotli flush leaves no mark, so a likely seam is tried on a second decoder. A miss ruins that one. */
class BrotliDecoder implements StreamDecoder {
  readonly start = brotliSeam(false);
  #stream = zlib.createBrotliDecompress();
  #trial = zlib.createBrotliDecompress();
  #length = 0;

  async decode(coded: Buffer): Promise<Stretch> {
    const plain = await feed(this.#stream, coded);
    this.#length += coded.length;
    const last = plain.at(-1);
    const isLikely = last === 0x0a || last === 0x0d || this.#length === BROTLI_HEADER_LENGTH;
    if (this.#trial.destroyed) return { coded, plain };
    await feed(this.#trial, coded);
    if (!isLikely) return { coded, plain };
    const noise = await feed(this.#trial, BROTLI_PROBE).catch(() => undefined);
    if (noise?.length === 0) return { coded, plain, seam: brotliSeam(true) };
    this.#trial.destroy();
    return { coded, plain };
  }

  close(): void {
    this.#stream.destroy();
    this.#trial.destroy();
  }
}

export const streamDecoders = new Map<string, () => StreamDecoder>([
  ['gzip', () => new DeflateDecoder(wrappers.gzip)],
  ['x-gzip', () => new DeflateDecoder(wrappers.gzip)],
  ['deflate', () => new DeflateDecoder(wrappers.zlib)],
  ['br', () => new BrotliDecoder()],
]);
