about = 显示模型看到的对话内容，或其中的一个块
block = 只输出这个块的原文：地址（如 42.1），或 last、last:reasoning、last:prompt、inbox.1
no_plugin = 忽略补丁事件，与没有 reply-forge 插件的 DSH 一致
all = 同时显示已被上下文压缩替换的消息
turns = 只显示这些轮次：3、3..5、3.. 或 ..5
markdown = 输出 Markdown
full = 在终端中不折叠系统提示词以及较长的工具调用和结果
no_pager = 在终端中不使用分页器
after-help =
    示例:
      forge show last
      forge show e2f87a60 --turns 3..5 --markdown > turns.md
      forge show last last > reply.txt
