about = 删除块、消息、图片、轮次或待发送的提示词
turns = 要删除的轮次或范围，如 4、2..4 或 last；可重复指定
messages = 要整条删除的消息：42 表示 42.0、42.1 等所有块；可重复指定
images = 删除模型可见的所有图片
blocks = 要删除的块：`forge show` 显示的地址（如 42.0），或 last、last:reasoning、inbox.1
after-help =
    删除工具调用时，其结果也会一并删除。提示词或回复不剩任何块时会被整条删除，工具结果或摘要则会留下文本 [removed]。所有地址和轮次编号都以执行命令之前的会话为准，执行后可能改变。

    示例:
      forge drop last last:reasoning
      forge drop last 42.0 57.1
      forge drop last --images
      forge drop last --turn 2..4 --turn last
      forge drop last inbox.1
