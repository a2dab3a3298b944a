import type { FastifyServerOptions } from 'fastify';

function unused(): never {
  throw new Error('no route may have a fastify schema');
}

/** Without compilers of our own, fastify loads ajv at each start, for schemas that no route has. */
export const schemaless = {
  schemaController: { compilersFactory: { buildValidator: unused, buildSerializer: unused } },
} satisfies FastifyServerOptions;
