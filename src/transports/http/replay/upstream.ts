import { Readable } from 'node:stream';
import type { UnusedExchange } from '../../../model/records.js';
import type { Secrets } from '../../../privacy/secrets.js';
import { redactText } from '../../../privacy/text.js';
import type { Upstream } from '../../../engine/upstream.js';
import { headersForBody, headerValue } from '../../../wire/headers.js';
import type { FaultTag, Flow, ReplySink, WireRequest } from '../../../wire/http.js';
import type { Recorded } from './one-attempt.js';
import { Performance, recordedFaults } from './performance.js';
import { loadRecording, type Recording, type ReplayOptions } from './recording.js';
import { describeRequest, type Keyed } from './request-key.js';
import { Script } from './script.js';

const MOST_UNUSED = 10_000;

function whyUnplayable(
  { start, response }: Recorded,
  { upgrade }: WireRequest,
): string | undefined {
  if ((start?.status === 101) !== upgrade && start)
    return 'only one of the two asks for an upgrade';
  if (start) return start.uninspected && `its messages were not stored (${start.uninspected})`;
  return response?.outcome === 'complete' && response.uninspected
    ? `its body was not stored (${response.uninspected})`
    : undefined;
}

/** A capture, standing where the server would. It opens no connection. */
class ReplayUpstream implements Upstream {
  readonly isReplay = true;
  readonly name: string;
  #script: Script;
  #describe = (request: Keyed): string => describeRequest(request, this.secrets);

  constructor(
    private readonly recording: Recording,
    private readonly secrets: Secrets,
  ) {
    this.name = `replay:${recording.name}`;
    this.#script = new Script(recording, this.#describe);
  }

  send(request: WireRequest, sink: ReplySink): Flow {
    const key = this.#describe({ ...request.place, method: request.method, url: request.target });
    const recorded = this.#script.take(key, request.place.label);
    const obstacle = recorded && whyUnplayable(recorded, request);
    const performance =
      recorded && !obstacle ? new Performance(recorded, this.#script, request, sink) : undefined;
    const answer = (): void => {
      if (performance) return performance.start();
      if (recorded) this.#script.reach(recorded);
      this.#refuse(
        key,
        sink,
        obstacle && `${this.recording.name}:L${recorded?.request.seq} matches, but ${obstacle}`,
      );
    };
    const { body, headers } = request;
    if (headerValue(headers, 'expect')) sink.interim({ status: 100, headers: [] });
    if (body instanceof Readable) body.once('end', answer).resume();
    else queueMicrotask(answer);
    return performance ?? { resume: () => undefined, abort: () => undefined };
  }

  faultBehind(chunk: Buffer): FaultTag | undefined {
    return recordedFaults.get(chunk);
  }

  rewind(): UnusedExchange[] {
    const unused = this.#script.unused().slice(0, MOST_UNUSED);
    this.#script = new Script(this.recording, this.#describe);
    return unused;
  }

  async close(): Promise<void> {}

  #refuse(key: string, sink: ReplySink, obstacle: string | undefined): void {
    const nearest = this.#script.nearest(key);
    const cite = `${nearest?.key} (${this.recording.name}:L${nearest?.line})`;
    const hint = nearest?.spent
      ? `every recorded ${cite} has been used`
      : `the nearest recorded request is ${cite}`;
    const cause = obstacle ?? (nearest ? hint : 'it holds no request');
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
  return new ReplayUpstream(
    await loadRecording(options, (request) => describeRequest(request, secrets)),
    secrets,
  );
}
