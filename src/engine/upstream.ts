import type { UnusedExchange } from '../model/records.js';
import type { Flow, ReplySink, WireRequest } from '../wire/http.js';

/** Where replies come from: a live server, or a capture. */
export interface Upstream {
  /** As the manifest names it. */
  readonly name: string;
  readonly isReplay: boolean;
  /** Sends once. It never retries, follows a redirect or times out. */
  send(request: WireRequest, sink: ReplySink): Flow;
  /** From a replay, as a run ends: starts over, and tells what was never asked for. */
  rewind?(): UnusedExchange[];
  close(): Promise<void>;
}
