import { expect, test } from 'vitest';
import { removeBackup } from './backup-removal.ts';

test("a backup's record outlasts a failure to remove what only it leads to", async () => {
  const items = new Map();
  const write = async (all) => all.forEach(({ sk, data }) => (data ? items.set(sk, data) : items.delete(sk)));
  const deps = {
    store: { table: { write }, released: async () => undefined, removeBackupFile: async () => undefined },
  };
  const backup = { cluster: 'shop', id: '1', reason: 'change', software: [], complete: true };
  await expect(removeBackup(deps, backup, () => Promise.reject(new Error('throttled')))).rejects.toThrow('throttled');
  expect([...items.values()]).toMatchObject([{ complete: false }]);
  await removeBackup(deps, backup);
  expect(items.size).toBe(0);
});
