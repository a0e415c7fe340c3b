import { HANDLERS } from '@drover/sandbox/hosts/simulated/actions';

const { mount } = HANDLERS;

/** Watches the simulated nodes' mounts. All three are by volume id. */
export function watchDisks() {
  const formats = new Map<string, number>();
  /** What an operation has handed over to the user, and may so hold data. */
  const inUse = new Set<string>();
  const offeredForFormatting = new Set<string>();

  async function watched(turn, given) {
    const [volumeId, , , , , newUuid] = given;
    const filesystem = () => [...turn.host.disks.values()].find((disk) => disk.volumeId === volumeId)?.filesystem;
    if (newUuid && inUse.has(volumeId)) offeredForFormatting.add(volumeId);
    const before = filesystem();
    const result = await mount(turn, given);
    if (filesystem() !== before) formats.set(volumeId, (formats.get(volumeId) ?? 0) + 1);
    return result;
  }

  Object.assign(HANDLERS, { mount: watched });
  return { formats, inUse, offeredForFormatting };
}
