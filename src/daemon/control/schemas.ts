import { z } from 'zod';
import type { JsonObject } from '../../model/json.js';
import { labelWords } from '../../model/labels.js';
import { label, match } from '../../model/match.js';
import { version } from '../../model/package.js';
import { captureLine, manifest } from '../../model/records.js';
import type { Dialect } from '../../rules/dialect.js';
import { schemasOf } from '../../rules/schema.js';
import type { ControlRoute } from './route.js';

const errorBody = z.object({ error: z.string(), message: z.string() });

/**
 * Describes the input side of a schema, which allows both what people write and fields that a later
 * version adds.
 */
function jsonSchema(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

export const schemaNames = ['rules', 'record', 'manifest'] as const;
export type SchemaName = (typeof schemaNames)[number];

/** Draft 7, which editors support best. The profile's labels and kinds are offered for completion. */
export function fileSchema(name: SchemaName, dialect: Dialect): JsonObject {
  const { vocabulary } = dialect;
  const schemas = { rules: schemasOf(dialect).file, record: captureLine, manifest };
  const examples = new Map<unknown, string[]>([
    [label, labelWords(vocabulary)],
    [match.shape.event, vocabulary.kinds.map(({ id }) => id)],
  ]);
  const schema = z.toJSONSchema(schemas[name], {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      if (examples.has(zodSchema)) jsonSchema.examples = examples.get(zodSchema);
    },
  });
  return { title: `faultline ${name}`, ...schema };
}

function parameters({ path, query }: ControlRoute): JsonObject[] {
  const { properties = {}, required = [] } = query ? jsonSchema(query) : {};
  return [
    ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
    })),
  ];
}

function operation(route: ControlRoute, dialect: Dialect): JsonObject {
  const {
    method,
    path,
    summary,
    body,
    reply,
    status = 200,
    contentType = 'application/json',
  } = route;
  const accepted = body && { schema: jsonSchema(body(dialect)) };
  return {
    operationId: `${method.toLowerCase()}${path.replace(/\W+/g, '_')}`,
    summary,
    parameters: parameters(route),
    requestBody: route.rawBody
      ? { content: { '*/*': {} } }
      : accepted && {
          content: { 'application/json': accepted, 'application/yaml': accepted },
        },
    responses: {
      [status]: { description: summary, content: { [contentType]: { schema: jsonSchema(reply) } } },
      default: {
        description: 'An error',
        content: { 'application/json': { schema: jsonSchema(errorBody) } },
      },
    },
  };
}

export function openApi(routes: ControlRoute[], dialect: Dialect): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes) {
    paths[route.path] = {
      ...paths[route.path],
      [route.method.toLowerCase()]: operation(route, dialect),
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'faultline control API', version },
    security: [{}, { token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  };
}
