import { request } from 'undici';
import { FaultlineError } from '../../../model/errors.js';
import { digText } from '../../../model/json.js';
import type { Attachment, Link } from './protocol.js';

/** Uploads a file to T3, and returns the reference to put in a message's attachments. */
export async function upload(
  { rpc, url, token, headers }: Link,
  { name, mimeType, bytes }: Attachment,
  signal?: AbortSignal,
): Promise<object> {
  const file = { type: 'file', name, mimeType, sizeBytes: bytes.length };
  const slot = await rpc.call('attachments.createUploadUrl', file, signal);
  const { statusCode, body } = await request(new URL(digText(slot, 'relativeUrl') ?? '', url), {
    method: 'POST',
    headers: { ...headers, authorization: `Bearer ${token}`, 'content-type': mimeType },
    body: bytes,
    signal,
  });
  await body.dump();
  if (statusCode >= 300)
    throw new FaultlineError('failed', `T3 answered ${statusCode} to the upload of ${name}`);
  return { ...file, id: digText(slot, 'attachmentId') };
}
