about = 查找导致会话现在或升级后无法打开的问题
error = 根据 DSH 的报错找出会话和问题；TEXT 为 - 时从标准输入读取
after-help =
    发现任何问题时以状态 1 退出。

    示例:
      forge diagnose
      forge diagnose e2f87a60 --json
      forge diagnose --error '历史加载失败：…'
