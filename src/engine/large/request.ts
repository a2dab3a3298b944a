import type { CaptureRecord } from '../../model/records.js';
import { learnHeaders } from '../../redaction/headers.js';
import { redactTarget } from '../../redaction/text.js';
import { decodeContent, joinChunks } from '../../wire/content.js';
import { bodyCoding } from '../../wire/headers.js';
import type { Incoming } from '../begin.js';
import type { Call } from '../call.js';
import type { Run } from '../run.js';
import { copyOf } from './handover.js';

/**
 * Reads a large body into `incoming`, and calls `open`, which must begin its call at once. `open` gives
 * that call, and whether its client has left.
 */
export function readLargeRequest(
  run: Run,
  incoming: Incoming & { bytes?: Buffer },
  chunks: Buffer[],
  open: () => { call: Call | undefined; isGone: boolean },
): void {
  const { secrets, journal, observer } = run;
  const { subject } = incoming;
  const { headers, path, method } = subject;
  // The body may quote what these mark.
  learnHeaders(headers, secrets);
  redactTarget(incoming.target, secrets, true);

  const overtaken = new Set<string | undefined>();
  const noteStep = (record: CaptureRecord): void => {
    if (record.type !== 'request' || record.label === undefined) return;
    const log = run.attempts.open.get(record.attempt ?? '')?.log;
    if (log?.compares(record.label)) overtaken.add(record.attempt);
  };
  journal.listeners.add(noteStep);

  run.largeBodies.read(
    async (reading) => {
      const body = await reading.body(chunks, {
        headers,
        scope: secrets.policy.scopeOf(path ?? method),
        field: run.storesBodies ? 'body' : undefined,
        wantsJson: true,
        wantsView: observer.route(subject, undefined).readsView,
      });
      const route = observer.route({ ...subject, body: body.content.json }, body.content);
      await reading.facts(route.requestFacts().facts);
      return { ...body, bytes: await copyOf(chunks) };
    },
    (read, readMs) => {
      journal.listeners.delete(noteStep);
      const bytes = (incoming.bytes = read?.bytes ?? joinChunks(chunks));
      incoming.content = read?.content ?? decodeContent(bytes, bodyCoding(headers));
      subject.body = incoming.content.json;
      incoming.read = { stored: read?.stored, bulk: read?.bulk, readMs };
      const { call, isGone } = open();
      if (isGone) call?.doubt('the client left while the proxy was reading its large request');
      else if (call && overtaken.has(call.ids.attempt))
        call.doubt('a later step went first while the proxy was reading this large request');
    },
  );
}
