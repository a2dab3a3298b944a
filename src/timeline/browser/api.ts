// Calls to the control API.
import { digText } from '../../model/json.js';
import { currentToken, isWellFormed } from './token.js';

export class Unauthorised extends Error {
  /** `token` is the one that the page had when it made the call, if any. */
  constructor(readonly token: string | null) {
    super('the control token was refused');
  }
}

export async function call(path: string, init: RequestInit = {}): Promise<Response> {
  const token = currentToken();
  const reply = await fetch(path, {
    ...init,
    headers: token && isWellFormed(token) ? { authorization: `Bearer ${token}` } : {},
  });
  if (reply.status === 401) throw new Unauthorised(token);
  if (!reply.ok) throw new Error(digText(await reply.json(), 'message'));
  return reply;
}

export async function read<Reply>(path: string, init?: RequestInit): Promise<Reply> {
  return (await (await call(path, init)).json()) as Reply;
}
