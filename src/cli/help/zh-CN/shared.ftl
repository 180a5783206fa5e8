# The arguments that several commands have. The file of a command overrides an entry.

help = 显示帮助（-h 为摘要，--help 为完整说明）
home = DSH 的数据目录 [默认值：$DSH_HOME，未设置时为 ~/.dsh]
root = 改用这个会话根目录，而不是数据目录中的
json = 输出 JSON：每个会话一个对象，各占一行
lang = 界面语言：en 或 zh-CN [默认值：$FORGE_LANG，未设置时跟随系统]
session = 会话的 ID、标题或其中唯一的片段，也可以是 `last`、日志文件或会话目录
sessions = 会话的 ID、标题或其中唯一的片段，也可以是 `last`、日志文件或会话目录 [默认值：所有会话]
named = 等同于 SESSION
block = `forge show` 显示的地址（如 42.1），或 last、last:reasoning、last:prompt、inbox.1
matching = 选择唯一含有 TEXT 的块
kind = 只选择这种类型的块：reply（回复）、reasoning（推理）、both（两者）、arguments（工具参数）、prompt（提示词）、result（工具结果）、summary（摘要）或 context（上下文）
seq = 与 --block-index 连用，等同于地址 N.I
block_index = 参见 --seq
fingerprint = 选择带有这个 reply-forge 插件指纹的所有块
wait = 等待 DSH 释放会话
allow_running = 即使有 DSH 进程在使用此数据目录也写入；仍须取得会话锁
dry_run = 只显示差异，不写入
output = 把结果写入新文件 FILE，不修改原日志
apply = 写入改动
verbose = 像指定 SESSION 时那样显示每个会话的详情，而不是只显示一行
strict = 有会话需要处理时也以状态 1 退出
mode = 写入改动的方式
mode-auto = 确定模型能看到时追加，否则改写
mode-append = 追加补丁事件，只有 reply-forge 插件才会应用它
mode-rewrite = 修改已存储的消息及其所有副本
