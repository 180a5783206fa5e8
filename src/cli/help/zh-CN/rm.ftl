about = 把会话移入回收站，或彻底删除
sessions = 会话的 ID、标题或其中唯一的片段，也可以是 `last`、日志文件或会话目录
purge = 永久删除，包括备份、历史记录和未共用的附件；SESSION 可以是回收站中的会话
yes = 永久删除前不询问
list = 列出回收站中的会话
wait = 等待 DSH 退出
after-help =
    不加 --apply 时只列出会话。子代理随所属的会话一起移除，分叉会话会保留。`forge import` 可从回收站恢复会话。请先退出 DSH。

    示例:
      forge rm e2f87a60 --apply
      forge rm --list
      forge rm e2f87a60 --purge --apply
