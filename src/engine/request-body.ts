/**
 * Most request bodies stream to the upstream after the `request` line is written. When a label or a
 * rule depends on the body, the line has to wait for it instead. Other traffic goes on meanwhile, so
 * these functions also report the evidence gaps that such a late line can cause.
 */
import type { CaptureRecord } from '../model/records.js';
import { learnHeaders } from '../redaction/headers.js';
import { redactTarget } from '../redaction/index.js';
import type { Content } from '../wire/content.js';
import { headerValue, isJsonType } from '../wire/headers.js';
import type { Incoming } from './begin.js';
import type { Call } from './call.js';
import type { RunContext } from './context.js';

export type RequestBodyContext = RunContext<
  'journal' | 'secrets' | 'bodies' | 'arming' | 'attempts' | 'placement' | 'gaps' | 'observed'
>;

/** Whether the profile or an armed rule needs this request's body before its line can be written. */
export function needsBody(run: RequestBodyContext, { endpoint, subject }: Incoming): boolean {
  const { observer } = run.observed(endpoint);
  const { readsRequest, attributionHints } = observer.route(subject, undefined);
  if (readsRequest) return true;
  if (!isJsonType(headerValue(subject.headers, 'content-type'))) return false;
  const { directory, attempt } = run.placement.ofRequest(attributionHints);
  return run.arming.needsBody(
    { ...subject, upstream: endpoint.name, directory, session: attributionHints.session },
    attempt,
  );
}

/**
 * Notes that a request is waiting for its body. An attempt that ends meanwhile, and could own the
 * request, gets an evidence gap. Call the returned function when the wait is over.
 */
export function awaitBody(run: RequestBodyContext, incoming: Incoming): () => void {
  const { subject } = incoming;
  const { observer } = run.observed(incoming.endpoint);
  const line = (incoming.since = run.journal.seq);
  return run.gaps.watch((id) => {
    const { readsRequest, attributionHints } = observer.route(subject, undefined);
    const { attempt, directory } = run.placement.ofRequest(attributionHints);
    const couldOwnIt = attempt === id || (attempt === undefined && directory === undefined);
    const reason = `a ${subject.method} that began after this line had a body that was still arriving or being read`;
    return readsRequest && couldOwnIt ? { about: 'steps', line, reason } : undefined;
  });
}

export interface WaitingRequest {
  /** Must begin the call before it returns. */
  open(): Call | undefined;
  isGone(): boolean;
  /** Called first if the body is so large that `open` will be called later. */
  onWait?(): void;
}

/** Inspects a request's body, puts the result in `incoming`, and then opens the request. */
export function inspectRequest(
  run: RequestBodyContext,
  incoming: Incoming,
  source: Buffer[] | Content,
  request: WaitingRequest,
): void {
  const { secrets, journal } = run;
  const { subject } = incoming;
  const { headers, path, method } = subject;
  const { observer, profile } = run.observed(incoming.endpoint);
  /** The attempts that had another step recorded while this request waited. */
  const overtaken = new Set<string | undefined>();
  const noteStep = (record: CaptureRecord): void => {
    if (record.type !== 'request' || record.label === undefined) return;
    const log = run.attempts.open.get(record.attempt ?? '')?.log;
    if (log?.compares(record.label, record.upstream)) overtaken.add(record.attempt);
  };
  const body = {
    source,
    headers,
    scope: profile.privacy.scopeOf(path ?? method),
    needs: { bytes: true, json: true, view: observer.route(subject, undefined).readsView },
    facts: (content: Content) =>
      observer.route({ ...subject, body: content.json }, content).requestFacts(),
  };
  run.bodies.inspectBody(
    { body },
    {
      onWait() {
        // The body may quote a secret from the headers or the URL, so those are learned first.
        learnHeaders(headers, secrets);
        redactTarget(incoming.target, secrets, true);
        journal.listeners.add(noteStep);
        request.onWait?.();
      },
      onDone(inspection) {
        journal.listeners.delete(noteStep);
        incoming.inspection = inspection;
        subject.body = inspection.body?.content.json;
        const call = request.open();
        if (!call || inspection.readMs === undefined) return;
        if (request.isGone())
          call.raiseGap('the client left while the proxy was reading its large request');
        else if (overtaken.has(call.ids.attempt))
          call.raiseGap('a later step went first while the proxy was reading this large request');
      },
    },
  );
}
