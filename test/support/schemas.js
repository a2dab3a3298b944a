// The JSON Schemas that the control API publishes, and the names that they list.
import { start } from '../../dist/index.js';
import { scratch } from './proxy.js';

const proxy = await start({ listen: 0, control: 0, captures: scratch(), onWarning() {} });
export const schemas = {};
for (const name of ['rules', 'record', 'manifest'])
  schemas[name] = await (await fetch(`${proxy.control}/schemas/${name}.json`)).json();
await proxy.close();

const namesIn = (union, field) => union.oneOf.map(({ properties }) => properties[field].const);

export const recordTypes = namesIn(schemas.record, 'type');
export const actionNames = namesIn(schemas.rules.properties.rules.anyOf[0].items, 'action');
