// GraphQL. A step is named by its operation, and only a mutation is a write.
import { parse } from '@0no-co/graphql.web';
import { LRUCache } from 'lru-cache';
import { dig, digText, isList, parseJson } from '../../../model/json.js';
import { limits } from '../../../model/limits.js';
import type { Subject } from '../../../rules/matcher.js';
import type { Content } from '../../../wire/content.js';
import { headerValue } from '../../../wire/headers.js';
import type { Api, Recognised, Recogniser } from '../api.js';
import { isPostTo, isSmallJsonPost, isUpload } from '../request-shape.js';
import { batchName } from './json-rpc.js';

const GRAPHQL_PATH = /graphql|\/gql\b/i;
const GRAPHQL_PARAMETER = /(^|&)(query|extensions|documentId)=/;
/** Other services have a `query` too. This rules most of them out before the parser has to throw. */
const DOCUMENT_START = /^[\s,]*([{#]|(query|mutation|subscription|fragment)\b)/;

interface Operation {
  name: string;
  isMutation: boolean;
}

/** What we read of the syntax tree. The parser's own types need the `graphql` package. */
interface Definition {
  /** Absent on a fragment. */
  operation?: string;
  name?: { value: string };
  selectionSet: { selections: { name?: { value: string } }[] };
}

function definitionsIn(document: string): readonly Definition[] {
  if (!DOCUMENT_START.test(document)) return [];
  try {
    return parse(document, { noLocation: true }).definitions as readonly Definition[];
  } catch {
    // It is not GraphQL, so the request is plain HTTP.
    return [];
  }
}

/** An operation with no name is named by its type and first field, such as `query user`. */
function parseOperation(document: string, wanted: string | undefined): Operation | undefined {
  for (const { operation, name, selectionSet } of definitionsIn(document)) {
    if (operation === undefined || (wanted && name?.value !== wanted)) continue;
    const field = selectionSet.selections[0]?.name?.value ?? '';
    const anonymous = `${operation} ${field}`.trim();
    return { name: name?.value ?? anonymous, isMutation: operation === 'mutation' };
  }
  return undefined;
}

/** The ID by which a client refers to a document that the server has stored. */
function persistedId(call: unknown): string | undefined {
  const hash = digText(call, 'extensions', 'persistedQuery', 'sha256Hash');
  return hash ?? (digText(call, 'operationName') ? digText(call, 'documentId') : undefined);
}

/** The calls in a request, each in the form that a JSON body gives it. A batch has several. */
function callsOf({ method, query, headers }: Subject, body: Content | undefined): unknown[] {
  if (body?.json !== undefined) return isList(body.json) ? body.json : [body.json];
  if (body?.text && /^application\/graphql\b/i.test(headerValue(headers, 'content-type') ?? ''))
    return [{ query: body.text }];
  if (method !== 'GET' || !GRAPHQL_PARAMETER.test(query)) return [];
  const call = Object.fromEntries(new URLSearchParams(query));
  return [{ ...call, extensions: call['extensions'] && parseJson(call['extensions']) }];
}

const errorBody = (_status: number, message: string): unknown => ({ errors: [{ message }] });

class GraphqlRecogniser implements Recogniser {
  /** The operations that a client has sent together with their persisted ID. */
  #persisted = new LRUCache<string, Operation>({ max: limits.stepNames });

  needsBody(request: Subject): boolean {
    return isSmallJsonPost(request) || (isPostTo(request, GRAPHQL_PATH) && !isUpload(request));
  }

  recognise(request: Subject, body: Content | undefined): Recognised | undefined {
    const calls = callsOf(request, body);
    const operations = calls.flatMap((call) => this.#operationOf(call) ?? []);
    if (calls.length === 0 || operations.length < calls.length) return undefined;
    return {
      api: 'graphql',
      name: batchName(operations.map(({ name }) => name)),
      isWrite: operations.some(({ isMutation }) => isMutation),
      errorBody,
      forwarded: () => {
        for (const [at, call] of calls.entries()) {
          if (persistedId(call) && dig(call, 'query'))
            this.#persisted.set(keyOf(call), operations[at]);
        }
      },
    };
  }

  #operationOf(call: unknown): Operation | undefined {
    const [document, name] = [digText(call, 'query'), digText(call, 'operationName')];
    const id = persistedId(call);
    if (!id) return document ? parseOperation(document, name) : undefined;
    const known = document ? parseOperation(document, name) : this.#persisted.get(keyOf(call));
    // The name must be the same with and without the document, so it never comes from there.
    return { name: name || `persisted ${id.slice(0, 12)}`, isMutation: known?.isMutation ?? false };
  }
}

function keyOf(call: unknown): string {
  return `${persistedId(call)} ${digText(call, 'operationName')}`.slice(0, 400);
}

export const graphql: Api = { traits: { id: 'graphql' }, observe: () => new GraphqlRecogniser() };
