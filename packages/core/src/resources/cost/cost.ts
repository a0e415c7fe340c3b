import { AwsError } from '../../aws/errors.ts';
import type { CostView } from '../../model/cost.ts';
import { atBound, autoscales } from '../../model/spec.ts';
import { mapConcurrently } from '../../model/together.ts';
import { someOf } from '../../text.ts';
import { chargesOf, type Charge } from './charges.ts';
import type { CostAws } from './deadline.ts';
import { sum, type Layout } from './footprint.ts';
import type { Price, PriceList } from './price-list.ts';

const inCents = (amount: number): number => Math.round(amount * 100) / 100 || 0;

function notesOn(wanted: Layout): string[] {
  const groups = Object.values(wanted.spec.groups).filter(({ count }) => count > 0);
  return [
    ...(groups.some(({ spot }) => spot)
      ? ['Spot instances are counted at the on-demand price, the most that they can cost.']
      : []),
    ...(groups.some(({ instanceType }) => instanceType.length > 1)
      ? ['A group with several instance types is counted at its first.']
      : []),
  ];
}

async function priced(aws: CostAws, priceOf: PriceList, wanted: Layout, applied?: Layout): Promise<CostView> {
  const [after, before] = await Promise.all([chargesOf(aws, wanted), applied ? chargesOf(aws, applied) : []]);
  const kinds = [...new Map([...after, ...before].map((charge) => [charge.item, charge])).values()];
  const prices: (Price | undefined)[] = await mapConcurrently(5, kinds, ({ meter }) => priceOf(aws, meter));
  const rows = kinds.map(({ item, units }, index) => {
    const quantityIn = (charges: readonly Charge[]): number =>
      sum(charges.filter((one) => one.item === item).map((one) => one.quantity));
    const [quantity, was, price] = [quantityIn(after), quantityIn(before), prices[index]];
    const costOf = (count: number): number | undefined =>
      count === 0 ? 0 : price && inCents(count * units * price.amount);
    return { item, quantity, monthly: costOf(quantity), change: costOf(quantity - was) };
  });
  const total = (amounts: readonly (number | undefined)[]): number | undefined =>
    amounts.every((amount) => amount !== undefined) ? inCents(sum(amounts)) : undefined;
  const unpriced = kinds.filter((_, index) => !prices[index]).map(({ item }) => item);
  return {
    currency: prices.find(Boolean)?.currency,
    monthly: total(rows.map(({ monthly }) => monthly)),
    change: total(rows.map(({ change }) => change)),
    items: rows,
    notes: [
      ...(unpriced.length > 0 ? [`AWS's price list has no single price for ${someOf(unpriced)}.`] : []),
      ...notesOn(wanted),
    ],
  };
}

async function withRange(aws: CostAws, priceOf: PriceList, wanted: Layout, applied?: Layout): Promise<CostView> {
  const cost = await priced(aws, priceOf, wanted, applied);
  if (!autoscales(wanted.spec)) return cost;
  const at = (bound: 'min' | 'max'): Promise<CostView> =>
    priced(aws, priceOf, { ...wanted, spec: atBound(wanted.spec, bound) });
  const [least, most] = await Promise.all([at('min'), at('max')]);
  const notes = [...new Set([...cost.notes, ...most.notes])];
  return { ...cost, currency: cost.currency ?? most.currency, range: { min: least.monthly, max: most.monthly }, notes };
}

/** What the file costs in a month, and how much more that is than the applied one. A missing price is never guessed. */
export const estimateCost = (aws: CostAws, priceOf: PriceList, wanted: Layout, applied?: Layout): Promise<CostView> =>
  withRange(aws, priceOf, wanted, applied).catch((error: unknown) => {
    if (!(error instanceof AwsError)) throw error;
    return { items: [], notes: [`The prices could not be read (${error.call}: ${error.code}).`] };
  });
