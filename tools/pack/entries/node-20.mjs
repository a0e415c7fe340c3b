// What the source uses and Node 20 lacks. The bundler puts these in place of the names that they are exported as.
function groupBy(items, keyOf) {
  const groups = new Map();
  let index = 0;
  for (const item of items) {
    const key = keyOf(item, index++);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

const parseUrl = (text, base) => (URL.canParse(text, base) ? new URL(text, base) : null);

export { groupBy as 'Map.groupBy', parseUrl as 'URL.parse' };
