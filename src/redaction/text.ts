export { redactQuery, redactTarget, redactText } from './index.js';
