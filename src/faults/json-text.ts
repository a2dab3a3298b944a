export { fieldText } from '../wire/json-text.js';
