import { errorFacts } from '../../model/errors.js';
import { TURN_ENDINGS, TURN_STARTED } from '../opencode/profile/vocabulary.js';
import { EventFeed } from './event-feed.js';
import type { Api } from './sdk.js';

/**
 * How often to try a directory's first model list. On a busy machine, OpenCode fails that request
 * while it is still scanning.
 */
const MODEL_LIST_TRIES = 6;

export interface Thread {
  directory: string;
  sessionID: string;
}

/** A message that the client is sending. */
export interface Message extends Thread {
  text: string;
  attachment?: string;
  stopped?: boolean;
  /** The errors that the client recovered from. */
  log: string[];
}

/** The `$name` mentions in a message. */
function mentionsIn(text: string): string[] {
  const found = [...text.matchAll(/(?<!\S)\$([A-Za-z_][\w-]*(?:[.:/][\w-]+)*)/g)];
  return [...new Set(found.map(([, name = '']) => name))];
}

/** A stand-in for T3 as it was before the fix: it trusts the first skill list. It is not T3. */
export class ClientBefore {
  readonly events: EventFeed;
  protected readTimeoutMs = 5000;

  constructor(readonly api: Api) {
    this.events = new EventFeed(api);
  }

  async openThread(directory: string): Promise<Thread> {
    const { id } = await this.api.session.create({ location: { directory } });
    for (let tries = 1; ; tries++) {
      try {
        await this.api.model.list({ location: { directory } });
        return { directory, sessionID: id };
      } catch (error) {
        if (tries === MODEL_LIST_TRIES) throw error;
      }
    }
  }

  /**
   * Resolves when the turn's last event has arrived, or at once if nothing was sent. Throws if the
   * turn failed.
   */
  async send(turn: Message): Promise<void> {
    const ended = this.events.next(TURN_ENDINGS, turn.sessionID);
    if (!(await this.submit(turn))) return;
    const { event } = await ended;
    await this.listModels(turn);
    if (event === 'session.execution.failed') throw new Error('the turn failed');
  }

  /** Resolves once the turn is running. `settled` resolves when it has ended. */
  async begin(turn: Message): Promise<{ settled: Promise<void> }> {
    const started = this.events.next([TURN_STARTED], turn.sessionID);
    const settled = this.send(turn);
    await Promise.race([started, settled]);
    return { settled };
  }

  async steer({ sessionID, text }: Message): Promise<void> {
    await this.api.session.prompt({ sessionID, text, delivery: 'steer' });
  }

  /**
   * Like T3, this returns at once, although the look-up of the message's skills may still be
   * running.
   */
  async stop(turn: Message): Promise<void> {
    turn.stopped = true;
    await this.api.session.interrupt({ sessionID: turn.sessionID });
  }

  /**
   * Sends the message as a prompt or a command. Returns false if Stop came first, so nothing was
   * sent.
   */
  protected async submit(turn: Message): Promise<boolean> {
    const { sessionID, text, attachment } = turn;
    const [, name, rest = ''] = attachment ? [] : (/^\/(\S+)\s*(.*)$/s.exec(text) ?? []);
    if (name === 'compact' && rest === '') {
      await this.api.session.compact({ sessionID });
    } else if (name !== undefined && (await this.listCommands(turn)).includes(name)) {
      await this.api.session.command({ sessionID, name, text: rest });
    } else {
      const mentions = mentionsIn(text);
      const known = mentions.length > 0 ? await this.findSkills(turn, mentions) : [];
      if (turn.stopped) return false;
      await this.prompt(
        turn,
        mentions.filter((mention) => known.includes(mention)),
      );
    }
    return true;
  }

  protected findSkills(turn: Message, _mentions: string[]): Promise<string[]> {
    return this.listSkills(turn);
  }

  protected async prompt({ sessionID, text, attachment }: Message, ids: string[]): Promise<void> {
    await this.api.session.prompt({
      sessionID,
      // To an external server, T3 sends an attachment as a path after the text.
      text: attachment ? `${text}\n\n${attachment}` : text,
      ...(ids.length > 0 && { skills: ids.map((id) => ({ id })) }),
    });
  }

  protected async listSkills(turn: Message): Promise<string[]> {
    return (
      (await this.#read(turn, 'skill list', this.api.skill.list))?.data.map(({ id }) => id) ?? []
    );
  }

  protected async listCommands(turn: Message): Promise<string[]> {
    return (
      (await this.#read(turn, 'command list', this.api.command.list))?.data.map(
        ({ name }) => name,
      ) ?? []
    );
  }

  /** Returns false if the request failed. */
  protected async listModels(turn: Message): Promise<boolean> {
    return (await this.#read(turn, 'model list', this.api.model.list)) !== undefined;
  }

  async #read<Reply>(
    { directory, log }: Message,
    what: string,
    list: (
      input: { location: { directory: string } },
      options: { signal: AbortSignal },
    ) => Promise<Reply>,
  ): Promise<Reply | undefined> {
    const signal = AbortSignal.timeout(this.readTimeoutMs);
    try {
      return await list({ location: { directory } }, { signal });
    } catch (error) {
      log.push(
        `the ${what} ${signal.aborted ? 'timed out' : `failed: ${errorFacts(error).message}`}`,
      );
      return undefined;
    }
  }
}

/**
 * The stand-in with the fix. OpenCode answers a model list only after its scan, so a skill list
 * that is requested after that answer is complete.
 */
export class ClientAfter extends ClientBefore {
  protected override async findSkills(turn: Message, mentions: string[]): Promise<string[]> {
    const first = await this.listSkills(turn);
    if (mentions.every((mention) => first.includes(mention))) return first;
    await this.listModels(turn);
    return [...first, ...(await this.listSkills(turn))];
  }
}
