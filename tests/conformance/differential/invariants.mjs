// Invariants of the messages that a host derives from a log.
import { listMembers, listTexts } from './model.mjs'

function isJson(text) {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}

/** The reason for which a provider would reject every request with `messages`, if any. */
export function findProviderError(messages) {
  let openCallIds = []
  for (const { role, content, toolCallId } of messages) {
    if (!Array.isArray(content) || content.some((block) => typeof block?.type !== 'string')) return 'content is not a list of blocks'
    if (listMembers(content).some(([parent, key]) => parent[key]?.isWellFormed?.() === false)) return 'a lone surrogate'
    const resultCallIds = role === 'tool' ? [toolCallId] : content.filter((block) => block.type === 'tool-result').map((block) => block.toolCallId)
    if (resultCallIds.length > 0) {
      if (!resultCallIds.every((id) => openCallIds.includes(id))) return 'a result has no call'
      openCallIds = openCallIds.filter((id) => !resultCallIds.includes(id))
      continue
    }
    if (openCallIds.length > 0) return 'a call is not followed by its result'
    if (role === 'user' && content.every((block) => block.type === 'text' && !block.text)) return 'an empty user message'
    const calls = content.filter((block) => block.type === 'tool-call')
    openCallIds = calls.map((call) => call.id)
    if (openCallIds.some((id, index) => !id || openCallIds.indexOf(id) < index)) return 'a call id is empty or repeated'
    if (!calls.every((call) => typeof call.arguments === 'string' && isJson(call.arguments || '{}'))) return 'arguments are not JSON'
  }
  return openCallIds.length > 0 ? 'the last call has no result' : undefined
}

/** The length of the longest prefix of `texts` that occurs in order in `transcript`. */
function countTextsInOrder(transcript, texts) {
  let offset = 0
  const missingIndex = texts.findIndex((text) => (offset = transcript.indexOf(text, offset)) < 0)
  return missingIndex < 0 ? texts.length : missingIndex
}

/** The first invariant of a mutant that is violated. `sessions` has the messages of each session that contains its conversation. */
export function findViolatedInvariant({ requiredTexts, branches, shadowed, isUndecided }, sessions) {
  const transcripts = sessions.map((messages) => listTexts(messages.map((message) => message.content)).join('\n'))
  const quote = (text) => JSON.stringify(text.slice(0, 50))
  const isInAnyTranscript = (text) => transcripts.some((transcript) => transcript.includes(text))
  const missingText = requiredTexts.find((text) => !isInAnyTranscript(text))
  if (missingText) return `lost ${quote(missingText)}`
  // The repair reported that messages around a summary remain visible. Missing texts are a failure even then.
  if (isUndecided) return undefined
  for (const branch of branches) {
    const matchCount = Math.max(...transcripts.map((transcript) => countTextsInOrder(transcript, branch)))
    if (matchCount < branch.length) return `out of order: ${quote(branch[matchCount])}`
  }
  for (const { replacementText, texts } of shadowed) {
    // A replacement in the first writer's branch does not apply to the second writer's.
    const affectedTranscripts = transcripts.filter((transcript) => branches.length === 1 || (replacementText && transcript.includes(replacementText)))
    const unshadowedText = texts.find((text) => affectedTranscripts.some((transcript) => transcript.includes(text)))
    if (unshadowedText) return `unshadowed ${quote(unshadowedText)}`
  }
  return undefined
}
