import type { PlanView } from '@drover/core/contract';
import type { CostView } from '@drover/core/model';
import { table } from './table.ts';

const money = (amount: number | undefined, signDisplay: 'auto' | 'exceptZero' = 'auto'): string =>
  amount?.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay }) ?? 'unknown';

function costLines({ currency = '', monthly, range, change, items, notes }: CostView): string[] {
  const rows = items.map((one) => [one.item, one.quantity, money(one.monthly), money(one.change, 'exceptZero')]);
  const changed = items.some((one) => one.change !== 0);
  const difference = change === 0 ? 'unchanged' : `change: ${money(change, 'exceptZero')}`;
  const total =
    monthly === undefined
      ? 'Monthly cost: unknown.'
      : `Monthly cost: ${`${money(monthly)} ${currency}`.trim()} (${difference}), without discounts, traffic or backups.`;
  const scaled = range ? [`With autoscaling: ${`${money(range.min)} to ${money(range.max)} ${currency}`.trim()}.`] : [];
  return [...(changed ? [table(['ITEM', 'QUANTITY', 'MONTHLY', 'CHANGE'], rows), ''] : []), total, ...scaled, ...notes];
}

/** What follows a plan's changes. Empty for a saved plan, which has been seen. */
export function spendingText({ cost, notes = [] }: Pick<PlanView, 'cost' | 'notes'>): string {
  const lines = [...(cost ? costLines(cost) : []), ...notes];
  return lines.length > 0 ? `\n\n${lines.join('\n')}` : '';
}
