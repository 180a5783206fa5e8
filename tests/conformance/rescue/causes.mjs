// The causes for which a session with a valid log does not continue. Each adds itself to a `StuckSession`.
import { createHash } from 'node:crypto'
import path from 'node:path'
import { crc32, deflateSync } from 'node:zlib'
import { writeFile } from '../lib.mjs'
import { ROUTE, createText } from './session-builder.mjs'

/** The mock provider refuses a request with more tokens, and counts 3 characters as one. */
export const CONTEXT_LIMIT = 60_000
const MODERATION_ERRORS = [
  { code: 'INVALID_REQUEST', message: 'Content Exists Risk' },
  { code: 'SERVER', message: 'data_inspection_failed: Input data may contain inappropriate content.' },
  { code: 'HTTP_422', message: 'The input was rejected.' },
]

function encodePngChunk(type, data) {
  const chunk = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)])
  chunk.writeUInt32BE(data.length)
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4)
  return chunk
}

const hashBytes = (bytes) => createHash('sha256').update(bytes).digest('hex')

/** Returns the block of a unique 32 x 32 PNG. `damage(bytes)` returns the content of its file, or null for no file. */
function storeImage(session, damage = (bytes) => bytes) {
  const bytes = Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    encodePngChunk('IHDR', Buffer.from('00000020000000200800000000', 'hex')),
    encodePngChunk('tEXt', Buffer.from(`Title\0${session.createMarker()}`)),
    encodePngChunk('IDAT', deflateSync(Buffer.alloc(33 * 32))),
    encodePngChunk('IEND', Buffer.alloc(0)),
  ])
  const digest = hashBytes(bytes)
  const storedBytes = damage(bytes)
  if (storedBytes) writeFile(path.join(session.home, 'attachments/v1/objects', digest.slice(0, 2), digest), storedBytes)
  return { type: 'image', attachment: { attachmentId: `sha256:${digest}`, mediaType: 'image/png', bytes: bytes.length, width: 32, height: 32 } }
}

/** Adds a completed turn that has `block` in its prompt or in a tool result, alone or after a text. */
function addTurnWithBlock(session, block) {
  const { builder, random } = session
  const content = random.chance(0.7) ? [session.createRetainedText(), block] : [block]
  if (random.chance(0.5)) builder.startTurn(content)
  else builder.startTurn([session.createRetainedText()]).addCall(content)
  builder.completeTurn([session.createRetainedText()])
}

/** Fails the open turn with `error`, and then between `minRetryCount` and 2 further turns. */
function failTurns({ builder, random }, error, minRetryCount) {
  builder.failTurn(error)
  for (let count = random.int(minRetryCount, 2); count > 0; count--) builder.startTurn([createText('继续')]).failTurn(error)
}

function addUnreadableImage(session, damage, referenceChanges = {}) {
  const block = storeImage(session, damage)
  Object.assign(block.attachment, referenceChanges)
  addTurnWithBlock(session, block)
  session.expectedCodes.add('attachment-unreadable')
}

/** Causes in completed turns. A session can have any of them. */
export const CONTENT_CAUSES = {
  missingImage: (session) => addUnreadableImage(session, () => null),
  truncatedImage: (session) => addUnreadableImage(session, (bytes) => bytes.subarray(0, 40)),
  zeroFilledImage: (session) => addUnreadableImage(session, (bytes) => Buffer.alloc(bytes.length)),
  wrongMediaType: (session) => addUnreadableImage(session, undefined, { mediaType: 'image/jpeg' }),

  readableImage(session) {
    addTurnWithBlock(session, storeImage(session))
    session.imageCount++
  },

  /** DSH sends only the path of a file, so the session needs no advisory. */
  missingFile(session) {
    const name = `${session.createMarker()}.pdf`
    addTurnWithBlock(session, { type: 'file', attachment: { attachmentId: `sha256:${hashBytes(name)}`, name, bytes: 100 } })
    session.retainedTexts.push(name)
  },

  unsupportedBlock(session) {
    addTurnWithBlock(session, { ...session.createRetainedText(), type: session.random.pick(['json', 'resource', 'output_text']) })
  },

  unknownPreset(session) {
    const { builder, random } = session
    // The migration to format 3 renames `code`.
    if (random.chance(0.5)) builder.header.agentPreset = builder.format >= 3 ? 'code' : 'removed-preset'
    else builder.addEvent('agent-preset/selected', { agentPreset: '已删除' })
    session.expectedCodes.add('preset-unknown')
  },
}

function failWithOverflow(session, characterCount) {
  const message = `This model's maximum context length is ${CONTEXT_LIMIT} tokens. However, you requested ${Math.ceil(characterCount / 3) + 12_000} tokens.`
  failTurns(session, { code: 'CONTEXT_WINDOW_EXCEEDED', message }, 0)
  session.expectedCodes.add('context-overflow')
}

const createFiller = (characterCount) => 'word '.repeat(characterCount / 5)
const chooseOverflowSize = (random) => random.int(4, 12) * CONTEXT_LIMIT

function failWithRefusal(session, error) {
  failTurns(session, error, 1)
  session.expectedCodes.add('request-refused')
}

/** Causes that have made the last turns fail. A session has at most one. */
export const FAILURE_CAUSES = {
  missingProvider(session) {
    session.builder.startTurn([session.createRetainedText()]).addRequestHeader({ provider: 'removed-gateway', model: 'large' })
    failTurns(session, { code: 'NO_ADAPTER', message: 'no adapter registered for provider "removed-gateway"' }, 0)
    session.expectedCodes.add('provider-missing')
  },

  corruptImage(session) {
    addUnreadableImage(session, (bytes) => Buffer.from(bytes).fill(0, 50))
    session.builder.startTurn([session.createRetainedText()])
    failTurns(session, { code: 'TRANSPORT', message: 'DeepSeek Messages transport failed' }, 0)
  },

  pendingMissingImage(session) {
    session.builder.queuePrompt([storeImage(session, () => null)])
    session.expectedCodes.add('attachment-unreadable')
    session.hasPendingPrompt = true
  },

  overflowInOldTurns(session) {
    const { builder, random } = session
    const size = chooseOverflowSize(random)
    for (let count = 0; count < 10; count++) {
      builder.startTurn([createText(`task ${count}`)]).addCall([createText(createFiller(size / 40))], { command: createFiller(size / 40) })
      builder.completeTurn([createText(createFiller(size / 20))])
    }
    // A checkpoint can replace every earlier turn.
    Object.assign(session, { retainedTexts: [], imageCount: NaN })
    builder.startTurn([createText('last task')])
    failWithOverflow(session, size)
  },

  overflowInLastResult(session) {
    const size = chooseOverflowSize(session.random)
    const { text } = session.createRetainedText()
    session.builder.startTurn([session.createRetainedText()]).addCall([createText(text + createFiller(size))])
    failWithOverflow(session, size)
  },

  overflowInLastPrompt(session) {
    const size = chooseOverflowSize(session.random)
    session.builder.startTurn([createText(createFiller(size))])
    failWithOverflow(session, size)
  },

  refusedPrompt(session) {
    session.builder.startTurn([session.createRemovedText()])
    failWithRefusal(session, session.random.pick(MODERATION_ERRORS))
  },

  refusedResult(session) {
    session.builder.startTurn([session.createRetainedText()]).addCall([session.createRetainedText()]).addCall([session.createRemovedText()])
    failWithRefusal(session, session.random.pick(MODERATION_ERRORS))
  },

  refusedContext(session) {
    session.builder.startTurn([session.createRetainedText()]).addCall([createText('done')]).addContext([session.createRemovedText()])
    failWithRefusal(session, MODERATION_ERRORS[0])
  },

  refusedImage(session) {
    session.builder.startTurn([session.createRetainedText(), storeImage(session)])
    failWithRefusal(session, { code: 'INVALID_REQUEST', message: 'unknown variant `image_url`, expected `text`' })
  },

  refusedCallWithoutReasoning(session) {
    const { builder, random } = session
    builder.startTurn([session.createRetainedText()]).addCall([session.createRetainedText()], { hasReasoning: false })
    if (random.chance(0.7)) {
      // The calls were accepted until the user turned thinking on.
      builder.addCall([session.createRetainedText()], { hasReasoning: false }).completeTurn([session.createRetainedText()])
      builder.startTurn([session.createRetainedText()]).addRequestHeader({ ...ROUTE, reasoningEffort: 'high' })
    }
    failWithRefusal(session, { code: 'INVALID_REQUEST', message: 'The `reasoning_content` in the thinking mode must be passed back to the API.' })
    session.requiresReasoning = true
  },
}
