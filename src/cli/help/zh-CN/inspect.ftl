about = 按事件类型显示会话的大小，以及每一轮的结果
turns = 列出最近多少轮；JSON 始终包含所有轮次
after-help =
    示例:
      forge inspect last --turns 50
