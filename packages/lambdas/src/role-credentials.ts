// Takes the place of the SDK's credential chain in the bundles. Lambda puts its role's keys in the environment, so the
// code for profiles, SSO and the metadata service would only add weight.
export { fromEnv as defaultProvider } from '@aws-sdk/credential-provider-env';
