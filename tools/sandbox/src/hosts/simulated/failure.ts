/** What `fail` does in the node scripts. */
export class Failure extends Error {
  readonly code: string;
  readonly log: string;

  constructor(code: string, message: string, log = '') {
    super(message);
    this.code = code;
    this.log = log.slice(-4000);
  }
}
