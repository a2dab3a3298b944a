/**
 * Replay answers requests from a capture, in place of a live upstream. docs/replay.md has the
 * rules.
 *
 * At start-up, recording.ts loads the exchanges, and exchange-index.ts indexes them. Then, for each
 * request:
 * 1. request-key.ts reduces it to a key such as `GET /items?page=2`, and fields.ts flattens its
 *    body.
 * 2. matcher.ts picks the recorded exchange that answers it, and ids.ts pairs the IDs that the
 *    client made up with the recorded ones.
 * 3. playback.ts sends the recorded reply, after translator.ts has put in the live IDs, times and
 *    addresses. A stream's events wait for the requests that preceded them in the capture.
 *
 * An inexact match is reported as a `mismatch` on the response line. A request with no match gets a
 * 501.
 */
import { Readable } from 'node:stream';
import type { Upstream } from '../engine/upstream.js';
import { limits } from '../model/limits.js';
import type { UnusedExchange } from '../model/records.js';
import { storeBody } from '../redaction/bodies.js';
import { redactHeaders } from '../redaction/headers.js';
import type { Secrets } from '../redaction/secrets.js';
import { redactTarget, redactText } from '../redaction/index.js';
import { Collector } from '../wire/content.js';
import { bodyCoding, headersForBody, headerValue } from '../wire/headers.js';
import { splitTarget, type Flow, type ReplySink, type WireRequest } from '../wire/http.js';
import { ExchangeIndex } from './exchange-index.js';
import { fieldsOfRequest, textOf, differingHeader } from './fields.js';
import { whyUnplayable } from './omissions.js';
import { Playback } from './playback.js';
import { loadRecording, type Recording, type ReplayOptions } from './recording.js';
import { describeRequest, type KeyedRequest } from './request-key.js';
import { Matcher, type Match } from './matcher.js';
import { firstDifference } from './variants.js';

const MAX_UNUSED = 10_000;

/** Describes how a request differs from the recorded one that answers it, if it does. */
function mismatchOf(
  { recorded, comparison, isRepeat, unmetCondition, substitute }: Match,
  cite: string,
  isUnread: boolean,
  header: string | undefined,
  variant: string | undefined,
): string | undefined {
  if (substitute)
    return `its ${header ?? unmetCondition} header differs from that of ${cite}, so it gets the reply to L${substitute.request.seq} in place of a ${recorded.response?.status}`;
  if (isRepeat) return `every recorded answer has been used, so ${cite} is repeated`;
  if (isUnread || recorded.request.uninspected || recorded.response?.requestUninspected)
    return `its body could not be compared with that of ${cite}`;
  const differing = comparison.differences === 0 ? variant : header ? `${header} header` : 'body';
  if (differing) return `its ${differing} differs from that of ${cite}, and no equal one is left`;
  const mapped = comparison.pairs.size + comparison.callIds.size;
  return mapped > 0 ? `it differs from ${cite} only in IDs, which are mapped` : undefined;
}

/** An upstream that answers from a capture. It opens no connection. */
class ReplayUpstream implements Upstream {
  readonly isReplay = true;
  readonly name: string;
  #index: ExchangeIndex;
  #matcher: Matcher;

  constructor(
    private readonly recording: Recording,
    private readonly describe: (request: KeyedRequest) => string,
    private readonly secrets: Secrets,
  ) {
    this.name = `replay:${recording.name}`;
    this.#index = new ExchangeIndex(recording, describe, secrets.names);
    this.#matcher = new Matcher(recording, this.#index);
  }

  send(request: WireRequest, sink: ReplySink): Flow {
    const { body, headers } = request;
    const collector = new Collector(limits.bodyBytes);
    let playback: Playback | undefined;
    let isOver = false;
    const answer = (): void => {
      if (isOver) return;
      playback = this.#choose(request, collector, sink);
      playback?.start();
    };
    if (headerValue(headers, 'expect')) sink.interim({ status: 100, headers: [] });
    if (body instanceof Readable) {
      body
        .on('data', (chunk: Buffer) => collector.add(chunk))
        .once('end', answer)
        .resume();
    } else {
      if (body) collector.add(body);
      queueMicrotask(answer);
    }
    return {
      resume: () => playback?.resume(),
      abort: () => {
        isOver = true;
        playback?.abort();
      },
    };
  }

  rewind(): UnusedExchange[] {
    const unused = this.#matcher.unused().slice(0, MAX_UNUSED);
    this.#matcher = new Matcher(this.recording, this.#index);
    return unused;
  }

  async close(): Promise<void> {}

  /** Finds the reply to a request. If there is none, it sends a 501 and returns undefined. */
  #choose(request: WireRequest, collector: Collector, sink: ReplySink): Playback | undefined {
    const { recording, secrets } = this;
    const { method, target: url, headers, place } = request;
    const keyed = { ...place, method, url };
    const key = this.describe(keyed);
    // Redact the body as the recorded one was, so that a different credential still matches.
    const stored = storeBody(
      collector.content(bodyCoding(headers)),
      headerValue(headers, 'content-type'),
      recording.scopeOf(splitTarget(url).path),
      secrets,
    );
    const fields = fieldsOfRequest({ url, headers, body: textOf(stored) }, recording.ignored);
    const asked = { url: redactTarget(url, secrets), headers: redactHeaders(headers, secrets) };
    const match = this.#matcher.take(key, { ...keyed, ...asked }, fields);
    if (!match) return this.#refuse(key, sink, this.#hint(key));
    const cite = `${recording.name}:L${match.recorded.request.seq}`;
    const obstacle = whyUnplayable(match, request);
    if (obstacle) {
      this.#matcher.reach(match.recorded);
      return this.#refuse(key, sink, `${cite} matches, but ${obstacle}`);
    }
    const header = differingHeader(recording.fieldsOf(match.recorded), fields);
    const recordedKey = this.describe(match.recorded.request);
    const variant = firstDifference(
      this.#index.variantOf(recordedKey, match.recorded.request),
      this.#matcher.variantOf(recordedKey, asked),
    );
    const mismatch = mismatchOf(match, cite, stored.uninspected !== undefined, header, variant);
    if (mismatch) sink.asRecorded({ mismatch });
    if (this.#index.isGuess(match.recorded))
      sink.asRecorded({
        mismatch: `${cite} is a guess among requests that are equal once redacted, and got different replies; if the credential was always the same, give its name to --ignore`,
      });
    return new Playback(match, this.#matcher, request, sink, secrets);
  }

  #hint(liveKey: string): string {
    const key = this.#matcher.ids.toRecorded(liveKey);
    const nearest = this.#index.nearest(key);
    if (!nearest) return 'it holds no request';
    const cite = `${nearest.key} (${this.recording.name}:L${nearest.line})`;
    if (nearest.key === key) return `every recorded ${cite} has been used`;
    const onlyQuery = splitTarget(nearest.key).path === splitTarget(key).path;
    const advice = onlyQuery ? '; --ignore NAME leaves a parameter out of matching' : '';
    return `the nearest recorded request is ${cite}${advice}`;
  }

  #refuse(key: string, sink: ReplySink, cause: string): undefined {
    const message = redactText(`the capture cannot answer ${key}: ${cause}`, this.secrets);
    const body = Buffer.from(
      JSON.stringify({ _tag: 'NotRecordedError', error: 'not-recorded', message }),
    );
    sink.head({
      status: 501,
      headers: headersForBody(['content-type', 'application/json'], body.length),
    });
    sink.data(body);
    sink.end();
  }
}

export async function loadReplay(options: ReplayOptions, secrets: Secrets): Promise<Upstream> {
  const describe = (request: KeyedRequest): string =>
    describeRequest(request, secrets, options.ignore);
  return new ReplayUpstream(await loadRecording(options, describe), describe, secrets);
}
