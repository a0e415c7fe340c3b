export const handler = async () => { throw new Error('pins is not wired yet'); };
