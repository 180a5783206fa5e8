about = 修复 diagnose 发现的问题
apply = 写入修复结果
salvage = 同时修复已丢失数据的日志，保留剩余的全部内容
set_aside = 同时给无法修复且导致 DSH 无法启动的文件改名；格式较新的日志只在被明确指定时才改名
cwd = 为丢失了文件头的会话指定工作目录
all = 所有会话，与省略 SESSION 相同
yes = 不起作用，仅为兼容插件的脚本而保留
after-help =
    不加 --apply 时只显示将要发生的改动。原日志始终会留作备份。

    示例:
      forge repair
      forge repair --apply
      forge repair e2f87a60 --apply --salvage
