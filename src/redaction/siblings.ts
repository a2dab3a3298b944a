// A field whose name misleads, and whose meaning is told by the fields beside it.
import type { JsonObject } from '../model/json.js';
import { OF_A_GRANT } from './names.js';
import { isOpaque } from './values.js';

/** A stored login says what kind it is. */
const LOGIN_TYPE = /^(?:api|oauth|wellknown)$/;
const OF_A_MODEL = /^(?:log_?)?prob(?:ability)?$/i;
const STATUS = /^(?:[a-z_]+|[A-Z_]+)$|\s/;

const hasField = (object: JsonObject, name: RegExp): boolean =>
  Object.keys(object).some((key) => name.test(key));

export const isLoginPart = ({ type }: JsonObject, value: string): boolean =>
  typeof type === 'string' && LOGIN_TYPE.test(type) && isOpaque(value);

/** A piece of a model's output, beside its probability. */
export const isModelToken = (object: JsonObject, key: string): boolean =>
  key === 'token' && hasField(object, OF_A_MODEL);

/** The code of an OAuth login. */
export const isGrantCode = (object: JsonObject, key: string, value: string): boolean =>
  key === 'code' && hasField(object, OF_A_GRANT) && !STATUS.test(value);
