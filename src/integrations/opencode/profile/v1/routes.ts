import type { LabelTraits } from '../../../../model/vocabulary.js';
import { routeOf, segmentsOf } from '../path.js';

/** `*` is one segment. A `/session/*` is the request's session. */
const SHARED: Record<string, string> = {
  'POST /session/*/prompt_async': 'P',
  'POST /session/*/message': 'P',
  'POST /session/*/command': 'command',
  'POST /session/*/summarize': 'compact',
  'POST /session/*/abort': 'interrupt',
  'GET /event': 'events',
  'GET /global/event': 'events',
};

const OWN: Record<string, string> = {
  'GET /global/health': 'health',
  'GET /provider': 'provider-list',
  'GET /agent': 'agent-list',
  'GET /skill': 'skill-list',
  'GET /command': 'command-menu',
  'POST /mcp': 'mcp-add',
  'POST /session': 'session-create',
  'GET /session': 'session-list',
  'GET /session/status': 'session-status',
  'GET /session/*': 'session-read',
  'PATCH /session/*': 'session-update',
  'GET /session/*/children': 'session-children',
  'POST /session/*/fork': 'session-fork',
  'POST /session/*/revert': 'session-revert',
  'GET /session/*/message': 'message-list',
  'GET /session/*/message/*': 'message-read',
  'GET /permission': 'permission-list',
  'POST /permission/*/reply': 'permission-reply',
  'GET /question': 'question-list',
  'POST /question/*/reply': 'question-reply',
  'POST /question/*/reject': 'question-reply',
};

/** The fact that holds the names in a list reply. */
export const listFacts = new Map([
  ['skill-list', 'skills'],
  ['command-menu', 'commands'],
]);

/** The labels that only 1.x has. */
export const ownLabels: LabelTraits[] = [...new Set(Object.values(OWN))].map((id) => {
  const list = listFacts.get(id);
  return { id, background: true, setUp: 'always', ...(list && { list, replyFacts: [list] }) };
});

export interface Endpoint {
  label: string | undefined;
  session?: string;
}

const labels = new Map(Object.entries({ ...SHARED, ...OWN }));
const RESOURCE = /^\/(session|permission|question)\/[^/]+(.*)$/s;
/** The first segments of its routes. */
const ROOTS =
  /^\/(agent|auth(?!\/connect)|command|config|event|experimental|file|find|formatter|global|instance|log|lsp|mcp|path|permission|project|provider|pty|question|session|skill|sync|tui|vcs)(\/|$)/;

/** Undefined for a path that is not 1.x's. */
export function endpointOf(method: string, typed: string): Endpoint | undefined {
  const segments = segmentsOf(typed);
  const path = routeOf(segments);
  if (!ROOTS.test(path)) return undefined;
  const label = labels.get(`${method} ${path}`);
  const [, resource, rest = ''] = (!label && RESOURCE.exec(path)) || [];
  if (!resource) return { label };
  return {
    label: labels.get(`${method} /${resource}/*${rest.replace(/^(\/message\/)[^/]+$/, '$1*')}`),
    session: resource === 'session' ? segments[1] : undefined,
  };
}
