about = 显示编辑带来的改动，或比较两份日志
other = 作为旧版本的日志或备份 [默认值：首次编辑之前的会话]
exit_code = 有差异时以状态 1 退出
after-help =
    示例:
      forge diff last
      forge diff e2f87a60 session.v4.jsonl.zstd.bak-forge-2026-10-17T08-30-05-123Z
