import type { UnusedExchange } from '../model/records.js';
import type { Flow, ReplySink, WireRequest } from '../wire/http.js';

/** Where replies come from: a live server, or a capture. */
export interface Upstream {
  /** What the manifest calls it. For a live server, this is its URL. */
  readonly name: string;
  readonly isReplay: boolean;
  /** Sends once. It never retries, follows a redirect or times out. */
  send(request: WireRequest, sink: ReplySink): Flow;
  /**
   * Called on a replay as a run ends. It starts over, and returns the exchanges that nobody asked for.
   */
  rewind?(): UnusedExchange[];
  close(): Promise<void>;
}
