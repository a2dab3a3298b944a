/**
 * Inspecting a body means decompressing it, parsing it, finding its secrets and redacting it for its
 * line. `inspectBody` does that for a body of any size:
 *
 *     run.bodies.inspectBody({ body: { source: chunks, headers, scope, needs: { json: true } } }, {
 *       onDone: ({ body, largeFields }) => journal.append({ ...entry, ...body?.fields() }, largeFields),
 *     });
 *
 * A small body is inspected before the call returns. A large one would stall every other connection,
 * so it goes to a worker thread (large/), which runs the same functions and gives the same line.
 * Callers need only allow for `onDone` being called later.
 */
import type { LargeField } from '../../capture/large-fields.js';
import { editJson, type Edited } from '../../faults/json-edits.js';
import type { StoredBody } from '../../model/records.js';
import type { SecretScope } from '../../redaction/policy.js';
import type { Secrets } from '../../redaction/secrets.js';
import { decodeContent, joinChunks, readSmall, type Content } from '../../wire/content.js';
import { bodyCoding, headerValue, type RawHeaders } from '../../wire/headers.js';
import type { ReplyFacts } from '../profile.js';
import { bodyFields } from './fields.js';
import { idempotencyKeyOf } from './idempotency.js';
import { copyOf } from './large/handover.js';
import type { BodyNeeds } from './large/jobs.js';
import { WorkerQueue, type LineTask } from './large/queue.js';

export type { BodyNeeds };

export interface Body {
  /** The bytes as they were sent, or the content if that is already known (such as "too large"). */
  source: Buffer[] | Content;
  /** They give its content type and coding. */
  headers: RawHeaders;
  scope: SecretScope;
  needs?: BodyNeeds;
  /** No line will hold this body, so it is only searched for secrets. */
  isUnrecorded?: boolean;
  /** Extracts the line's facts. A fact can be as large as its body, so it is redacted with it. */
  facts?(content: Content): ReplyFacts;
}

export interface InspectedBody {
  /** Rely only on the parts that `needs` asked for, and on `uninspected` and `corrupt`. */
  content: Content;
  /** The bytes as they were sent, in one buffer, if `needs` asked for them. */
  bytes: Buffer | undefined;
  idempotencyKey: string | undefined;
  edited: Edited | undefined;
  /** The line's redacted body fields, less those in `largeFields`. Call it as the line is made. */
  fields(): StoredBody;
  facts(): ReplyFacts | undefined;
}

/** A `response` line can hold two bodies, and either may quote a secret that the other reveals. */
const FIELDS = ['requestBody', 'body'] as const;
type Field = (typeof FIELDS)[number];
type ByField<T> = Partial<Record<Field, T>>;

export interface Inspection extends ByField<InspectedBody> {
  /** Fields that are already serialised. Pass them to `journal.append` with the line. */
  largeFields?: LargeField[];
  /** How long the caller had to wait. Undefined if it did not. */
  readMs?: number;
}

export interface InspectionCallbacks {
  /** For a caller that cannot wait: even a large body is inspected before the call returns. */
  cannotWait?: boolean;
  /** Called first, and only if the result is not ready at once. */
  onWait?(): void;
  /** Called exactly once. Append the line before returning, while its redaction is up to date. */
  onDone(inspection: Inspection): void;
}

export class BodyInspector {
  readonly #worker: WorkerQueue;

  constructor(
    private readonly secrets: Secrets,
    private readonly storesBodies: boolean,
  ) {
    this.#worker = new WorkerQueue(secrets);
  }

  /** Takes the bodies of one line, each under the name of the field that will hold it. */
  inspectBody(bodies: ByField<Body>, callbacks: InspectionCallbacks): void {
    const ready = this.#inspectNow(bodies, callbacks.cannotWait ? readAnySize : readSmall);
    if (ready) return callbacks.onDone(ready);
    callbacks.onWait?.();
    this.#worker.run(
      (task) => this.#inspectInWorker(bodies, task),
      (result, readMs) =>
        callbacks.onDone({ ...(result ?? this.#inspectNow(bodies, readAnySize)), readMs }),
    );
  }

  /** The run is ending and cannot wait, so all unfinished inspections are finished now. */
  close(): void {
    this.#worker.close();
  }

  /** Undefined if `read` refuses one of the bodies. */
  #inspectNow(bodies: ByField<Body>, read: typeof readSmall): Inspection | undefined {
    const inspection: Inspection = {};
    for (const field of FIELDS) {
      const body = bodies[field];
      if (!body) continue;
      const { source, headers } = body;
      const content = Array.isArray(source) ? read(source, bodyCoding(headers)) : source;
      if (!content) return undefined;
      inspection[field] = this.#fromContent(body, content);
    }
    return inspection;
  }

  #fromContent(body: Body, content: Content): InspectedBody {
    const { source, headers, scope, needs, isUnrecorded } = body;
    const keeper = { secrets: this.secrets, storesBodies: this.storesBodies && !isUnrecorded };
    return {
      content,
      bytes: needs?.bytes && Array.isArray(source) ? joinChunks(source) : undefined,
      idempotencyKey: needs?.keyOf && idempotencyKeyOf(needs.keyOf, content.json),
      edited: needs?.edit && editJson(content, needs.edit),
      fields: () => bodyFields(content, headerValue(headers, 'content-type'), scope, keeper),
      facts: () => body.facts?.(content),
    };
  }

  async #inspectInWorker(bodies: ByField<Body>, task: LineTask): Promise<Inspection> {
    const inspection: Inspection = {};
    for (const field of FIELDS) {
      const body = bodies[field];
      if (!body) continue;
      const { source, headers, scope, needs = {}, isUnrecorded } = body;
      if (!Array.isArray(source)) {
        inspection[field] = this.#fromContent(body, source);
        continue;
      }
      const { content, stored, idempotencyKey, edited } = await task.readBody(source, {
        headers,
        scope,
        needs,
        field: this.storesBodies && !isUnrecorded ? field : undefined,
      });
      const extracted = body.facts?.(content);
      await task.redactFacts(extracted?.facts);
      inspection[field] = {
        content,
        bytes: needs.bytes ? await copyOf(source) : undefined,
        idempotencyKey,
        edited,
        fields: () => stored,
        facts: () => extracted,
      };
    }
    return inspection;
  }
}

function readAnySize(chunks: Buffer[], coding: string | undefined): Content {
  return decodeContent(joinChunks(chunks), coding);
}
