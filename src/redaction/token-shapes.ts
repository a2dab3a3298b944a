// Tokens that can be recognised with no name beside them, because their issuer gives each one a
// fixed prefix. A shape must start with such a prefix: a rule about length or randomness alone
// would also hide commit hashes, UUIDs and session IDs.
import { isList, isObject } from '../model/json.js';
import { applyEdits, type Edit } from '../wire/text-edits.js';
import { mapItems, mapKeys, mapValues } from './json-maps.js';
import { REDACTED } from './names.js';
import { matchAt, WordSearch } from './search.js';

/** The prefixes, each of three characters or more, and the pattern of what follows them. */
type Shape = [prefixes: string[], rest: RegExp];

const SHAPES: Record<string, Shape> = {
  '1Password': [['ops_ey'], /[\w+/-]{64,}=*/],
  age: [['AGE-SECRET-KEY-1'], /[A-Z\d]{50,}/],
  Anthropic: [['sk-ant-'], /[a-z]{2,8}\d\d-[\w-]{16,}/],
  Atlassian: [['ATATT3'], /[\w=-]{64,}/],
  AWS: [
    ['AKIA', 'ASIA', 'ABIA', 'AGPA', 'AIDA', 'AIPA', 'ANPA', 'ANVA', 'AROA'],
    /[A-Z\d]{16}(?![A-Za-z\d])/,
  ],
  Databricks: [['dapi'], /[a-f\d]{32}\b/],
  DigitalOcean: [['dop_v1_', 'doo_v1_', 'dor_v1_'], /[a-f\d]{64}/],
  'Docker Hub': [['dckr_pat_', 'dckr_oat_'], /[\w-]{24,}/],
  GitHub: [['ghp_', 'gho_', 'ghu_', 'ghs_', 'ghr_'], /[A-Za-z\d]{20}\w*/],
  'GitHub, fine-grained': [['github_pat_'], /[A-Za-z\d]{20}\w*/],
  GitLab: [['glpat-', 'gldt-', 'glrt-', 'glptt-'], /[\w-]{20,}(?:\.\w\w\.\w{8,})?/],
  'Google API key': [['AIza'], /[\w-]{35,}/],
  'Google OAuth': [['ya29.', 'GOCSPX-'], /(?:\w\.)?[\w-]{24,}/],
  Grafana: [['glsa_', 'glc_'], /[A-Za-z\d+/]{32}[\w+/]*=*/],
  Groq: [['gsk_'], /[A-Za-z\d]{48,}/],
  'HashiCorp Vault': [['hvs.', 'hvb.', 'hvr.'], /(?=[\w-]{0,64}\d)[\w-]{24,}/],
  'Hugging Face': [['hf_'], /[A-Za-z\d]{34,40}\b/],
  // A signed token has three parts and an encrypted one five. One that was cut short may have two.
  'JSON Web Token': [
    ['eyJ'],
    /(?:(?![-_]eyJ)[\w-]){8,8192}\.(?:eyJ[\w-]*(?:\.[\w-]+)?|[\w-]*(?:\.[\w-]{8,}){1,3})/,
  ],
  Linear: [['lin_api_'], /[A-Za-z\d]{32}\w*/],
  Notion: [['ntn_'], /[A-Za-z\d]{40,}/],
  npm: [['npm_'], /[A-Za-z\d]{36,}/],
  'OpenAI and OpenRouter': [
    ['sk-proj-', 'sk-svcacct-', 'sk-admin-', 'sk-or-v1-'],
    /(?=[\w-]{0,64}[A-Z\d])[\w-]{20,}/,
  ],
  'OpenAI, older, and its imitators': [
    ['sk-'],
    /(?<![-_]sk-)(?=[a-z]*[A-Z\d])[A-Za-z\d]{20}[\w-]*/,
  ],
  Perplexity: [['pplx-'], /[A-Za-z\d]{40,}/],
  PyPI: [['pypi-AgE'], /[\w-]{50,}/],
  SendGrid: [['SG.'], /[\w-]{20,24}\.[\w-]{32,}/],
  Shopify: [['shpat_', 'shpca_', 'shppa_', 'shpss_'], /[A-Za-z\d]{32,}/],
  Slack: [
    ['xoxa-', 'xoxb-', 'xoxc-', 'xoxe-', 'xoxo-', 'xoxp-', 'xoxr-', 'xoxs-', 'xapp-'],
    /(?=[\w-]{0,64}\d)[\w-]{15,}/,
  ],
  'Slack webhook': [['hooks.slack.com'], /\\*\/(?:services|workflows|triggers)(?:\\*\/\w+){3,4}/],
  Stripe: [['sk_live_', 'sk_test_', 'rk_live_', 'rk_test_', 'whsec_'], /[A-Za-z\d]{20,}/],
  xAI: [['xai-'], /[A-Za-z\d]{64,}/],
};

/** No shape matches a shorter text. */
const SHORTEST_TOKEN = 16;
/** A token starts a word. An escape such as `\n` or `%20`, or a terminal colour, may come before it. */
const WORD_START = String.raw`(?<=^|[^A-Za-z\d]|\\[nrt]|\\u\w{4}|%(?:25)?[\dA-Fa-f]{2}|\[[\d;]{0,16}m)`;

const patterns = Object.values(SHAPES).map(
  ([prefixes, rest]) => `(?:${prefixes.join('|').replaceAll('.', '\\.')})${rest.source}`,
);
const TOKEN = new RegExp(`${WORD_START}(?:${patterns.join('|')})`, 'y');

export const TOKEN_PREFIXES = Object.values(SHAPES).flatMap(([prefixes]) => prefixes);
const prefixSearch = new WordSearch(TOKEN_PREFIXES);

export const tokenAt = (text: string, at: number): string | undefined => matchAt(TOKEN, text, at);

export function hideTokens(text: string): string {
  if (text.length < SHORTEST_TOKEN) return text;
  const edits: Edit[] = [];
  let end = 0;
  prefixSearch.find(text, 0, (start) => {
    const token = start < end ? undefined : tokenAt(text, start);
    if (token === undefined) return;
    end = start + token.length;
    edits.push([start, end, REDACTED]);
  });
  return edits.length === 0 ? text : applyEdits(text, edits);
}

/** Hides the tokens in every string and key. Returns the same value if there are none. */
export function hideTokensInJson<T>(value: T): T {
  if (typeof value === 'string') return hideTokens(value) as T;
  if (isList(value)) return mapItems(value, hideTokensInJson) as T;
  return isObject(value) ? (mapKeys(mapValues(value, hideTokensInJson), hideTokens) as T) : value;
}
