// The worker's jobs. They call the same functions that read a small body, so the line is the same.
import { isDeepStrictEqual } from 'node:util';
import type { LargeField } from '../../../capture/large-fields.js';
import { bodyJson, toFileBytes } from '../../../capture/line-text.js';
import { editJson, type Edited, type JsonEdit } from '../../../faults/json-edits.js';
import type { EntryOf, StoredBody } from '../../../model/records.js';
import type { Facts } from '../../../model/summary.js';
import { redactEntry } from '../../../redaction/entries.js';
import { PLAIN_POLICY, type PrivacyPolicy, type SecretScope } from '../../../redaction/policy.js';
import { Secrets, type KnownSecret } from '../../../redaction/secrets.js';
import type { Subject } from '../../../rules/matcher.js';
import { asBuffer, decodeContent, type Content } from '../../../wire/content.js';
import { bodyCoding, headerValue, type RawHeaders } from '../../../wire/headers.js';
import { bodyFields } from '../fields.js';
import { bodyView } from '../../body-view.js';
import { idempotencyKeyOf } from '../idempotency.js';
import { pack, type Packed } from './packed.js';

/** The run's secrets, in a form that can be sent to another thread. */
export interface Privacy {
  policy: Omit<PrivacyPolicy, 'scopeOf'>;
  known: KnownSecret[];
}

/** What a caller will read of a body. Taking a value from the worker is slow, so only these parts are sent. */
export interface BodyNeeds {
  /** The bytes as they were sent, in one buffer. */
  bytes?: boolean;
  json?: boolean;
  /** If given, `json` may lack every other key, at any depth. */
  keys?: string[];
  /** The redacted value that a profile's expressions see. */
  view?: boolean;
  /** The rest of the request, if its idempotency key is needed. */
  keyOf?: Pick<Subject, 'headers' | 'query'>;
  /** A rule's edit, if an edited copy is needed. */
  edit?: JsonEdit;
}

export interface BodyJob {
  bytes: Uint8Array;
  headers: RawHeaders;
  scope: SecretScope;
  /** The line's field for the body. Without one, the body is only searched for secrets. */
  field: LargeField['field'] | undefined;
  needs: BodyNeeds;
}

export interface BodyResult extends Pick<Content, 'uninspected' | 'corrupt'> {
  stored: Omit<StoredBody, 'body'>;
  largeField: LargeField | undefined;
  json: Packed | undefined;
  view: Packed | 'json' | undefined;
  idempotencyKey: string | undefined;
  edited: Edited | undefined;
  learned: KnownSecret[];
}

function secretsOf({ policy, known }: Privacy): Secrets {
  const secrets = new Secrets({ ...PLAIN_POLICY, ...policy });
  for (const [secret, kind] of known) secrets.remember(secret, kind);
  return secrets;
}

export function knownSince(before: KnownSecret[], secrets: Secrets): KnownSecret[] {
  const old = new Set(before.map(([secret]) => secret));
  return secrets.known().filter(([secret]) => !old.has(secret));
}

function toLargeField(field: LargeField['field'], value: unknown): LargeField {
  return { field, bytes: toFileBytes(bodyJson(value)) };
}

function body(job: BodyJob, privacy: Privacy): BodyResult {
  const { headers, scope, field, needs } = job;
  const { keys, keyOf } = needs;
  const secrets = secretsOf(privacy);
  const content = decodeContent(asBuffer(job.bytes), bodyCoding(headers));
  const { json, uninspected, corrupt } = content;
  const keeper = { secrets, storesBodies: field !== undefined };
  const type = headerValue(headers, 'content-type');
  const { body: kept, ...stored } = bodyFields(content, type, scope, keeper);
  const isBase64 = stored.bodyEncoding === 'base64';
  const view = needs.view ? bodyView(content, headers, secrets) : undefined;
  const sendsJson = needs.json && json !== undefined;
  return {
    uninspected,
    corrupt,
    stored,
    largeField:
      field && kept !== undefined ? { ...toLargeField(field, kept), isBase64 } : undefined,
    json: sendsJson ? pack(keys ? JSON.parse(JSON.stringify(json, keys)) : json) : undefined,
    view: view === undefined ? undefined : sendsJson && view === json ? 'json' : pack(view),
    idempotencyKey: keyOf && idempotencyKeyOf(keyOf, json),
    edited: needs.edit && editJson(content, needs.edit),
    learned: knownSince(privacy.known, secrets),
  };
}

/** Redacts a line's facts. `value` is set only if redaction changed them. */
function facts(
  raw: Facts,
  privacy: Privacy,
): { largeField: LargeField; value: Packed | undefined; learned: KnownSecret[] } {
  const secrets = secretsOf(privacy);
  const entry: EntryOf<'request'> = {
    type: 'request',
    exchange: 0,
    method: '',
    url: '',
    facts: raw,
  };
  redactEntry(entry, secrets);
  const learned = knownSince(privacy.known, secrets);
  const value = isDeepStrictEqual(entry.facts, raw) ? undefined : pack(entry.facts);
  return { largeField: toLargeField('facts', entry.facts), value, learned };
}

/** Characters that JSON, XML and similar formats can escape in more ways than `mayHold` searches for. */
const ESCAPABLE = /[^ -~]|["'\\&<>]/;
const ESCAPE = /\\(?:u00([0-7][\da-f])|\/)/gi;

/** False means that none of these secrets can be in the fields, so redacting again would change nothing. */
function mayHold(largeFields: LargeField[], known: KnownSecret[]): boolean {
  if (largeFields.length === 0 || known.length === 0) return false;
  if (known.some(([secret]) => ESCAPABLE.test(secret))) return true;
  const secrets = secretsOf({ policy: {}, known });
  return largeFields.some(({ bytes, isBase64 }) => {
    let text = asBuffer(bytes).toString('latin1');
    // Text in UTF-16 has a zero beside each character.
    if (isBase64) text = atob(text.slice(1, -1)).replaceAll('\0', '');
    // JSON that is quoted in JSON has its backslashes doubled.
    if (text.includes('\\'))
      text = text
        .replace(/\\{2,}/g, '\\')
        .replace(ESCAPE, (_, code?: string) =>
          String.fromCharCode(Number.parseInt(code ?? '2f', 16)),
        );
    return secrets.scrub(text) !== text;
  });
}

export const jobs = {
  body,
  facts,
  /** The fields are returned too, because their memory was transferred to the worker and not copied. */
  search: (
    largeFields: LargeField[],
    known: KnownSecret[],
  ): { largeFields: LargeField[]; found: boolean } => ({
    largeFields,
    found: mayHold(largeFields, known),
  }),
};
export type Jobs = typeof jobs;
