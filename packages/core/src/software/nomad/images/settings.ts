import * as z from 'zod';
import { boolean, listOf, mapOf, matching, section } from '../../../model/fields/scalars.ts';
import { secretReference } from '../../../model/fields/secret-reference.ts';

const repository = matching(
  /^arn:aws[a-z-]*:ecr:[a-z0-9-]+:\d{12}:repository\/[a-z0-9*][a-z0-9._/*-]{0,255}$/,
  "a repository's ARN",
  'Give one such as arn:aws:ecr:us-east-1:123456789012:repository/shop/*. Only its name may have a *.',
);

const repositories = section({
  repositories: listOf(repository, 1, 20).describe(
    'ARNs of the only repositories to pull from, of any account or region.',
  ),
});

const registryHost = matching(
  /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?(:\d{1,5})?$/,
  "a registry's host",
  'Give the part of an image before the first slash, such as ghcr.io or registry.example.com:5000, or docker.io.',
);

const login = section({
  username: matching(/^[^:\p{Cc}]{1,256}$/u, 'a user name', 'Give one line with no colon.').describe('The user name.'),
  password: secretReference.describe('The password or access token.'),
});

export const imageFields = {
  ecr: z
    .preprocess((value) => boolean.safeParse(value).data ?? value, z.union([repositories, z.boolean()]))
    .optional()
    .describe("`true` lets the clients pull from the account's ECR repositories in the region."),
  registries: mapOf(registryHost, login).optional().describe('Logins with which the clients pull, by registry host.'),
};
