import { z } from 'zod';
import type { Run } from '../../engine/run.js';
import { fileQuery, noteRequest } from '../../model/control.js';
import { FaultlineError } from '../../model/errors.js';
import { limits } from '../../model/limits.js';
import { scrubFile } from '../../redaction/decoders.js';
import { redactText } from '../../redaction/index.js';
import { refuse } from '../../rules/document.js';
import { requireAttempt } from './attempt-routes.js';
import { route, type ControlRoute } from './route.js';

/** The attempt that is named, or else the open attempt that takes all traffic. */
async function ownerOf(run: Run, attempt: string | undefined): Promise<string | undefined> {
  await requireAttempt(run, attempt);
  if (run.journal.closed) throw new FaultlineError('conflict', 'the run has ended');
  return attempt ?? run.attempts.taking(undefined)?.id;
}

export const evidenceRoutes: ControlRoute[] = [
  route({
    method: 'POST',
    path: '/notes',
    summary: "Put one of the driver's own facts on the timeline",
    status: 201,
    body: () => noteRequest,
    reply: z.object({ seq: z.int() }),
    async handle({ run, body: { attempt, name, data } }) {
      const owner = await ownerOf(run, attempt);
      return { seq: run.journal.append({ type: 'note', attempt: owner, name, data }).seq };
    },
  }),
  route({
    method: 'POST',
    path: '/files',
    summary: "Keep a file, such as a log, in the capture's folder; it is scrubbed first",
    status: 201,
    query: fileQuery,
    rawBody: limits.fileBytes,
    reply: z.object({ seq: z.int(), path: z.string(), bytes: z.int(), sha256: z.string() }),
    async handle({ run, query, bytes: given }) {
      const owner = await ownerOf(run, query.attempt);
      if (given.length === 0)
        refuse(['the body is empty; send the file itself, as with curl --data-binary @FILE']);
      const scrubbed =
        scrubFile(given, run.secrets) ??
        refuse(['the file is an archive that cannot be scrubbed; unpack it first']);
      const name = redactText(query.name, run.secrets);
      const { line: seq, path, bytes, sha256 } = run.capture.keepFile(name, owner, scrubbed);
      return { seq, path, bytes, sha256 };
    },
  }),
];
