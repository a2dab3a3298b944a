export { mayHoldCredential as hasMark } from './name-search.js';
