import type { Bulk } from '../../capture/bulk.js';
import { limits } from '../../model/limits.js';
import { readSmall } from '../../wire/content.js';
import { bodyCoding } from '../../wire/headers.js';
import type { Call, Ending } from '../call.js';
import type { ExtractedFacts } from '../profile.js';
import type { BufferedReply } from '../real-reply.js';
import type { Run } from '../run.js';
import type { BodyJob } from './jobs.js';
import type { ReadBody } from './reader.js';

/** What was done for a `response` line between the exchange's end and now. */
export interface ReadAhead {
  endedAt: number;
  readMs: number;
  lateMs: number | undefined;
  sent?: ReadBody;
  reply?: ReadBody;
  extracted?: ExtractedFacts;
  bulk?: Bulk[];
}

export interface WaitingClient {
  nativeHead: boolean;
  isGone(): boolean;
  done(ending: Ending): void;
}

function wantedOfReply({ route, ids }: Call): Pick<BodyJob, 'wantsJson' | 'keys' | 'wantsView'> {
  if (route.readsView) return { wantsView: route.readsReply };
  return { wantsJson: route.readsReply || ids.label !== undefined, keys: route.replyKeys };
}

/**
 * Ends a call that `hasLargeBody`, and calls `done` as its line is appended. The client has yet to get
 * its last bytes, so if it has left by then, the reply was not complete.
 */
export function respondOnceRead(run: Run, call: Call, ending: Ending, client: WaitingClient): void {
  const { route, scope, ids, requestTap, replyTap, head } = call;
  const [sentChunks, replyChunks] = [requestTap?.stop(), replyTap?.stop()];
  const times = { endedAt: run.journal.now(), lateMs: run.pauses.lateness() };
  const isWhole = ending.outcome === 'complete';
  const stopWatching = run.gaps.watch((attempt) => {
    const reason = "the proxy was still reading this exchange's large body";
    const doubt = { about: 'steps', line: call.request.seq, reason };
    return attempt === ids.attempt && call.isJudged ? doubt : undefined;
  });
  call.skip(`the exchange ended first (${ending.outcome})`);
  run.largeBodies.read(
    async (reading) => {
      const read: Partial<ReadAhead> = {};
      if (requestTap && sentChunks) {
        const { headers, query } = call.subject;
        const field = run.storesBodies ? 'requestBody' : undefined;
        const keyOf = { headers, query };
        read.sent = await reading.body(sentChunks, { headers, scope, field, keyOf });
      }
      if (!head || !replyChunks) return read;
      read.reply = await reading.body(replyChunks, {
        headers: head.headers,
        scope,
        field: run.storesBodies ? 'body' : undefined,
        ...(isWhole && wantedOfReply(call)),
      });
      if (isWhole) read.extracted = route.replyFacts(head, read.reply.content, !!call.tag);
      await reading.facts(read.extracted?.facts);
      return read;
    },
    (read, readMs) => {
      stopWatching();
      const hasLeft = isWhole && client.isGone();
      if (hasLeft) call.doubt('the client hung up while the proxy was reading its large reply');
      const final: Ending = hasLeft ? { outcome: 'client-abort' } : ending;
      // Only a whole reply has facts.
      const bulk = read?.bulk.filter(({ field }) => !hasLeft || field !== 'facts');
      call.respond(final, client.nativeHead, { ...times, ...read, bulk, readMs });
      client.done(final);
    },
  );
}

/** Shows a call the upstream's own body, before a rule acts on the reply. */
export async function readNative(run: Run, call: Call, real: BufferedReply): Promise<void> {
  const { head } = real;
  const bytes = await real.wholeWithin(limits.bodyBytes);
  const small = bytes ? readSmall([bytes], bodyCoding(head.headers)) : await real.content();
  if (!bytes || small) return call.sawNative(head, small);
  const job = {
    headers: head.headers,
    scope: call.scope,
    field: undefined,
    ...wantedOfReply(call),
  };
  const read = await new Promise<ReadBody | undefined>((resolve) => {
    run.largeBodies.read(
      (reading) => reading.body([bytes], job),
      (body, readMs) => {
        call.nativeReadMs = readMs;
        resolve(body);
      },
    );
  });
  if (read?.content.uninspected) real.markUnreadable(read.content.uninspected);
  call.sawNative(head, read?.content ?? (await real.content()));
}
