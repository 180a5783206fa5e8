// Single mutations of the members of a payload.

/** Values at the boundaries of the rules that apply to one key only. */
const BOUNDARY_VALUES = {
  everySeconds: [299],
  scheduledAt: ['2026-02-30T10:00:00.000Z', '2026-02-28T10:00:00Z', '2026-02-28T18:00:00.000+08:00', '0000-01-01T00:00:00.000Z', '9999-12-31T23:59:59.999Z'],
  acceptedAt: ['2026-02-28T10:00:60.000Z'],
  delayMs: [2 ** 31 - 1, 2 ** 31],
  status: [99, 600],
  capturedThroughSeq: [null],
  mode: ['normal', 'always'],
  phase: ['active', 'blocked'],
  form: ['snapshot', 'notice'],
}

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)

/** What to put in place of `value`. `undefined` removes the member. */
function listReplacements(key, value) {
  const replacements = [undefined, typeof value === 'number' ? null : 7, ...(BOUNDARY_VALUES[key] ?? [])]
  if (typeof value === 'string') replacements.push('', ` ${value}`)
  if (typeof value === 'number') replacements.push(0, -1, 0.5, value + 1)
  if (typeof value === 'boolean') replacements.push(!value)
  if (Array.isArray(value) && value.length > 0) replacements.push([], [...value, value[0]])
  if (isObject(value)) replacements.push({ ...value, extra: 1 })
  return replacements.filter((replacement) => replacement !== value)
}

/** Yields `[keys, value]` for `value`, whose path is `keys`, and for all that it contains. */
function* walkMembers(keys, value) {
  yield [keys, value]
  if (typeof value !== 'object' || value === null) return
  for (const [key, member] of Object.entries(value)) yield* walkMembers([...keys, key], member)
}

const getMember = (value, keys) => keys.reduce((parent, key) => parent[key], value)

function replaceMember(rows, keys, replacement) {
  // A JSON round trip also separates objects that the sample shares between rows.
  const copy = JSON.parse(JSON.stringify(rows))
  const parent = getMember(copy, keys.slice(0, -1))
  if (replacement === undefined && Array.isArray(parent)) parent.splice(keys.at(-1), 1)
  else parent[keys.at(-1)] = replacement
  return copy
}

/** Yields `{member, change, createRows}` for each mutation of each member that the `paths` of `rows` select. */
export function* listMutations(rows) {
  for (const [index, row] of rows.entries()) {
    for (const root of row.paths.map((path) => ['data', ...path.split('.').filter(Boolean)])) {
      for (const [keys, value] of walkMembers(root, getMember(row, root))) {
        for (const replacement of listReplacements(keys.at(-1), value)) {
          const change = replacement?.extra ? 'extra member' : (JSON.stringify(replacement)?.slice(0, 32) ?? 'removed')
          yield { member: `${row.type} ${keys.join('.')}`, change, createRows: () => replaceMember(rows, [index, ...keys], replacement) }
        }
      }
    }
  }
}
