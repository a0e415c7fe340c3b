export type { GrantOptions, RoleGrantOptions } from './api.ts';
export { Drover, type DroverProps } from './drover.ts';
