// The benchmarked commands. Each function receives a new home, may prepare it, and returns the arguments to time.
import fs from 'node:fs'
import path from 'node:path'
import { compressRows, splitHeader } from './inputs.mjs'

const EDIT_ARGS = ['last', '--text', 'edited']

function writeInputFile({ directory }, text) {
  const input = path.join(directory, 'input')
  fs.writeFileSync(input, text)
  return input
}

const getLastTurn = ({ readReport }) => JSON.parse(readReport('inspect', '--json')).turns.at(-1).turn

/** The three most frequent word pairs in the visible replies, one per line. */
function findCommonPhrases({ readReport }) {
  const replies = JSON.parse(readReport('show', '--json')).messages.filter((message) => message.role === 'assistant')
  const counts = new Map()
  for (const [phrase] of replies.flatMap((message) => message.content).map((block) => block.text ?? '').join('\n').matchAll(/[a-z]{3,} [a-z]{4,}/g)) {
    counts.set(phrase, (counts.get(phrase) ?? 0) + 1)
  }
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3).map(([phrase]) => phrase).join('\n')
}

/** Writes a plan of `count` edits that cycles through the visible blocks, and returns its path. */
function writeEditPlan(bench, count) {
  const { positions, messages } = JSON.parse(bench.readReport('show', '--json'))
  const blocks = messages.flatMap((message, messageIndex) => (message.role === 'assistant' ? message.content.flatMap((block, index) => (block.text ? [`${positions[messageIndex].seq}.${index}`] : [])) : []))
  const createPlanLine = (_, index) => JSON.stringify({ op: 'patch', session: bench.log, block: blocks.at(-1 - (index % blocks.length)), text: `edit ${index % blocks.length}` })
  return writeInputFile(bench, Array.from({ length: count }, createPlanLine).join('\n'))
}

/** Writes the default document with a line added to its last `count` reply blocks, and returns its path. */
function writeDocument(bench, count) {
  const sections = bench.readReport('edit', '--print').split(/^(?=@@@ )/m)
  const indexes = sections.flatMap((section, index) => (/^@@@ \S+ (text|reasoning) /.test(section) ? [index] : []))
  for (const index of indexes.slice(-count)) sections[index] += 'edited\n'
  return writeInputFile(bench, sections.join(''))
}

/** The first turn that no summary has replaced. */
function findFirstDroppableTurn(bench) {
  const { positions } = JSON.parse(bench.readReport('show', '--json'))
  const turns = positions.filter(({ kind }) => kind === 'prompt').map(({ turn }) => turn)
  return turns[0]
}

const getExportArgs = ({ directory, log }, extension) => ['export', log, '--force', '-o', path.join(directory, `export.${extension}`)]

/** The path of an archive of the session. It is exported once for each template. */
function getArchive({ directory, readReport }) {
  const archive = path.join(directory, 'import.zip')
  readReport('export', '--keep-secrets', '-o', archive)
  return archive
}

/** Commands on one session. */
export const SESSION_COMMANDS = {
  diagnose: ({ log }) => ['diagnose', log],
  show: ({ log }) => ['show', log],
  'show BLOCK': ({ log }) => ['show', log, 'last'],
  'show --all': ({ log }) => ['show', log, '--all'],
  grep: ({ log }) => ['grep', 'retry.{0,9}limit|\\bthe cache\\b', log],
  inspect: ({ log }) => ['inspect', log],
  ls: () => ['ls'],
  'patch, append': ({ log, format }) => format > 0 && ['patch', log, ...EDIT_ARGS, '--mode', 'append'],
  'patch, first rewrite': ({ log }) => ['patch', log, ...EDIT_ARGS],
  'patch, next rewrite': ({ runForge, log }) => (runForge('patch', log, 'last', '--text', 'first'), ['patch', log, ...EDIT_ARGS]),
  'edit --print': ({ log }) => ['edit', log, '--print'],
  'edit, 1 block': (bench) => ['edit', bench.log, '--file', writeDocument(bench, 1)],
  'edit, 100 blocks': (bench) => ['edit', bench.log, '--file', writeDocument(bench, 100)],
  diff: ({ runForge, log }) => (runForge('patch', log, ...EDIT_ARGS), ['diff', log]),
  'history BLOCK': ({ runForge, log }) => (runForge('patch', log, ...EDIT_ARGS), ['history', log, 'last']),
  undo: ({ runForge, log }) => (runForge('patch', log, ...EDIT_ARGS), ['undo', log]),
  restore: ({ runForge, log }) => (runForge('patch', log, ...EDIT_ARGS), ['restore', log, 'last', '--to', '0']),
  bake: ({ runForge, log, format }) => format > 0 && (runForge('patch', log, ...EDIT_ARGS, '--mode', 'append'), ['bake', log]),
  rewind: (bench) => ['rewind', bench.log, '--to-turn', getLastTurn(bench) - 3],
  drop: (bench) => ['drop', bench.log, '--turn', findFirstDroppableTurn(bench)],
  'drop BLOCK': (bench) => ['drop', bench.log, 'last:reasoning'],
  'drop --turn A..B': (bench) => ['drop', bench.log, '--turn', `${findFirstDroppableTurn(bench)}..last`],
  'drop --images': ({ log }) => ['drop', log, '--images'],
  'patch arguments': (bench) => ['patch', bench.log, 'last:arguments', '--text', '{}'],
  'patch --all': (bench) => ['patch', bench.log, '--replace', findCommonPhrases(bench).split('\n')[0], 'a store', '--all'],
  compact: ({ log }) => ['compact', log, '--max-tokens', 100_000],
  'insert, last turn': ({ log }) => ['insert', log, '--after-turn', 'last', '--prompt', 'question', '--reply', 'answer'],
  'insert, first turn': ({ log }) => ['insert', log, '--after-turn', 0, '--prompt', 'question', '--reply', 'answer'],
  'insert --before': ({ log }) => ['insert', log, '--before', ...EDIT_ARGS],
  fork: ({ log }) => ['fork', log, '--title', 'copy'],
  'fork --to-turn': (bench) => ['fork', bench.log, '--to-turn', getLastTurn(bench) - 3],
  set: ({ log }) => ['set', log, '--title', 'new title'],
  'batch, 1 edit': (bench) => ['batch', writeEditPlan(bench, 1)],
  'batch, 1000 edits': (bench) => ['batch', writeEditPlan(bench, 1000)],
  mv: ({ log }) => ['mv', log, '--to', import.meta.dirname, '--apply'],
  'repair, all renumbered': ({ log }) => {
    // A row inserted at the start shifts every seq.
    const [header, body] = splitHeader(log)
    // The log is a hard link to the template's.
    fs.rmSync(log)
    fs.writeFileSync(log, Buffer.concat([compressRows([header]), compressRows([{ type: 'plan/mode', seq: 0, time: header.createdAt, data: { active: false } }]), body]))
    return ['repair', log, '--apply']
  },
  'redact --detect': ({ log }) => ['redact', log, '--detect'],
  'redact, everywhere': (bench) => ['redact', bench.log, '--apply', '--secret-file', writeInputFile(bench, findCommonPhrases(bench))],
  'export, HTML': (bench) => getExportArgs(bench, 'html'),
  'export, Markdown': (bench) => getExportArgs(bench, 'md'),
  'export, ZIP': (bench) => getExportArgs(bench, 'zip'),
  'import, ZIP': (bench) => ['import', getArchive(bench), '--new-id'],
  rm: ({ log }) => ['rm', log, '--apply'],
  // At zstd level 19, a large log takes about a minute.
  slim: ({ log, isSmall }) => isSmall && ['slim', log, '--apply'],
  'slim --discard-compacted': ({ log }) => ['slim', log, '--discard-compacted', '--apply'],
  prune: ({ runForge, log }) => (['a', 'b'].forEach((text) => runForge('patch', log, 'last', '--text', text)), ['prune', log, '--keep', '0', '--apply']),
}

/** Commands on a whole home. */
export const HOME_COMMANDS = {
  ls: () => ['ls'],
  'ls -n 20': () => ['ls', '-n', 20],
  diagnose: () => ['diagnose'],
  'diagnose --error': () => ['diagnose', '--error', 'corrupt session log: seq gap in committed region at line 56'],
  repair: () => ['repair', '--apply'],
  grep: () => ['grep', 'retry.{0,9}limit|\\bthe cache\\b'],
  'redact --detect': () => ['redact', '--detect'],
  'show last': () => ['show', 'last', 'last'],
  'batch --dry-run': (bench) => ['batch', '--dry-run', writeInputFile(bench, JSON.stringify({ op: 'replace', session: '*', kind: 'text', old: 'the cache', new: 'a store' }))],
}

/** Commands that are measured through each interface. The last two make the same edit, with flags and with a plan. */
export const INTERFACE_COMMANDS = {
  diagnose: SESSION_COMMANDS.diagnose,
  show: SESSION_COMMANDS.show,
  patch: SESSION_COMMANDS['patch, first rewrite'],
  batch: (bench) => ['batch', writeInputFile(bench, JSON.stringify({ op: 'patch', session: bench.log, block: 'last', text: 'edited' }))],
}
