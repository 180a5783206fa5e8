// Byte-level damage. Each function takes `{log, frames, relativePath}`, where a frame is `{rows, bytes}` and the first
// contains the header, and returns whether it was applied. Combined kinds are applied in the order of the table.
import path from 'node:path'
import zlib from 'node:zlib'
import { compress, getLogPath, toLines } from '../lib.mjs'

function markFramesLost(log, frames) {
  frames.flatMap((frame) => frame.rows).forEach((row) => log.damagedRows.add(row))
  return (log.isLossy = true)
}

const pickBodyFrameIndex = ({ log, frames }) => log.random.int(1, frames.length - 1)
const truncateBytes = ({ random }, bytes) => bytes.subarray(0, random.int(1, bytes.length - 1))

export const BYTE_DAMAGE = {
  'missing-events'(file) {
    const { log, frames } = file
    const start = log.random.chance(0.15) ? 1 : pickBodyFrameIndex(file)
    return frames.length > 6 && markFramesLost(log, frames.splice(start, log.random.int(1, 4))) && `frame ${start}`
  },

  'frame-dropped': (file) => file.frames.length > 3 && markFramesLost(file.log, file.frames.splice(pickBodyFrameIndex(file), 1)),

  'frame-repeated'({ log, frames }) {
    const index = log.random.int(0, frames.length - 1)
    return frames.splice(index + 1, 0, { ...frames[index] }) && `frame ${index}`
  },

  'frames-swapped'({ log, frames }) {
    const index = log.random.int(1, frames.length - 2)
    return frames.length > 2 && frames.splice(index, 2, frames[index + 1], frames[index]) && `frame ${index}`
  },

  'header-frame'(file) {
    const { log, frames } = file
    const [rows, variant] = [frames.flatMap((frame) => frame.rows), log.random.pick(['one frame', 'unpacked', 'cut anywhere', 'edited', 'plain header'])]
    if (variant === 'plain header') return !log.plain && (frames[0].bytes = Buffer.from(toLines(frames[0].rows))) && variant
    const lines = Buffer.from(variant === 'edited' ? `\ufeff${toLines(rows).replaceAll('\n', '\r\n')}` : toLines(rows))
    if (log.plain && variant !== 'edited') return false
    const size = variant === 'cut anywhere' ? log.random.int(50, 9000) : lines.length
    const chunks = Array.from({ length: Math.ceil(lines.length / size) }, (_, index) => lines.subarray(index * size, (index + 1) * size))
    frames.splice(0, frames.length, { rows, bytes: log.plain || variant === 'unpacked' ? lines : Buffer.concat(chunks.map(compress)) })
    return variant
  },

  'wide-window'(file) {
    const [{ log, frames }, index] = [file, pickBodyFrameIndex(file)]
    if (log.plain || frames.length < 3) return false
    // Without a content size in the frame's header, the byte after the descriptor gives the window.
    const { ZSTD_c_checksumFlag, ZSTD_c_contentSizeFlag } = zlib.constants
    frames[index].bytes = zlib.zstdCompressSync(toLines(frames[index].rows), { params: { [ZSTD_c_checksumFlag]: 1, [ZSTD_c_contentSizeFlag]: 0 } })
    frames[index].bytes[5] = log.random.int(137, 168)
    return `frame ${index}`
  },

  'header-lost': ({ log, frames }) => frames.length > 5 && markFramesLost(log, frames.splice(0, log.random.pick([1, 1, 2, 3]))),

  'zero-fill'(file) {
    const { log, frames } = file
    const [zeros, index] = [Buffer.alloc(log.random.pick([4, 100, 4096])), log.random.chance(0.5) ? frames.length : pickBodyFrameIndex(file)]
    if (frames.length < 3) return false
    if (index > 1 && log.random.chance(0.4)) {
      frames[index - 1].bytes = truncateBytes(log, frames[index - 1].bytes)
      markFramesLost(log, [frames[index - 1]])
    }
    return frames.splice(index, 0, { rows: [], bytes: zeros }) && `before frame ${index}`
  },

  'padded-start'({ log, frames }) {
    const isSkippable = !log.plain && log.random.chance(0.5)
    const bytes = isSkippable ? Buffer.from('502a4d180400000001020304', 'hex') : Buffer.alloc(log.random.pick([4, 100, 4096]))
    frames[0].bytes = Buffer.concat([bytes, frames[0].bytes])
    return isSkippable ? 'skippable frame' : 'NULs'
  },

  'bad-frame'(file) {
    const [{ log, frames }, index] = [file, pickBodyFrameIndex(file)]
    const [frame, variant] = [frames[index], log.random.pick(['torn and written again', 'torn', 'overwritten'])]
    if (frames.length < 3 || frame.bytes.length < 2) return false
    if (variant === 'torn and written again') return frames.splice(index, 0, { rows: [], bytes: truncateBytes(log, frame.bytes) }) && `${variant} ${index}`
    const start = log.random.int(0, frame.bytes.length - 1)
    const overwriteBytes = () => Buffer.from(frame.bytes).fill(log.plain ? 0 : log.random.int(0, 255), start, Math.min(start + 9, frame.bytes.length))
    frame.bytes = variant === 'torn' ? truncateBytes(log, frame.bytes) : overwriteBytes()
    return markFramesLost(log, [frame]) && `${variant} ${index}`
  },

  'misplaced-log'(file) {
    const { header, plain, random } = file.log
    // Without a valid header, only the path identifies the session.
    if (file.frames[0].rows[0] !== header || file.log.hasInvalidHeader) return false
    const headerOverride = random.pick([{ cwd: '/moved/elsewhere' }, { id: `${header.id} copy` }, { version: header.version === 3 ? 4 : 3 }])
    file.relativePath = getLogPath({ ...header, ...headerOverride }, { plain })
    return JSON.stringify(headerOverride)
  },

  'mixed-encodings'(file) {
    const { log, frames } = file
    if (log.plain || log.hasInvalidHeader || frames[0].rows[0] !== log.header) return false
    const rows = frames.flatMap((frame) => frame.rows)
    file.siblingFile = { relativePath: path.join(path.dirname(file.relativePath), path.basename(file.relativePath, '.zstd')), bytes: toLines(rows.slice(0, log.random.int(1, rows.length))) }
    return true
  },
}
