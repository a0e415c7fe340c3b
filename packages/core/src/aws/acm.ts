import * as sdk from '@aws-sdk/client-acm';
import { bindCalls, type Calls, type Sender } from './calls.ts';

const COMMANDS = {
  DescribeCertificate: sdk.DescribeCertificateCommand,
  ListTagsForCertificate: sdk.ListTagsForCertificateCommand,
};

export type Acm = Calls<typeof COMMANDS>;

export const acmCalls = (client: Sender): Acm => bindCalls(client, COMMANDS);
