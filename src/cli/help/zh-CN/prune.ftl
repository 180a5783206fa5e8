about = 删除较早的备份
keep = 每个会话保留最新的多少个备份
generations = 同时删除迁移前的旧日志，前提是当前日志包含其全部内容
apply = 删除这些文件
everything = 只保留最新的 N 个备份，没有例外
after-help =
    不加 --apply 时只列出备份。除非指定 --everything，否则最早的备份、插件的备份，以及含有已删除或已修复内容的备份都会保留。块的各个版本保存在历史中，不依赖备份。

    示例:
      forge prune --keep 3 --apply
      forge prune --generations --apply
