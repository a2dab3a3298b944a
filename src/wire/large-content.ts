import { isUtf8 } from 'node:buffer';
import { limits } from '../model/limits.js';
import { readContent, type Content } from './content.js';

/**
 * The content of a message that would take too long to parse on the event loop. A relay has the worker
 * thread parse it, and sets `parsed`. For any other reader, it is parsed here on first use.
 */
export class LargeContent implements Content {
  parsed: Content | undefined;
  #text: string | undefined;

  constructor(readonly source: Buffer) {}

  get json(): unknown {
    return this.#read().json;
  }

  get view(): unknown {
    return this.#read().view;
  }

  get uninspected(): string | undefined {
    return this.#read().uninspected;
  }

  get bytes(): Buffer | undefined {
    return this.uninspected ? undefined : this.source;
  }

  get text(): string | undefined {
    const { bytes } = this;
    return (this.#text ??= bytes && isUtf8(bytes) ? bytes.toString() : undefined);
  }

  #read(): Content {
    return (this.parsed ??= readContent(this.source));
  }
}

/** Reads a message's payload at once if it is small, and otherwise leaves that for later. */
export function readMessage(payload: Buffer): Content {
  return payload.length > limits.largeBodyBytes ? new LargeContent(payload) : readContent(payload);
}
