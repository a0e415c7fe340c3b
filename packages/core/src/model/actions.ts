import type { Gate, Stage } from './boot-stages.ts';

/** Where an attached volume shows up on its node. */
export interface Disk {
  readonly volumeId: string;
  /** The name given to EC2, such as /dev/sdf. */
  readonly device: string;
  /** Nitro shows the volume id as an NVMe serial; Xen shows only the letter. */
  readonly bus: 'nvme' | 'xen';
}

export interface MountAction extends Disk {
  readonly do: 'mount';
  readonly path: string;
  readonly filesystem: 'xfs' | 'ext4';
  /**
   * Given only while the record says that the volume is new: a blank disk is then formatted with this UUID, one that
   * already has this UUID is used as it is, and any other is refused. Without it the disk must hold `filesystem`.
   */
  readonly formatAs?: string;
  /** In GiB: what the node must see before it grows the file system. */
  readonly size?: number;
  readonly options: readonly string[];
  readonly owner?: string;
  readonly permissions?: string;
  readonly requiredBy: readonly string[];
}

export interface HttpAction {
  readonly do: 'http';
  readonly method: 'GET' | 'PUT' | 'POST' | 'PATCH' | 'DELETE';
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly caFile?: string;
  /** Asks again, quickly, until the answer fits or the time is up; then reports the last answer. */
  readonly until?: {
    readonly status: readonly number[];
    /** The body must hold `text` at least `times` times (default once). */
    readonly contains?: { readonly text: string; readonly times?: number };
    readonly seconds: number;
  };
  /** Any other status fails the task. Without this every status is reported, and 0 stands for no answer. */
  readonly expect?: readonly number[];
  /** Leaves the body out of the reply when the status is 2xx. */
  readonly discardBody?: boolean;
  /** Sends this file, of any size, in place of `body`. */
  readonly bodyFile?: string;
  /** Writes the body of a 2xx answer to this file, for root alone, and not to the reply. Any other leaves the file as it is. */
  readonly saveTo?: string;
}

/** All that Drover can ask of a node. Every action is safe to repeat; a task stops at the first that fails. */
export type Action =
  | { readonly do: 'await-stage'; readonly stage: Stage; readonly seconds: number }
  | { readonly do: 'open-gate'; readonly gate: Gate }
  /** Sets the host name for good, and writes node.env. */
  | { readonly do: 'identity'; readonly hostname: string; readonly env: Readonly<Record<string, string>> }
  /** Makes the node's RSA key unless it has one. Output: the public key, as base64 DER. */
  | { readonly do: 'envelope-key' }
  /** Makes a P-256 key at `path` unless it is there. Output: a CSR, as base64 DER. */
  | { readonly do: 'tls-key'; readonly path: string; readonly owner: string }
  /** Waits for a disk and leaves it alone. Output: its stable path. */
  | ({ readonly do: 'find-disk' } & Disk)
  /** Output: the disk's stable path. */
  | MountAction
  /** Waits until the root disk has `size` GiB, and grows its partition and file system. Only the enroll document has it. */
  | { readonly do: 'grow-root'; readonly size: number }
  /** Stops what needs the mount, which cannot start until `start-dependents`, and takes the mount away. */
  | { readonly do: 'unmount'; readonly path: string }
  /** Starts the units that were stopped by the unmount of this path, or else of any. */
  | { readonly do: 'start-dependents'; readonly path?: string }
  /** A system user and group with no login. */
  | { readonly do: 'user'; readonly name: string }
  | { readonly do: 'directory'; readonly path: string; readonly mode: string; readonly owner?: string }
  /** Replaces the file atomically, making its parents. */
  | {
      readonly do: 'file';
      readonly path: string;
      readonly content: string;
      readonly mode: string;
      readonly owner?: string;
      /** If the content changed, the next `unit` action for this unit restarts or reloads it, even in a later task. */
      readonly onChange?: { readonly unit: string; readonly then: 'restart' | 'reload' };
    }
  | { readonly do: 'remove'; readonly path: string }
  /** Replaces one named block of /etc/hosts. */
  | { readonly do: 'hosts'; readonly block: string; readonly entries: readonly { ip: string; name: string }[] }
  /** Installs packages unless `command` is already there. Of names joined by `|`, takes the first that exists. */
  | {
      readonly do: 'packages';
      readonly command: string;
      readonly apt: readonly string[];
      readonly dnf: readonly string[];
    }
  /**
   * Puts a verified release at /usr/local/bin/<program>; a new binary marks the unit of that name for a restart. For a
   * `.tgz`, `program` is the path of one of its members: unless that is there, the archive is unpacked into its folder.
   */
  | {
      readonly do: 'release';
      readonly program: string;
      readonly version: string;
      readonly url: string;
      readonly sha256: string;
    }
  /** `started` also enables the unit, and `stopped` disables it. */
  | { readonly do: 'unit'; readonly name: string; readonly state: 'started' | 'restarted' | 'stopped' }
  | HttpAction
  /** Puts a small file, if it is there, at `to`, sealed to a certificate, and removes it. Output: what is at `to`, as base64. */
  | { readonly do: 'seal'; readonly path: string; readonly to: string; readonly recipient: string }
  /** Seals a file to a certificate, given as base64 DER, and puts it in S3. Output: the SHA-256 of what was put. */
  | { readonly do: 'upload'; readonly path: string; readonly url: string; readonly recipient: string }
  /** The reverse, with the recipient's private key as PEM. */
  | { readonly do: 'download'; readonly path: string; readonly url: string; readonly key: string }
  /** Runs a program with no shell. Secrets belong in `env` or `stdin`: arguments can be read by any process. */
  | {
      readonly do: 'exec';
      readonly argv: readonly string[];
      readonly env?: Readonly<Record<string, string>>;
      readonly stdin?: string;
      readonly seconds: number;
      /** Reports a non-zero exit status rather than failing the task. */
      readonly mayFail?: boolean;
    }
  /** Output: the end of the units' journal. */
  | { readonly do: 'logs'; readonly units: readonly string[]; readonly lines: number };

export interface ActionResult {
  /** The HTTP status for `http`, the exit status for `exec`, and otherwise 0. */
  readonly status: number;
  readonly output: string;
}

export interface ActionFailure {
  /** A stable error code, such as VOLUME_NOT_BLANK or CHECKSUM_MISMATCH. */
  readonly code: string;
  readonly message: string;
  readonly log: string;
}

/** One result for each action that finished, in order. After a failure, the failed action is the next one. */
export interface TaskReply {
  readonly results: readonly ActionResult[];
  readonly failure?: ActionFailure;
}
