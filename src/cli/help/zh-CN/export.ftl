about = 把会话导出为网页、Markdown 或 ZIP 压缩包
output = 要创建的文件，扩展名决定格式：.html、.md 或 .zip
force = FILE 已存在时将其覆盖
keep_secrets = 不遮盖检测到的密钥
secret_file = 同时遮盖 FILE 中的密钥，每行一个或采用 .env 文件的写法，- 表示标准输入
anonymize = 同时遮盖你的用户名和用户目录
after-help =
    导出内容包含子代理和附件；损坏的日志按修复后的样子导出。`forge redact --detect` 能发现的密钥在副本中都会被遮盖。会话本身不会改动。

    示例:
      forge export last -o session.html
      forge export e2f87a60 -o notes.md --anonymize
      forge export last -o session.zip --keep-secrets
