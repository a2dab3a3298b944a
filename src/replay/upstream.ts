import { Readable } from 'node:stream';
import type { Upstream } from '../engine/upstream.js';
import { limits } from '../model/limits.js';
import type { UnusedExchange } from '../model/records.js';
import { storeBody } from '../redaction/bodies.js';
import { redactHeaders } from '../redaction/headers.js';
import type { Secrets } from '../redaction/secrets.js';
import { redactTarget, redactText } from '../redaction/text.js';
import { Collector } from '../wire/content.js';
import { bodyCoding, headersForBody, headerValue } from '../wire/headers.js';
import { splitTarget, type Flow, type ReplySink, type WireRequest } from '../wire/http.js';
import { Catalogue } from './catalogue.js';
import { fieldsOfRequest, textOf, unlikeHeader } from './fields.js';
import { whyUnplayable } from './omissions.js';
import { Playback } from './playback.js';
import { loadRecording, type Recording, type ReplayOptions } from './recording.js';
import { describeRequest, type Keyed } from './request-key.js';
import { Script, type Match } from './script.js';
import { unlikeIn } from './variants.js';

const MOST_UNUSED = 10_000;

/** How a request is unlike the recorded one that answers it, if it is. */
function mismatchOf(
  { recorded, comparison, isRepeat }: Match,
  cite: string,
  isUnread: boolean,
  header: string | undefined,
  variant: string | undefined,
): string | undefined {
  if (isRepeat) return `every recorded answer has been used, so ${cite} is repeated`;
  if (isUnread || recorded.request.uninspected || recorded.response?.requestUninspected)
    return `its body could not be compared with that of ${cite}`;
  const unlike = comparison.differences === 0 ? variant : header ? `${header} header` : 'body';
  if (unlike) return `its ${unlike} differs from that of ${cite}, and no equal one is left`;
  const mapped = comparison.pairs.size + comparison.callIds.size;
  return mapped > 0 ? `it differs from ${cite} only in IDs, which are mapped` : undefined;
}

/** A capture, standing where the server would. It opens no connection. */
class ReplayUpstream implements Upstream {
  readonly isReplay = true;
  readonly name: string;
  #catalogue: Catalogue;
  #script: Script;

  constructor(
    private readonly recording: Recording,
    private readonly describe: (request: Keyed) => string,
    private readonly secrets: Secrets,
  ) {
    this.name = `replay:${recording.name}`;
    this.#catalogue = new Catalogue(recording, describe, secrets.names);
    this.#script = new Script(recording, this.#catalogue);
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
    const unused = this.#script.unused().slice(0, MOST_UNUSED);
    this.#script = new Script(this.recording, this.#catalogue);
    return unused;
  }

  async close(): Promise<void> {}

  /** Undefined if it has refused the request. */
  #choose(request: WireRequest, collector: Collector, sink: ReplySink): Playback | undefined {
    const { recording, secrets } = this;
    const { method, target: url, headers, place } = request;
    const keyed = { ...place, method, url };
    const key = this.describe(keyed);
    // Redacted as the recorded one was, so that a credential makes no difference.
    const stored = storeBody(
      collector.content(bodyCoding(headers)),
      headerValue(headers, 'content-type'),
      secrets.policy.scopeOf(splitTarget(url).path),
      secrets,
    );
    const fields = fieldsOfRequest({ url, headers, body: textOf(stored) }, recording.ignored);
    const asked = { url: redactTarget(url, secrets), headers: redactHeaders(headers, secrets) };
    const match = this.#script.take(key, { ...keyed, ...asked }, fields);
    if (!match) return this.#refuse(key, sink, this.#hint(key));
    const cite = `${recording.name}:L${match.recorded.request.seq}`;
    const obstacle = whyUnplayable(match.recorded, request);
    if (obstacle) {
      this.#script.reach(match.recorded);
      return this.#refuse(key, sink, `${cite} matches, but ${obstacle}`);
    }
    const header = unlikeHeader(recording.fieldsOf(match.recorded), fields);
    const recordedKey = this.describe(match.recorded.request);
    const variant = unlikeIn(
      this.#catalogue.variantOf(recordedKey, match.recorded.request),
      this.#script.variantOf(recordedKey, asked),
    );
    const mismatch = mismatchOf(match, cite, stored.uninspected !== undefined, header, variant);
    if (mismatch) sink.asRecorded({ mismatch });
    if (this.#catalogue.isGuess(match.recorded))
      sink.asRecorded({
        mismatch: `${cite} is a guess among requests that are equal once redacted, and got different replies; if the credential was always the same, give its name to --ignore`,
      });
    return new Playback(match, this.#script, request, sink, secrets);
  }

  #hint(liveKey: string): string {
    const key = this.#script.ids.toRecorded(liveKey);
    const nearest = this.#catalogue.nearest(key);
    if (!nearest) return 'it holds no request';
    const cite = `${nearest.key} (${this.recording.name}:L${nearest.line})`;
    if (nearest.key === key) return `every recorded ${cite} has been used`;
    const onlyQuery = splitTarget(nearest.key).path === splitTarget(key).path;
    const wayOut = onlyQuery ? '; --ignore NAME leaves a parameter out of matching' : '';
    return `the nearest recorded request is ${cite}${wayOut}`;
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
  const describe = (request: Keyed): string => describeRequest(request, secrets, options.ignore);
  return new ReplayUpstream(await loadRecording(options, describe), describe, secrets);
}
