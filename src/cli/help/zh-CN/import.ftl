about = 从压缩包、日志或消息文件导入会话
input = 导出的 ZIP、日志、会话目录、消息文件、回收站条目或其会话 ID；`-` 表示读取标准输入
cwd = 工作目录 [默认值：会话原有的目录；若本机不存在，则为当前目录]
new_id = 为会话及其子代理分配新 ID，用于导入数据目录中已有的会话
title = 标题 [默认值：会话原有的标题]
dry_run = 只检查请求，不写入
wait = 等待 DSH 退出
after-help =
    会话会被修复并列入所属的工作区，子代理和附件一并导入。请先退出 DSH。

    示例:
      forge import dsh-session-e2f87a60.zip --cwd ~/code/app
      forge import chat.jsonl --title '测试数据'
      forge import e2f87a60    # 从回收站恢复
