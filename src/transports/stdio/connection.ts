/**
 * The stdio transport, for a client that runs an agent and speaks JSON-RPC on its stdin and stdout.
 *
 * The client runs `faultline stdio -- AGENT` instead of the agent. That process, the tap (tap.ts),
 * starts the agent and sends both streams on a detour through the proxy's control port:
 *
 *     client > tap > proxy > tap > agent's stdin
 *     client < tap < proxy < tap < agent's stdout
 *
 * Each direction has its own socket (link.ts), and a `Pipe` in the proxy. A JSON-RPC call and its reply
 * become an exchange (exchange.ts), and any other line is a message. Either side can make calls.
 */
import type { Socket } from 'node:net';
import { openChannel } from '../../engine/begin.js';
import type { Call, Ending } from '../../engine/call.js';
import type { RunContext } from '../../engine/context.js';
import type { Endpoint } from '../../engine/endpoint.js';
import type { Direction } from '../../model/match.js';
import type { FaultTag } from '../../wire/http.js';
import { GAVE_UP } from './exchange.js';
import { Pipe, type PipeContext, type PipeHost } from './pipe.js';

const NEVER_ANSWERED: Ending = {
  outcome: 'upstream-error',
  error: { code: 'NEVER_ANSWERED', message: 'the side that was called closed its output first' },
};

/** One agent and its client, through one tap. It never starts or signals a process: the tap does. */
export class AgentConnection implements PipeHost {
  readonly channel: Call;
  ending: Ending | undefined;
  #toAgent: Pipe;
  #toClient: Pipe;
  /** The pipe whose sender finished first. */
  #firstDone: Pipe | undefined;
  #shutDown = (): void => this.close({ outcome: 'shutdown' });

  constructor(
    private readonly run: PipeContext & RunContext<'onFinish'>,
    readonly endpoint: Endpoint,
    sockets: Record<Direction, Socket>,
  ) {
    this.channel = openChannel(run, endpoint, 'stdio');
    this.#toAgent = new Pipe(run, 'to-upstream', sockets['to-upstream'], this);
    this.#toClient = new Pipe(run, 'to-client', sockets['to-client'], this);
    run.onFinish.add(this.#shutDown);
  }

  opposite(pipe: Pipe): Pipe {
    return pipe === this.#toAgent ? this.#toClient : this.#toAgent;
  }

  settle(): void {
    for (const pipe of [this.#toAgent, this.#toClient]) {
      if (pipe.state !== 'drained' || this.ending) continue;
      this.#firstDone ??= pipe;
      const back = this.opposite(pipe);
      const unanswered = this.#firstDone === back ? GAVE_UP : NEVER_ANSWERED;
      for (const call of back.calls)
        if (call.phase !== 'answered' || call.isHung) call.finish(unanswered);
      // A client that closes the agent's stdin still reads its replies. An agent that closes its stdout
      // is gone.
      const isAbandoned = (call: Pipe['calls'][number]): boolean =>
        call.isHung || (pipe === this.#toClient && call.phase === 'forwarded');
      for (const call of pipe.calls.filter(isAbandoned)) call.finish(GAVE_UP);
      // The end of input must wait behind any call that a rule still holds.
      if (back.calls.length > 0 || pipe.calls.some(({ phase }) => phase === 'withheld')) continue;
      pipe.state = 'ended';
      if (pipe.relay.flush()) pipe.link.end();
    }
  }

  close(ending: Ending, by: FaultTag | undefined = this.channel.lastMessageFault): void {
    if (this.ending) return;
    this.ending = ending;
    const { run } = this;
    const pipes = [this.#toAgent, this.#toClient];
    const isReset = ending.outcome === 'reset';
    run.onFinish.delete(this.#shutDown);
    for (const exchange of pipes.flatMap(({ calls }) => calls)) {
      if (isReset) exchange.call.shareFault(by);
      exchange.finish(ending);
    }
    for (const { relay } of pipes) relay.close();
    if (isReset && run.journal.write()) this.#toClient.link.reset();
    // After a reset it is the tap that hangs up, once it has passed on what came before.
    else for (const { link } of pipes) link.close();
  }
}
