export { Drover, type DroverProps } from './drover.ts';
