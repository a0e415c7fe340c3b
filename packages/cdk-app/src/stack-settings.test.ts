import { SETTING_NAMES } from '@drover/core';
import { expect, test } from 'vitest';
import { CONSTRUCT_SETTINGS } from './stack-settings.ts';

test('the CLI knows every setting of the stack, and no other', () => {
  expect(SETTING_NAMES).toEqual(['stackName', ...CONSTRUCT_SETTINGS, 'prefixes', 'accessRoles', 'bootstrapQualifier']);
});
