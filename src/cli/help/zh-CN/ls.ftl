about = 列出会话，最近的排在最前
words = 只列出 ID、标题或工作目录包含每个 WORD 的会话，不区分大小写
limit = 只列出最近活动的 N 个会话
here = 只列出工作目录是当前目录的会话
since = 只列出 AGE 之内有过活动的会话：30m、12h、2d 或 1w
after-help =
    示例:
      forge ls --since 2d
      forge ls -n 20 发票
      forge ls --here --json
