import type { LabelTraits } from '../../../../model/vocabulary.js';
import { routeOf, segmentsOf } from '../path.js';

/**
 * The routes whose labels 2.x also has. In these keys `*` stands for one segment, and the one after
 * `/session/` is the request's session.
 */
const SHARED_WITH_V2: Record<string, string> = {
  'POST /session/*/prompt_async': 'P',
  'POST /session/*/message': 'P',
  'POST /session/*/command': 'command',
  'POST /session/*/summarize': 'compact',
  'POST /session/*/abort': 'interrupt',
  'GET /event': 'events',
  'GET /global/event': 'events',
};

const V1_ONLY: Record<string, string> = {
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

/** For each list request, the fact that holds the names in its reply. */
export const listFacts = new Map([
  ['skill-list', 'skills'],
  ['command-menu', 'commands'],
]);

/** The labels that only 1.x has. */
export const v1Labels: LabelTraits[] = [...new Set(Object.values(V1_ONLY))].map((id) => {
  const list = listFacts.get(id);
  return { id, background: true, setUp: 'always', ...(list && { list, replyFacts: [list] }) };
});

export interface Operation {
  label: string | undefined;
  session?: string;
}

const labels = new Map(Object.entries({ ...SHARED_WITH_V2, ...V1_ONLY }));
const RESOURCE = /^\/(session|permission|question)\/[^/]+(.*)$/s;
/** The first segments of all the routes of 1.x. */
const ROOTS =
  /^\/(agent|auth(?!\/connect)|command|config|event|experimental|file|find|formatter|global|instance|log|lsp|mcp|path|permission|project|provider|pty|question|session|skill|sync|tui|vcs)(\/|$)/;

/** Returns undefined for a path that does not belong to 1.x. */
export function operationOf(method: string, rawPath: string): Operation | undefined {
  const segments = segmentsOf(rawPath);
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
