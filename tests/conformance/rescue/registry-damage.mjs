// Damage to `workspace.json` for which DSH does not start. Each function returns the bytes for a valid `registry`.

const serialize = (registry) => `${JSON.stringify(registry, null, 2)}\n`
const listWorkspaces = (registry) => Object.values(registry.tables.workspaces)

const createEdit = (edit) => (registry, random) => {
  edit(registry, random)
  return serialize(registry)
}

/** The titles, the grouping and the archive are still in the file. */
export const LOSSLESS_DAMAGE = {
  byteOrderMark: (registry) => `\ufeff${serialize(registry)}`,
  utf16: (registry) => Buffer.from(`\ufeff${serialize(registry).replaceAll('\n', '\r\n')}`, 'utf16le'),
  trailingComma: (registry) => serialize(registry).replace(/\n}\n$/, ',\n}\n'),
  trailingZeros: (registry) => serialize(registry) + '\0'.repeat(100),
  missingUnit: createEdit((registry) => delete registry.unit),
  missingGlobalMember: createEdit(({ global }, random) => delete global[random.pick(['initialized', 'workspaceIds'])]),
  missingWorkspaceMember: createEdit((registry, random) => delete random.pick(listWorkspaces(registry))[random.pick(['createdAt', 'updatedAt', 'sessionIds'])]),
  unorderedWorkspace: createEdit(({ global }) => global.workspaceIds.pop()),
  unknownWorkspaceId: createEdit(({ global }) => global.workspaceIds.push('unknown')),
  duplicateSessions: createEdit((registry) => {
    const [first, ...others] = listWorkspaces(registry)
    first.sessionIds.push(...others.flatMap(({ sessionIds }) => sessionIds))
  }),
  duplicatePath: createEdit((registry) => {
    const [first] = listWorkspaces(registry)
    registry.tables.workspaces.duplicate = { ...first, sessionIds: first.sessionIds.splice(1) }
    registry.global.workspaceIds.push('duplicate')
  }),
}

/** Part of the content is lost, unless `storages` has a backup. */
export const LOSSY_DAMAGE = {
  truncated: (registry, random) => serialize(registry).slice(0, random.int(1, serialize(registry).length - 5)),
  zeroFilled: (registry) => Buffer.alloc(serialize(registry).length),
  empty: () => '',
}
