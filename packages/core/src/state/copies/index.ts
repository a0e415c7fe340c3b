export { withoutCopyTo } from '../../model/fields/copy-to.ts';
export {
  copiedFileName,
  COPY_FORMAT,
  copyIndex,
  INDEX_FILE,
  RECIPIENT_HINT,
  recipientIn,
  type CopyIndex,
} from './format.ts';
