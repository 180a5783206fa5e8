about = 列出会话的操作历史，或某个块的各个版本
block = 列出这个块的各个版本：地址（如 42.1），或 last、last:reasoning、last:prompt、inbox.1
after-help =
    示例:
      forge history last
      forge history last 42.1
