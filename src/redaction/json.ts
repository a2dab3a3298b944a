export { learnJson, redactJson } from './index.js';
