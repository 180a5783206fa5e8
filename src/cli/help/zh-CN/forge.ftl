about = 离线编辑、修复 DeepSeek Harness 的会话日志，并清除其中的密钥
version = 显示版本
after-help =
    在终端中不带命令运行 `forge`，会检查所有会话并逐项提供修复。

    SESSION 是会话的 ID、标题或其中唯一的片段，也可以是 `last`、日志文件或会话目录。在终端中可以省略，然后从列表中选择。
    BLOCK 是 `forge show` 显示的地址（如 42.1），或 last、last:reasoning、last:prompt、inbox.1。

    示例:
      forge ls --since 2d       查找会话
      forge show last           查看模型看到的内容
      forge patch last last --replace '等于 5' '等于 4'
      forge undo last           撤销刚才的编辑
      forge repair --apply      修复 DSH 打不开的所有会话

    退出状态：0 完成或一切正常，1 发现问题或没有匹配，2 用法错误，3 拒绝执行，4 会话正在使用，5 读写或校验失败。状态为 2 至 5 时，日志不会被改动。
