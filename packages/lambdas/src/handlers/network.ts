export const handler = async () => { throw new Error('network is not wired yet'); };
