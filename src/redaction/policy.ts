/** Where credentials sit in a route's JSON, beyond the field names that mark one anywhere. */
export interface SecretScope {
  /** Its bodies are searched for credentials even when they are not stored. */
  carriesSecrets: boolean;
  /** Field names that hold a credential here and something harmless elsewhere. */
  fields: ReadonlySet<string>;
  /** Fields that hold what a user typed into a login form, whatever its questions are called. */
  answers?: ReadonlySet<string>;
  /** `variables` is an environment. */
  holdsSettings: boolean;
}

export const PLAIN: SecretScope = {
  carriesSecrets: false,
  fields: new Set(),
  holdsSettings: false,
};
/** For what a driver writes, which may quote anything. */
export const WARY: SecretScope = { ...PLAIN, holdsSettings: true };

/** What a profile knows of its service's secrets. */
export interface PrivacyPolicy {
  /** Takes a path, or the name of a call that has none. */
  scopeOf: (route: string) => SecretScope;
  /** Names of headers, parameters and fields that look like credentials and are not. */
  public?: string[];
  /** And the reverse. */
  secret?: string[];
  /** A global pattern for a path that ends in a credential: what leads up to it, and the credential. */
  secretSegment?: RegExp;
  /** The query parameter that carries Basic credentials. */
  basicParameter?: string;
  /** Headers and query parameters that name a directory, which is never scrubbed. */
  directoryNames?: string[];
  /** Facts that are read from a credential, so that a value expected of one is a credential too. */
  secretFacts?: string[];
  /** Facts that hold IDs, which a capture is searched and joined by, and so are never scrubbed. */
  identityFacts?: string[];
  /** A labelled path holds nothing but a route and an ID, and is never scrubbed. */
  keepsLabelledPaths?: boolean;
}

export const PLAIN_POLICY: PrivacyPolicy = { scopeOf: () => PLAIN };
