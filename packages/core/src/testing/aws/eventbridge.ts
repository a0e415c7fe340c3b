import { fail } from './backend.ts';

export function eventBridge() {
  const entries = [];
  const enabledRules = new Set();
  const calls = {
    EnableRule: ({ Name }) => (enabledRules.add(Name), {}),
    DisableRule: ({ Name }) => (enabledRules.delete(Name), {}),
    PutEvents({ Entries }) {
      if (Entries.length > 10) fail('ValidationException');
      entries.push(...Entries);
      return { FailedEntryCount: 0 };
    },
  };
  return { calls, entries, enabledRules };
}
