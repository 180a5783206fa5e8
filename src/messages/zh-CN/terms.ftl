# The names of the identifiers that a message passes to TERM(). An identifier that is not listed stays as it is.

## Kinds of blocks

text = 文本
reply = 回复
reasoning = 推理
both = 回复或推理
arguments = 工具参数
prompt = 提示词
result = 工具结果
summary = 摘要
context = 上下文
system = 系统提示
image = 图片

## Settings

title = 标题
model = 模型
preset = 预设
archived = 归档状态

## Outcomes of a turn

completed = 已完成
open = 未结束
aborted = 已中止
interrupted = 被中断
blocked = 被阻止
error = 出错
max-tokens = 达到输出上限

## Encodings of a log

plain = 未压缩

## Units of an age

m = 分钟
h = 小时
d = 天
w = 周
zstd = 压缩
