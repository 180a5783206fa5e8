about = 设置会话的标题、模型、预设或归档状态
title = 在 DSH 列表中显示的标题，最长 80 字节（26 个汉字）
model = 下一次请求使用的模型
preset = DSH 继续该会话时使用的代理预设
archived = 归档或取消归档
after-help =
    修改标题或归档状态之前请先退出 DSH，因为它把这两项保存在自己的会话列表中。

    示例:
      forge set last --title '发布说明'
      forge set last --model deepseek-official/deepseek-v4-pro
      forge set e2f87a60 --archived false
