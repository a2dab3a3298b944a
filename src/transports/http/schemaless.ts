import type { FastifyServerOptions } from 'fastify';

function unused(): never {
  throw new Error('no route may have a fastify schema');
}

/** Options that keep fastify from loading ajv at start-up. None of our routes has a fastify schema. */
export const schemaless = {
  schemaController: { compilersFactory: { buildValidator: unused, buildSerializer: unused } },
} satisfies FastifyServerOptions;
