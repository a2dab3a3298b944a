import { z } from 'zod';
import { jsonObject } from '../../model/match.js';
import { livePage } from '../../timeline/page.js';
import { attemptRoutes } from './attempt-routes.js';
import { evidenceRoutes } from './evidence-routes.js';
import { route, type ControlRoute } from './route.js';
import { ruleRoutes } from './rule-routes.js';
import { runRoutes } from './run-routes.js';
import { fileSchema, openApi, schemaNames } from './schemas.js';

export const HTML = 'text/html; charset=utf-8';

export const routes: ControlRoute[] = [
  ...runRoutes,
  ...ruleRoutes,
  ...attemptRoutes,
  ...evidenceRoutes,
  route({
    method: 'GET',
    path: '/openapi.json',
    summary: 'This API, as OpenAPI 3.1',
    reply: jsonObject,
    handle: ({ proxy }) => openApi(routes, proxy.dialect),
  }),
  ...schemaNames.map((name) =>
    route({
      method: 'GET',
      path: `/schemas/${name}.json`,
      summary: `The JSON Schema "${name}"`,
      reply: jsonObject,
      handle: ({ proxy }) => fileSchema(name, proxy.dialect),
    }),
  ),
  route({
    method: 'GET',
    path: '/',
    summary: 'The live timeline',
    reply: z.string(),
    contentType: HTML,
    handle: () => livePage(),
  }),
];
