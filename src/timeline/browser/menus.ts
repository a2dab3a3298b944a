// The menus of the live page's forms.
import type { Status } from '../../model/control.js';
import { digText } from '../../model/json.js';
import type { RuleDefinition } from '../../model/match.js';
import type { RecordedScenario } from '../../model/scenario.js';
import { read } from './api.js';
import { byId, setChildren, setText } from './dom.js';

const MAX_OPTION_LENGTH = 100;

const menu = (id: string): HTMLSelectElement => byId(id);

function option(id: string, description: string | undefined): HTMLOptionElement {
  const text = description ? `${id}: ${description}` : id;
  return new Option(
    text.length > MAX_OPTION_LENGTH ? `${text.slice(0, MAX_OPTION_LENGTH)}…` : text,
    id,
  );
}

/** Keeps the user's choice if it is still offered. Otherwise the first option is chosen. */
function setOptions(id: string, options: HTMLOptionElement[]): void {
  const select = menu(id);
  const chosen = select.selectedOptions.item(0)?.value;
  setChildren(select, options);
  const at = options.findIndex(({ value }) => value === chosen);
  if (at >= 0 && select.selectedIndex !== at) select.selectedIndex = at;
}

function describeRule(rule: RuleDefinition): string {
  const target = ['event', 'label', 'path'].map((key) => digText(rule, 'match', key)).find(Boolean);
  return digText(rule, 'description') ?? (target ? `${rule.action} on ${target}` : rule.action);
}

function scenarioHint(scenario: RecordedScenario | undefined): string {
  if (!scenario) return 'With no scenario, the attempt groups its traffic but gets no verdict.';
  const { description, message } = scenario;
  return [description, message && `Send this message: “${message}”`].filter(Boolean).join(' ');
}

/** A closed menu cuts a long option short, so the chosen one is also described under it. */
export class Menus {
  private rules: RuleDefinition[] = [];
  private scenarios: RecordedScenario[] = [];

  constructor() {
    for (const id of ['arm-rule', 'begin-scenario']) menu(id).onchange = () => this.showChoices();
  }

  async refresh(init: RequestInit): Promise<void> {
    const { rules } = await read<{ rules: RuleDefinition[] }>('rules', init);
    const { scenarios } = await read<{ scenarios: RecordedScenario[] }>('scenarios', init);
    this.rules = rules;
    this.scenarios = scenarios;
    const ruleOptions = rules.map((rule) => option(rule.id, describeRule(rule)));
    setOptions('arm-rule', rules.length > 0 ? ruleOptions : [new Option('No rule is loaded', '')]);
    // "No scenario" goes last, so that by default an attempt gets a verdict.
    setOptions('begin-scenario', [
      ...scenarios.map(({ id, description, message }) => option(id, description ?? message)),
      new Option('No scenario (no verdict)', ''),
    ]);
    this.showChoices();
  }

  showAttempts({ attempts }: Status): void {
    setOptions('arm-scope', [
      new Option('All traffic', ''),
      ...attempts.map(
        ({ id, directory }) =>
          new Option(`Attempt ${id}${directory ? ` in ${directory}` : ''}`, id),
      ),
    ]);
  }

  private showChoices(): void {
    const rule = this.rules.find(({ id }) => id === menu('arm-rule').value);
    const scenario = this.scenarios.find(({ id }) => id === menu('begin-scenario').value);
    setText(byId('arm-hint'), rule ? describeRule(rule) : '');
    setText(byId('begin-hint'), scenarioHint(scenario));
    const sides = Object.entries(scenario?.expect ?? {}).map(([side, expected]) => {
      const applies = typeof expected === 'object' && expected !== null;
      return option(side, applies ? undefined : 'does not apply');
    });
    setOptions('begin-side', sides.length > 0 ? sides : [new Option('None', '')]);
  }
}
