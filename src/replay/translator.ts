import { rawHeadersOf, storedBytes } from '../capture/exchanges.js';
import { parseJson } from '../model/json.js';
import type { RecordedHeaders, RecordOf } from '../model/records.js';
import { headerValue, type RawHeaders } from '../wire/headers.js';
import { isCallId, textOf } from './fields.js';
import { replaceTokens } from '../wire/json-text.js';
import { keepOnReplay, originMover, withOriginMoved, type Addresses } from './redirects.js';
import type { Match, Script } from './script.js';

/** Puts a live client's IDs, times and addresses into one exchange's recorded reply. */
export class Translator {
  /** Recorded `id`s of calls on this exchange, and the client's own. */
  readonly callIds: Map<string, string>;
  #origins: [recorded: string | undefined, live: string | undefined];
  #addresses: Addresses;
  #moveOrigins: (text: string) => string;

  constructor(
    { recorded, comparison }: Match,
    private readonly script: Script,
    asks: RawHeaders,
  ) {
    const asked = rawHeadersOf(recorded.request.headers);
    this.callIds = comparison.callIds;
    this.#origins = [headerValue(asked, 'origin'), headerValue(asks, 'origin')];
    this.#addresses = {
      upstream: script.recording.upstream,
      recordedHost: headerValue(asked, 'host'),
      liveHost: headerValue(asks, 'host'),
    };
    this.#moveOrigins = originMover(this.#addresses);
  }

  body(stored: RecordOf<'response' | 'message'>): Buffer {
    if (stored.bodyEncoding === 'base64') return storedBytes(stored);
    const { ids, times } = this.script;
    const text = this.#moveOrigins(ids.toLive(times.toLive(textOf(stored), stored.time)));
    if (this.callIds.size === 0 || parseJson(text) === undefined) return Buffer.from(text);
    return Buffer.from(
      replaceTokens(text, ({ path, source }) =>
        isCallId(path) ? this.callIds.get(source) : undefined,
      ),
    );
  }

  headers(headers: RecordedHeaders | undefined): RawHeaders {
    const { ids } = this.script;
    const live = rawHeadersOf(headers).map((text, at) => (at % 2 === 0 ? text : ids.toLive(text)));
    return keepOnReplay(
      withOriginMoved(live, ...this.#origins),
      this.#addresses,
      this.#moveOrigins,
    );
  }
}
