about = 在对话不变的前提下缩小日志
apply = 写入缩小后的日志
discard_compacted = 同时删除已被压缩取代的消息，它们将不再出现在聊天中
after-help =
    不加 --apply 时只显示大小。模型看到的内容保持不变；不加 --discard-compacted 时，聊天内容和 DSH 的统计也保持不变。原日志会保留为备份，直到用 prune 删除。

    示例:
      forge slim
      forge slim --apply
      forge slim e2f87a60 --discard-compacted --apply
