about = 从所有副本中清除密钥
secret_file = 从 FILE 读取密钥，每行一个或采用 .env 文件的写法，- 表示标准输入
detect = 按格式自动查找 API 密钥、访问令牌和私钥
include_uncertain = 同时清除 --detect 列出的疑似密钥，例如赋给 API_TOKEN 的随机值
whole_word = 接受姓名之类的短内容，并且只按完整单词匹配
apply = 把每一处都替换为 [REDACTED]
after-help =
    不加 --apply 时只列出每个密钥的位置，有发现则以状态 1 退出。既没有 --secret-file 也没有 --detect 时，会提示输入密钥，输入内容不显示。指定会话时，它的分叉会话和子代理也包括在内。
    清除操作无法撤销：备份也会一并清理，且不会留下新的备份。

    示例:
      forge redact --detect
      forge redact last --secret-file keys.txt --apply
