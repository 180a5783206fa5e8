// Real hosts load and resume edited logs, and derive the transcript that `forge show` prints.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { Random, TESTDATA, containsText, createTempDirectory, generateHostLog, installLog, readRows, readText, runForge, runHostCheck, writeRows } from './lib.mjs'
import { assertAccepted, getBlocks, listResumeRequests, normalizeMessages, runShow, takeSnapshot } from './sessions.mjs'

const FORMATS = [0, 3, 4]
const SEED_COUNT = Number(process.env.FORGE_SEEDS ?? 4)
const STEP_COUNT = 6

const getScenarioPath = (name, format) => path.join(TESTDATA, 'sessions', `${name}-v${format}.jsonl`)

/** Runs a random edit command on `session`, and returns its command line. */
function runRandomOperation(session, format, random) {
  const { messages, positions, pending } = runShow(session)
  const blocks = messages.flatMap((message, index) => {
    const { seq, kind } = positions[index]
    const texts = getBlocks(message).flatMap(({ text }, block) => (text === undefined ? [] : [`${seq}.${block}`]))
    return kind === 'system' ? [] : texts.map((address) => ({ address, canAppend: message.role === 'assistant' && format >= 3 }))
  })
  const turns = positions.filter(({ kind }) => kind === 'prompt').map(({ turn }) => turn)
  const { address, canAppend } = random.pick([...blocks, ...pending.map(({ block }) => ({ address: block }))])
  const patch = ['patch', address, '--text', `edit ${random.int(0, 1e9)} "新"`, '--mode', canAppend && random.chance(0.5) ? 'append' : 'rewrite']
  const cuts = new Set(turns).size > 1 ? [['rewind', '--to-turn', random.pick(turns)], ['drop', '--turn', random.pick(turns)], ['drop', '--turn', random.pick(turns)]] : []
  const line = { op: 'replace', session: session.id, old: random.pick(['th', '的', 'reply']), new: `<${random.int(0, 99)}>` }
  const plan = JSON.stringify(line)
  const [command, ...args] = random.pick([patch, patch, patch, ['restore', address, '--to', 0], ['bake'], ['batch'], ['drop', address], ...cuts, ...pending.map(({ block }) => ['drop', block])])
  runForge(session.home, command === 'batch' ? [command, '-'] : [command, session.id, ...args], { input: command === 'batch' ? plan : '' })
  return [command, ...args].join(' ')
}

for (const format of FORMATS) {
  test(`format ${format}: the scenarios of the Rust tests, and every rewind and drop of them, are accepted`, () => {
    const cuts = (option, turns) => turns.map((turn) => [option === '--turn' ? 'drop' : 'rewind', option, turn])
    const plans = {
      rich: [
        [],
        ...[...cuts('--to-turn', [0, 1, 2, 3, 4, 5, 6, 7]), ...cuts('--turn', [3, 4, 5, 6, 7, 8])].map((cut) => [cut]),
        ...cuts('--turn', [1, 2]).map((cut) => [['rewind', '--to-turn', 5], cut]),
      ],
      fork: [[], ...[...cuts('--to-turn', [0, 1, 2, 3]), ...cuts('--turn', [1, 2, 3, 4])].map((cut) => [cut])],
    }
    const snapshots = Object.entries(plans).flatMap(([name, commandLists]) =>
      commandLists.map((commands) => {
        const session = installLog(getScenarioPath(name, format))
        for (const [command, ...args] of commands) runForge(session.home, [command, session.id, ...args])
        return takeSnapshot(session, `${name} after ${commands.join('; ')}`)
      }),
    )
    assertAccepted(snapshots)
  })

  test(`format ${format}: random operations are accepted after each step, and a sample resumes`, () => {
    const snapshots = []
    for (let seed = 0; seed < SEED_COUNT; seed++) {
      const [random, commands] = [new Random(seed * 8 + format), []]
      const session = installLog(seed % 2 ? getScenarioPath('rich', format) : generateHostLog({ format, turns: 10 }))
      for (let step = 0; step < STEP_COUNT; step++) {
        commands.push(runRandomOperation(session, format, random))
        snapshots.push(takeSnapshot(session, `seed ${seed} after ${commands.join('; ')}`))
      }
      if (seed > 0) continue
      runForge(session.home, ['patch', session.id, 'last', '--text', 'the last word'])
      for (const request of listResumeRequests(session.log)) assert.ok(containsText(request, 'the last word'))
    }
    assertAccepted(snapshots)
  })

  test(`format ${format}: the drop of each block is accepted`, () => {
    const snapshots = ['rich', 'fork'].flatMap((name) => {
      const { messages, positions } = runShow(installLog(getScenarioPath(name, format)))
      const addresses = messages.flatMap((message, index) => (message.role === 'system' ? [] : getBlocks(message).map((_, block) => `${positions[index].seq}.${block}`)))
      return [...addresses.map((address) => [address]), addresses].map((targets) => {
        const session = installLog(getScenarioPath(name, format))
        runForge(session.home, ['drop', session.id, ...targets])
        return takeSnapshot(session, `${name} after drop ${targets.join(' ')}`)
      })
    })
    assertAccepted(snapshots)
  })

  test(`format ${format}: a session resumes with new arguments and without dropped blocks`, () => {
    const session = installLog(getScenarioPath('rich', format))
    const commands = [
      ['rewind', '--to-turn', 5],
      ['drop', 'last:arguments', 'last:reasoning', '--images', '--turn', '1..2'],
      ['patch', 'last:arguments', '--text', '{"command":"new swordfish"}'],
      ['patch', '--replace', 'swordfish', '剑鱼', '--all'],
    ]
    for (const [command, ...args] of commands) runForge(session.home, [command, session.id, ...args])
    assertAccepted([takeSnapshot(session, 'after all commands')])
    for (const request of listResumeRequests(session.log)) {
      const texts = ['prompt 2', 'prompt 3', 'command 4', 'new 剑鱼', 'pruned 4 剑鱼', 'command 5', 'result 5', 'thought 5', 'reply 5']
      assert.deepEqual(texts.filter((text) => containsText(request, text)), ['prompt 3', 'new 剑鱼', 'pruned 4 剑鱼', 'reply 5'])
    }
  })

  test(`format ${format}: a session resumes with the changes of an edit document`, () => {
    const session = installLog(getScenarioPath('rich', format))
    runForge(session.home, ['rewind', session.id, '--to-turn', 5])
    runForge(session.home, ['drop', session.id, '--images'])
    const sections = runForge(session.home, ['edit', session.id, '--print']).stdout.split(/^(?=@@@ )/m)
    const document = sections.filter((section) => !/thought 5|command 5/.test(section)).join('')
    const input = document.replace('prompt 3', '新提示词').replaceAll(/command \d/g, 'new command').replace('reply 5', 'new reply')
    runForge(session.home, ['edit', session.id, '--file', '-'], { input })
    assertAccepted([takeSnapshot(session, 'after edit')])
    // Approvals and nested calls still have the old commands.
    assert.match(readText(session.log), /command \d/)
    for (const request of listResumeRequests(session.log)) {
      assert.ok(['新提示词', 'new command', 'new reply'].every((text) => containsText(request, text)))
      assert.doesNotMatch(JSON.stringify(request), /prompt 3|command \d|result 5|thought 5|reply 5/)
    }
  })

  test(`format ${format}: a pending prompt is sent without its dropped image`, () => {
    const rows = readRows(getScenarioPath('rich', format))
    const image = { type: 'image', attachment: { attachmentId: `sha256:${'cd'.repeat(32)}`, mediaType: 'image/png', bytes: 68, width: 1, height: 1 } }
    rows.find((row) => containsText(row, 'pending 1')).data.inserted[0].content.push(image)
    const session = installLog(writeRows(path.join(createTempDirectory(), 'session.jsonl'), rows))
    runForge(session.home, ['drop', session.id, '--images'])
    for (const request of listResumeRequests(session.log)) {
      assert.ok(containsText(request, 'pending 1'))
      assert.doesNotMatch(JSON.stringify(request.messages), /image/)
    }
  })

  test(`format ${format}: a removed prompt is not sent to the model`, () => {
    const session = installLog(getScenarioPath('rich', format))
    for (const [command, ...args] of [['rewind', '--to-turn', 5], ['drop', '--turn', 3], ['drop', '--turn', 1]]) {
      runForge(session.home, [command, session.id, ...args])
    }
    for (const request of listResumeRequests(session.log)) {
      const visibleTexts = ['prompt 1', 'prompt 2', 'prompt 3', 'pruned 4', 'steering 5', 'prompt 6', 'summary 6', 'pending 1'].filter((text) => containsText(request, text))
      assert.deepEqual(visibleTexts, ['prompt 2', 'pruned 4', 'steering 5'])
    }
  })
}

for (const format of [0, 3]) {
  test(`format ${format}: undo reverts edits after a real migration and a later turn`, () => {
    const session = installLog(generateHostLog({ format, turns: 10 }))
    const original = normalizeMessages(runShow(session).messages)
    for (const block of ['last', 'last:reasoning', 'last:prompt']) runForge(session.home, ['patch', session.id, block, '--text', 'edited'])
    if (format === 3) runForge(session.home, ['patch', session.id, 'last', '--text', 'appended', '--mode', 'append'])
    assert.ok(runHostCheck('append', '--host', 'v4', session.log)[0].ok)
    const migrated = { ...session, log: path.join(path.dirname(session.log), 'session.v4.jsonl.zstd') }
    const laterMessages = normalizeMessages(runShow(migrated).messages).slice(original.length)
    assert.ok(laterMessages.length > 0)

    for (let undoCount = 0; undoCount < (format === 3 ? 4 : 3); undoCount++) runForge(session.home, ['undo', session.id])
    assert.deepEqual(normalizeMessages(runShow(migrated).messages), [...original, ...laterMessages])
    assertAccepted([takeSnapshot(migrated, 'after undo')])
    assert.ok(!containsText(listResumeRequests(migrated.log), 'edited'))
  })
}
