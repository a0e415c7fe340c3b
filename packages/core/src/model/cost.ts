/** List prices for a month. An amount that is absent is unknown. */
export interface CostView {
  readonly currency?: string;
  readonly monthly?: number;
  /** With its autoscaled groups at their `min` and at their `max`. All else here goes by their present sizes. */
  readonly range?: { readonly min?: number; readonly max?: number };
  /** Against the file that was last applied. */
  readonly change?: number;
  readonly items: readonly {
    readonly item: string;
    readonly quantity: number;
    readonly monthly?: number;
    readonly change?: number;
  }[];
  readonly notes: readonly string[];
}
