// What the pages need to know about the hierarchy of classes.

/**
 * The direct subclasses of each class, by its name.
 * @param {ClassEntry[]} classes
 */
export function childrenOf(classes) {
  /** @type {Map<string, ClassEntry[]>} */
  const children = new Map(classes.map(({ name }) => [name, []]));
  for (const entry of classes) for (const parent of entry.parents) children.get(parent)?.push(entry);
  return children;
}

/**
 * What people call a class: its name, or its label if the name is only an id, such as `data_0848`.
 * @param {ClassEntry} entry
 */
export const titleOf = ({ name, label }) => (label && /(^|[_:-])\d{3,}$/.test(name) ? label : name);
