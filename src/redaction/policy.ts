/** Where credentials sit in a route's JSON, beyond the field names that mark one anywhere. */
export interface SecretScope {
  /** Its bodies are searched for credentials even when they are not stored. */
  carriesSecrets: boolean;
  /** Field names that hold a credential here and something harmless elsewhere. */
  fields: ReadonlySet<string>;
  /** Fields that hold what a user typed into a login form, whatever its questions are called. */
  answers?: ReadonlySet<string>;
  /** A field named `variables` holds environment variables. */
  holdsSettings: boolean;
  /** Its bodies are long documentation, which is searched for credentials only if it is stored. */
  isDocumentation?: boolean;
}

/** For a route of which nothing special is known. */
export const PLAIN: SecretScope = {
  carriesSecrets: false,
  fields: new Set(),
  holdsSettings: false,
};
/** For notes, logs and other data that may quote a program's settings. */
export const MAY_HOLD_SETTINGS: SecretScope = { ...PLAIN, holdsSettings: true };

/** What a profile knows of its service's secrets. */
export interface PrivacyPolicy {
  /** Takes a path, or the name of a call that has none. */
  scopeOf: (route: string) => SecretScope;
  /** Names of headers, parameters and fields that look like credentials and are not. */
  public?: string[];
  /** Names that hold credentials, although they look ordinary. */
  secret?: string[];
  /** A global pattern for a credential in a path. Group 1 is what precedes it, and group 2 is the credential. */
  secretSegment?: RegExp;
  /** The query parameter that carries Basic credentials. */
  basicParameter?: string;
  /** Headers and query parameters that name a directory, which is never scrubbed. */
  directoryNames?: string[];
  /** Facts that are read from a credential. A scenario's expected value for one is hidden too. */
  secretFacts?: string[];
  /** Facts that hold IDs, which a capture is searched and joined by, and so are never scrubbed. */
  identityFacts?: string[];
  /** A labelled path holds nothing but a route and an ID, and is never scrubbed. */
  keepsLabelledPaths?: boolean;
}

export const PLAIN_POLICY: PrivacyPolicy = { scopeOf: () => PLAIN };
