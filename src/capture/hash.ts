import { createHash } from 'node:crypto';

const BOM = Buffer.from([0xef, 0xbb, 0xbf]);
const CR = 0x0d;

/**
 * Computes the SHA-256 that a capture had when it was written. We never write a byte order mark or
 * a CR, so any that an editor or git added are left out of the hash, and reported in `resaved`.
 */
export class CaptureHash {
  /** What was added to the file, if anything. */
  resaved: 'a byte order mark' | 'CRLF line endings' | undefined;
  #hash = createHash('sha256');
  #isFirst = true;

  add(chunk: Buffer): void {
    let bytes: Uint8Array = chunk;
    if (this.#isFirst && chunk.subarray(0, BOM.length).equals(BOM)) {
      this.resaved = 'a byte order mark';
      bytes = chunk.subarray(BOM.length);
    }
    if (chunk.includes(CR)) {
      this.resaved = 'CRLF line endings';
      bytes = bytes.filter((byte) => byte !== CR);
    }
    this.#isFirst = false;
    this.#hash.update(bytes);
  }

  digest(): string {
    return this.#hash.digest('hex');
  }
}
