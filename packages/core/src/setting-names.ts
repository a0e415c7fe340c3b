/** The key in the template's metadata under which a deployment records its settings, as a JSON map of texts. */
export const SETTINGS_METADATA = 'DroverSettings';

export const STACK_DESCRIPTION = 'Drover: turns cluster files into running clusters';

/** What a deployment of Drover's own stack takes. Here, so that the CLI can check a name without loading CDK. */
export const SETTING_NAMES: readonly string[] = [
  ...['stackName', 'releaseMirror', 'signingKeyUrl', 'signingKeyFingerprint', 'defaultVersions', 'mirrors'],
  ...['logRetentionDays', 'permissionsBoundary', 'rolePath', 'kmsKeyArn', 'tags', 'requiredTags', 'instanceRoles'],
  ...['retainedState', 'prefixes', 'accessRoles', 'bootstrapQualifier'],
];
