// Takes out a value whose position is already known, and learns as much of it as is safe to hunt.
import { learnField, learnHeader, learnSuspect, maskHeader } from './learning.js';
import type { Secrets } from './secrets.js';
import { blank } from './shapes.js';
import { maskUrls } from './urls.js';

export class Blanks {
  constructor(private readonly secrets: Secrets) {}

  credential(name: string, value: unknown): unknown {
    const { secrets } = this;
    return blank(value, name, secrets.names, (text, key) => {
      if (key === name || secrets.names.matters(key)) learnField(key, text, secrets);
      else learnSuspect(text, secrets);
    });
  }

  suspect(value: unknown): unknown {
    const { secrets } = this;
    return blank(value, '', secrets.names, (text, key) => {
      if (secrets.names.fieldKind(key) === 'credential') learnField(key, text, secrets);
      else learnSuspect(text, secrets);
    });
  }

  marksPair(name: string): boolean {
    return this.secrets.names.isCredentialHeader(name);
  }

  named(name: string, value: unknown): unknown {
    if (typeof value !== 'string' || value === '') return this.credential(name, value);
    if (/cookie$/i.test(name)) learnHeader(name, value, this.secrets);
    else learnField(name, value, this.secrets);
    return maskHeader(name, value);
  }

  /** Only a credential is remembered, or `PATH` would vanish from every line. */
  readonly variable = (name: string, value: unknown): unknown => {
    const { secrets } = this;
    if (secrets.names.fieldKind(name) === 'credential') return this.credential(name, value);
    // An environment in the other sense, such as a server or a stage, describes itself.
    if (/^(?:name|label|id|type|environmentId)$/.test(name)) return value;
    return blank(value, name, secrets.names, (text) => maskUrls(text, secrets));
  };
}
