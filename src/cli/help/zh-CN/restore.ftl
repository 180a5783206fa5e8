about = 恢复块的某个版本，或恢复整个备份
to = 把 BLOCK 恢复到这个版本，记为一次新的编辑；0 表示原始内容
backup = 恢复整个备份：路径，或 `forge history` 显示的名称
discard_later_turns = 即使备份缺少后来的轮次也恢复
after-help =
    示例:
      forge restore last 42.1 --to 0
      forge restore last --backup 备份文件名
