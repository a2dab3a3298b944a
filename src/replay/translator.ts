import { rawHeadersOf, storedBytes } from '../capture/exchanges.js';
import { parseJson } from '../model/json.js';
import type { RecordedHeaders, RecordOf } from '../model/records.js';
import { headerValue, type RawHeaders } from '../wire/headers.js';
import type { WireRequest } from '../wire/http.js';
import { isCallId, textOf } from './fields.js';
import { replaceTokens } from '../wire/json-text.js';
import { keepOnReplay, originMover, withOriginMoved, type Addresses } from './addresses.js';
import type { Match, Matcher } from './matcher.js';

/** Puts a live client's IDs, times and addresses into one exchange's recorded reply. */
export class Translator {
  /** Maps the `id` of each recorded call on this exchange to the one that the live client used. */
  readonly callIds: Map<string, string>;
  #origins: [recorded: string | undefined, live: string | undefined];
  #addresses: Addresses;
  #moveOrigins: (text: string) => string;

  constructor(
    { recorded, comparison }: Match,
    private readonly matcher: Matcher,
    { headers: liveHeaders, sender }: WireRequest,
  ) {
    const asked = rawHeadersOf(recorded.request.headers);
    this.callIds = comparison.callIds;
    this.#origins = [headerValue(asked, 'origin'), headerValue(liveHeaders, 'origin')];
    // Through a forward proxy, the recorded server's addresses already lead to the replay.
    const moves = !sender.usesRealAddress;
    this.#addresses = {
      upstream: moves ? matcher.recording.upstream : undefined,
      recordedHost: moves ? headerValue(asked, 'host') : undefined,
      liveHost: headerValue(liveHeaders, 'host'),
    };
    this.#moveOrigins = originMover(this.#addresses);
  }

  body(stored: RecordOf<'response' | 'message'>): Buffer {
    if (stored.bodyEncoding === 'base64') return storedBytes(stored);
    const { ids, timestamps } = this.matcher;
    const text = this.#moveOrigins(ids.toLive(timestamps.toLive(textOf(stored), stored.time)));
    if (this.callIds.size === 0 || parseJson(text) === undefined) return Buffer.from(text);
    return Buffer.from(
      replaceTokens(text, ({ path, source }) =>
        isCallId(path) ? this.callIds.get(source) : undefined,
      ),
    );
  }

  headers(headers: RecordedHeaders | undefined): RawHeaders {
    const { ids } = this.matcher;
    const live = rawHeadersOf(headers).map((text, at) => (at % 2 === 0 ? text : ids.toLive(text)));
    return keepOnReplay(
      withOriginMoved(live, ...this.#origins),
      this.#addresses,
      this.#moveOrigins,
    );
  }
}
