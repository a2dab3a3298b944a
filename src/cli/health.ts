// The container's health check. It loads nothing else, because it runs every few seconds.
import { get } from 'node:http';

const port = process.env['FAULTLINE_CONTROL']?.split(':').at(-1) || '4098';
get(`http://127.0.0.1:${port}/health`, ({ statusCode }) =>
  process.exit(statusCode === 200 ? 0 : 1),
).on('error', () => process.exit(1));
